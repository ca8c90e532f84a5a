/* A program's list of tests. */
#ifndef TESTS_GPU_SUPPORT_SUITE_H
#define TESTS_GPU_SUPPORT_SUITE_H

#include "gpu.h"

/* Runs the tests that match the argument (NULL for all), or prints their names if it is --list.
 * Returns the program's exit status. */
int suite_run(const char *name, const struct CMUnitTest *tests, size_t count, const char *argument);

#endif
