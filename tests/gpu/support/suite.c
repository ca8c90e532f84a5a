#include "suite.h"

#include <stdio.h>
#include <string.h>

int suite_run(const char *name, const struct CMUnitTest *tests, size_t count, const char *argument)
{
    if (argument && strcmp(argument, "--list") == 0) {
        for (size_t i = 0; i < count; i++)
            puts(tests[i].name);
        return 0;
    }
    if (argument)
        cmocka_set_test_filter(argument);
    return _cmocka_run_group_tests(name, tests, count, NULL, NULL) != 0;
}
