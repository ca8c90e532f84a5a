/* cmocka, and assertions on statuses and text. */
#ifndef TESTS_SUPPORT_CHECK_H
#define TESTS_SUPPORT_CHECK_H

#include <math.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "jit/numbers.h"
#include "jit/status.h"

/* Opens a test that needs none of cmocka's state. */
#define TEST(name) static void name(__attribute__((unused)) void **state)

/* cmocka does not tell the static analyser that a failure never returns, hence the abort. */
#define assert_that(condition, ...)                                                                \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            print_error(__VA_ARGS__);                                                              \
            print_error("\n");                                                                     \
            fail();                                                                                \
            abort();                                                                               \
        }                                                                                          \
    } while (0)

#define assert_present(pointer) assert_that((pointer) != NULL, "%s is NULL", #pointer)

#define assert_ok(call) assert_that((int)(call) == STATUS_OK, "%s: %s", #call, failure_text())

#define assert_contains(text, part)                                                                \
    assert_that(strstr(text, part), "\"%s\" is not in \"%.2000s\"", part, text)

#define assert_lacks(text, part)                                                                   \
    assert_that(!strstr(text, part), "\"%s\" is in \"%.2000s\"", part, text)

/* The call fails with this status, and its sentence holds these words. */
#define assert_refused(call, code, words)                                                          \
    do {                                                                                           \
        assert_int_equal(call, code);                                                              \
        assert_contains(failure_text(), words);                                                    \
    } while (0)

#define assert_near(value, expected, fraction)                                                     \
    assert_that(fabs((value) - (expected)) <= (fraction) * (expected), "%s is %g, not %g", #value, \
                (double)(value), (double)(expected))

#endif
