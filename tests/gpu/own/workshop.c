#include "workshop.h"

#include <jitgemm.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "../support/settings.h"

void workshop_enter(void)
{
    gpu_require();
    assert_int_equal(jit_release(), JIT_OK);
    settings_use_empty_cache("measure");
    const char *cache = getenv("JITGEMM_CACHE_DIR");
    const char *folder = cache ? cache : "";
    assert_int_equal(mkdir(folder, 0700), 0);
    assert_int_equal(chdir(folder), 0);
}

void workshop_write(const char *name, const char *text)
{
    FILE *file = fopen(name, "w");
    assert_non_null(file);
    fputs(text, file);
    assert_int_equal(fclose(file), 0);
}

int workshop_run(const char *const *words, const char **printed)
{
    static char *text;
    size_t size = 0;
    FILE *output = tmpfile();
    assert_non_null(output);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, fileno(output), STDOUT_FILENO);
    pid_t child = 0;
    int ending = 0;
    assert_int_equal(posix_spawn(&child, words[0], &actions, NULL, (char **)words, environ), 0);
    assert_int_equal(waitpid(child, &ending, 0), child);
    posix_spawn_file_actions_destroy(&actions);
    free(text);
    text = NULL;
    rewind(output);
    *printed = getdelim(&text, &size, '\0', output) > 0 ? text : "";
    fclose(output);
    return WIFEXITED(ending) ? WEXITSTATUS(ending) : -1;
}

const char *workshop_path(const char *variable, const char *built)
{
    const char *path = getenv(variable);
    return path ? path : built;
}

const json_t *workshop_tune(const char *problem, const char *option)
{
    static json_t *document;
    const char *printed = NULL;
    gpu_watch("jitgemm tune %s", problem);
    workshop_run((const char *[]){workshop_path("JITGEMM_TEST_COMMAND", JITGEMM_COMMAND), "tune",
                                  "--json", problem, option, NULL},
                 &printed);
    json_decref(document);
    document = json_loads(printed, 0, NULL);
    const json_t *result = json_array_get(json_object_get(document, "results"), 0);
    assert_non_null(result);
    return result;
}

const char *workshop_rejection(const json_t *result, const char *variant)
{
    const json_t *candidates = json_object_get(result, "candidates");
    for (size_t i = 0; i < json_array_size(candidates); i++) {
        const json_t *candidate = json_array_get(candidates, i);
        const char *reason = json_string_value(json_object_get(candidate, "rejected"));
        if (strcmp(json_string_value(json_object_get(candidate, "variant")), variant) == 0)
            return reason ? reason : json_object_get(candidate, "ns") ? "" : "not timed";
    }
    const char *failure = json_string_value(json_object_get(result, "failure"));
    return failure ? failure : "not tried";
}
