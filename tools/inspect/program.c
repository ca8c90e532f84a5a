#include "tools/inspect/program.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "jit/file.h"

/* The program's descriptors: the standard three, then the inputs. */
enum { FIRST_INPUT = 3, DESCRIPTORS = 5 };

/* Its number is above the program's, so that no move into place overwrites another. */
static int memory_file(struct program_input content)
{
    int low = memfd_create("jitgemm", MFD_CLOEXEC);
    if (low < 0)
        return -1;
    bool filled =
        pwrite(low, content.data ? content.data : "", content.size, 0) == (ssize_t)content.size;
    int file = filled ? fcntl(low, F_DUPFD_CLOEXEC, DESCRIPTORS) : -1;
    close(low);
    return file;
}

static char *read_whole(int file)
{
    size_t size = (size_t)lseek(file, 0, SEEK_END);
    return file_slurp(file, &size);
}

static status spawn(const char *const *words, const int *files, pid_t *child)
{
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    int error = 0;
    for (int i = 0; i < DESCRIPTORS && !error; i++)
        error = posix_spawn_file_actions_adddup2(&actions, files[i], i);
    /* If our parent ignored this, the child's exit status would be thrown away. */
    signal(SIGCHLD, SIG_DFL);
    if (!error)
        error = posix_spawnp(child, words[0], &actions, NULL, (char *const *)words, environ);
    posix_spawn_file_actions_destroy(&actions);
    if (error)
        return FAIL(error == ENOENT ? STATUS_UNSUPPORTED : STATUS_INVALID, "cannot run %s: %s",
                    words[0], strerror(error));
    return STATUS_OK;
}

static status run(const struct program *program, const int *files, char **printed)
{
    const char *name = program->words[0];
    pid_t child = 0;
    int ending = 0;
    TRY(spawn(program->words, files, &child));
    if (TEMP_FAILURE_RETRY(waitpid(child, &ending, 0)) < 0)
        return FAIL(STATUS_INVALID, "cannot wait for %s: %s", name, strerror(errno));
    if (WIFSIGNALED(ending))
        return FAIL(STATUS_INVALID, "%s ended with: %s", name, strsignal(WTERMSIG(ending)));

    bool failed = WEXITSTATUS(ending) > program->worst_success;
    char *text = read_whole(files[failed ? STDERR_FILENO : STDOUT_FILENO]);
    if (!text)
        return FAIL_MEMORY();
    if (!failed) {
        *printed = text;
        return STATUS_OK;
    }
    failure_set("%s failed with status %d: %.*s", name, WEXITSTATUS(ending),
                (int)strcspn(text, "\n"), text);
    free(text);
    return STATUS_INVALID;
}

status program_run(const struct program *program, char **printed)
{
    int files[DESCRIPTORS];
    int count = 0;
    for (; count < DESCRIPTORS; count++) {
        files[count] = memory_file(count < FIRST_INPUT ? (struct program_input){0}
                                                       : program->inputs[count - FIRST_INPUT]);
        if (files[count] < 0)
            break;
    }
    status outcome = count == DESCRIPTORS ? run(program, files, printed)
                                          : FAIL(STATUS_NO_MEMORY, "cannot make a file for %s: %s",
                                                 program->words[0], strerror(errno));
    while (count > 0)
        close(files[--count]);
    return outcome;
}
