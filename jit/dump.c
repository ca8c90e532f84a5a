#include "jit/dump.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jit/file.h"
#include "jit/log.h"

enum { FOLDER_MODE = 0777 };

char *dump_options(const struct recipe *recipe, const char *compiler)
{
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return NULL;
    compiler_print_options(recipe, compiler, file);
    fclose(file);
    return text;
}

/* Makes the folders that lead to the path's last part, and opens the innermost. */
static int open_parent(char *path)
{
    char *last = strrchr(path, '/');
    for (char *end = strchr(path + 1, '/'); end; end = strchr(end + 1, '/')) {
        *end = '\0';
        bool exists = mkdir(path, FOLDER_MODE) == 0 || access(path, F_OK) == 0;
        int folder = exists && end == last ? open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;
        *end = '/';
        if (!exists || end == last)
            return folder;
    }
    return -1;
}

static status write_file(const char *folder, const char *name, const char *data, size_t size)
{
    char path[PATH_MAX];
    if (snprintf(path, sizeof path, "%s/%s", folder, name) >= (int)sizeof path)
        return FAIL(STATUS_INVALID, "%s", strerror(ENAMETOOLONG));
    /* A user's #include may climb, but its copy stays inside the folder. */
    for (char *dots = path + strlen(folder); (dots = strstr(dots, "/../")); dots += 3)
        dots[1] = dots[2] = '_';
    int parent = open_parent(path);
    bool written = parent >= 0 && file_publish(parent, strrchr(path, '/') + 1, data, size, true);
    status outcome = written ? STATUS_OK : FAIL(STATUS_INVALID, "%s", strerror(errno));
    if (parent >= 0)
        close(parent);
    return outcome;
}

static status write_text(const char *folder, const char *name, const char *text)
{
    return text ? write_file(folder, name, text, strlen(text)) : STATUS_OK;
}

static status write_source(const struct source *source, void *folder)
{
    return write_text(folder, source->name, source->text);
}

static status write_all(char *folder, const struct recipe *recipe, const char *compiler,
                        const struct compilation *parts)
{
    TRY(recipe_visit_sources(recipe, write_source, folder));
    char *options = dump_options(recipe, compiler);
    status outcome = options ? write_text(folder, "options.txt", options) : FAIL_MEMORY();
    free(options);
    TRY(outcome);
    TRY(write_text(folder, "log.txt", parts->log));
    TRY(write_text(folder, "kernel.ptx", parts->ptx));
    return parts->cubin ? write_file(folder, "kernel.cubin", parts->cubin, parts->cubin_size)
                        : STATUS_OK;
}

void dump_kernel(const struct recipe *recipe, const char *compiler, const struct compilation *parts)
{
    const char *top = secure_getenv("JITGEMM_DUMP_DIR");
    if (!top || !top[0])
        return;
    char earlier_failure[FAILURE_TEXT_SIZE];
    failure_save(earlier_failure);
    const char *file = basename(recipe->file);
    /* One that is cut short leaves no room for a file's name, so write_file refuses it. */
    char folder[PATH_MAX];
    snprintf(folder, sizeof folder, "%s/%.*s-%s", top, (int)strcspn(file, "."), file,
             recipe_digest(recipe).hex);
    if (write_all(folder, recipe, compiler, parts) != STATUS_OK)
        log_event(EVENT_CACHE, "cannot write to JITGEMM_DUMP_DIR, %.200s: %s", top, failure_text());
    failure_set("%s", earlier_failure);
}
