#include "process.h"

#include <limits.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "gpu.h"

bool process_run_again(const char *argument)
{
    char program[PATH_MAX];
    assert_non_null(realpath("/proc/self/exe", program));
    char *arguments[] = {program, (char *)argument, NULL};
    pid_t child = 0;
    int ending = 0;
    fflush(NULL);
    assert_int_equal(posix_spawn(&child, program, NULL, NULL, arguments, environ), 0);
    assert_int_equal(waitpid(child, &ending, 0), child);
    if (WIFSIGNALED(ending))
        print_error("the process for %s got signal %d\n", argument, WTERMSIG(ending));
    return WIFEXITED(ending) && WEXITSTATUS(ending) == 0;
}

bool process_has_loaded_nvrtc(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    assert_non_null(maps);
    bool found = false;
    for (char line[PATH_MAX]; !found && fgets(line, sizeof line, maps);)
        found = strstr(line, "libnvrtc") != NULL;
    fclose(maps);
    return found;
}
