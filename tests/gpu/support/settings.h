/* What the environment says about a run of the tests, and what the tests say to the library. */
#ifndef TESTS_GPU_SUPPORT_SETTINGS_H
#define TESTS_GPU_SUPPORT_SETTINGS_H

#include <stdint.h>

/* JITGEMM_TEST_SEED, default 1. */
uint64_t settings_seed(void);

/* JITGEMM_TEST_SCALE, default 1, and a count multiplied by it: at least 1. */
double settings_scale(void);
int settings_scaled(int count);

/* JITGEMM_TEST_TIMEOUT in seconds, default 30. */
unsigned settings_timeout(void);

/* Sets JITGEMM_TUNE. */
void settings_use_mode(const char *mode);

/* Points the library at the cache that the process's tests share, in this mode. The
 * folder is temporary, unless JITGEMM_TEST_CACHE names one to keep. */
void settings_use_shared_cache(const char *mode);

/* Points it at a new, empty and temporary one. Only jit_release makes it forget the last. */
void settings_use_empty_cache(const char *mode);

#endif
