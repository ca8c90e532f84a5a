/* Runs another program and collects what it says. Needs an open scratch folder. */
#ifndef TESTS_SUPPORT_PROCESS_H
#define TESTS_SUPPORT_PROCESS_H

#include "tests/support/check.h"

/* Settings of the environment that decide which driver a program finds. */
extern const char with_fake_driver[], with_no_driver[];

/* The texts last until the next run. */
struct outcome {
    int exit_code;
    const char *out, *err;
};

/* `words` is a command line for env(1), so settings may come first, and ends with NULL. Fails the
 * test if a signal ends the program or it misuses the driver double. */
struct outcome process_run(const char *const *words);

#define RUN(...) process_run((const char *const[]){__VA_ARGS__, NULL})

#define assert_succeeded(outcome)                                                                  \
    assert_that((outcome).exit_code == 0, "exit code %d: %s", (outcome).exit_code, (outcome).err)

#endif
