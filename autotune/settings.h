/* What the program and the environment say about planning. Any thread may call these. */
#ifndef AUTOTUNE_SETTINGS_H
#define AUTOTUNE_SETTINGS_H

#include <stdbool.h>

#include "jit/status.h"

/* What to do for a problem that has no record. */
enum tune_mode { TUNE_MEASURE, TUNE_EXHAUSTIVE, TUNE_ESTIMATE, TUNE_CACHED, TUNE_LOADED };

static inline bool tune_mode_races(enum tune_mode mode)
{
    return mode == TUNE_MEASURE || mode == TUNE_EXHAUSTIVE;
}

const char *tune_mode_name(enum tune_mode mode);

/* `source` names where the text came from, for the message. */
status tune_mode_parse(const char *source, const char *text, enum tune_mode *mode);

/* Reads JITGEMM_TUNE. */
status tune_mode_from_environment(enum tune_mode *mode);

/* The program's word. What is zero is left to the environment. */
struct settings {
    bool has_mode;
    enum tune_mode mode;
    double tune_seconds;
    bool reproducible;
};

void settings_set(const struct settings *settings);

status settings_mode(enum tune_mode *mode);

/* The budget of one tuning; 0 for none. */
status settings_tune_seconds(double *seconds);

/* Cheap enough for a warm call: JITGEMM_REPRODUCIBLE is read once, and again after settings_set. */
status settings_reproducible(bool *reproducible);

#endif
