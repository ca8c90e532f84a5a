/* Lists a test once for each family, or each family and type, that it runs for. */
#ifndef TESTS_GPU_FAMILIES_SUBJECT_H
#define TESTS_GPU_FAMILIES_SUBJECT_H

#include "autotune/operation.h"
#include "support/element.h"
#include "support/gpu.h"

/* The state of such a test. */
struct subject {
    const struct family *family;
    jit_dtype dtype;  /* if it runs for each type too */
    const char *name; /* in place of a family's, or NULL */
};

static inline const struct family *family_of(void **state)
{
    return ((const struct subject *)*state)->family;
}

enum { MOST_TESTS = 256, TEST_NAME_SIZE = 128 };

struct roster {
    struct CMUnitTest tests[MOST_TESTS];
    struct subject subjects[MOST_TESTS];
    char names[MOST_TESTS][TEST_NAME_SIZE];
    int count;
};

/* The subject's name and type, if it has any, go before the test's name. */
void roster_add(struct roster *roster, struct CMUnitTest test, struct subject subject);

/* As suite_run. */
int roster_run(const struct roster *roster, const char *name, const char *argument);

#endif
