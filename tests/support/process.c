#include "tests/support/process.h"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/support/scratch.h"

enum { MOST_WORDS = 32 };

const char with_fake_driver[] = "LD_LIBRARY_PATH=" FAKE_CUDA_FOLDER;
const char with_no_driver[] = "LD_LIBRARY_PATH=" NO_DRIVER_FOLDER;

static int run_to_files(const char *const *words, const char *out, const char *err)
{
    const char *arguments[MOST_WORDS] = {"env"};
    for (int i = 0; words[i]; i++) {
        assert_that(i + 2 < MOST_WORDS, "the command line is too long");
        arguments[i + 1] = words[i];
    }

    const int flags = O_WRONLY | O_CREAT | O_TRUNC;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out, flags, 0600);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err, flags, 0600);
    pid_t child = 0;
    int error = posix_spawnp(&child, "env", &actions, NULL, (char *const *)arguments, environ);
    posix_spawn_file_actions_destroy(&actions);
    assert_int_equal(error, 0);

    int ending = 0;
    assert_int_equal(waitpid(child, &ending, 0), child);
    return ending;
}

struct outcome process_run(const char *const *words)
{
    static char *out;
    static char *err;
    struct path out_path = scratch_path("stdout");
    struct path err_path = scratch_path("stderr");
    int ending = run_to_files(words, out_path.text, err_path.text);
    free(out);
    free(err);
    out = file_read(out_path.text, NULL);
    err = file_read(err_path.text, NULL);
    assert_that(WIFEXITED(ending), "signal %d: %s", WTERMSIG(ending), err);
    assert_lacks(err, "driver misuse");
    assert_lacks(err, "Sanitizer");
    return (struct outcome){WEXITSTATUS(ending), out, err};
}
