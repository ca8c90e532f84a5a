#include "autotune/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <xxhash.h>

#include "jit/log.h"

enum { REMEMBERED = 1 << 16 };

/* A problem comes again in each context, after an eviction, and for as long as its calls fail. */
static bool is_new(const char *path, const struct problem *problem)
{
    static _Atomic uint64_t noted[REMEMBERED];
    uint64_t hash = XXH3_64bits_withSeed(problem, sizeof *problem, XXH3_64bits(path, strlen(path)));
    return atomic_exchange(&noted[hash % REMEMBERED], hash) != hash;
}

/* One write, so that the lines of many processes never mix. Returns 0 or an errno. */
static int append(const char *path, const char *line, size_t length)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CREAT | O_CLOEXEC | O_NONBLOCK | O_NOCTTY, 0666);
    if (file < 0)
        return errno;
    ssize_t written = TEMP_FAILURE_RETRY(write(file, line, length));
    int error = written < 0 ? errno : (size_t)written < length ? ENOSPC : 0;
    return close(file) != 0 && !error ? errno : error;
}

void journal_note(const struct problem *problem)
{
    const char *path = secure_getenv("JITGEMM_RECORD");
    if (!path || !path[0] || !is_new(path, problem))
        return;
    struct problem_text line = problem_format(problem);
    size_t length = strlen(line.text);
    line.text[length] = '\n';
    int error = append(path, line.text, length + 1);
    if (error)
        log_event(EVENT_CACHE, "cannot write to %s, which JITGEMM_RECORD names: %s", path,
                  strerror(error));
}
