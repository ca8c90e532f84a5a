/* A second process of the running program, for what a warm cache promises. */
#ifndef TESTS_GPU_SUPPORT_PROCESS_H
#define TESTS_GPU_SUPPORT_PROCESS_H

#include <stdbool.h>

/* Runs this program with one argument and the same environment. True if it exits with 0. */
bool process_run_again(const char *argument);

bool process_has_loaded_nvrtc(void);

#endif
