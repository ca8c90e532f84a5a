#include "subject.h"

#include <malloc.h>
#include <stdio.h>

#include "support/suite.h"

void roster_add(struct roster *roster, struct CMUnitTest test, struct subject subject)
{
    assert_true(roster->count < MOST_TESTS);
    const char *prefix = subject.family ? subject.family->name : subject.name;
    if (prefix) {
        char *name = roster->names[roster->count];
        snprintf(name, TEST_NAME_SIZE, "%s_%s%s%s", prefix,
                 subject.dtype ? element_name(subject.dtype) : "", subject.dtype ? "_" : "",
                 test.name);
        roster->subjects[roster->count] = subject;
        test.name = name;
        test.initial_state = &roster->subjects[roster->count];
    }
    roster->tests[roster->count++] = test;
}

int roster_run(const struct roster *roster, const char *name, const char *argument)
{
    /* Keeps freed operands for the next: faulting in fresh pages would take most of the time. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, 1 << 30);
    return suite_run(name, roster->tests, (size_t)roster->count, argument);
}
