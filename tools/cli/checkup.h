/* One plan's check and time, on scratch operands. */
#ifndef TOOLS_CLI_CHECKUP_H
#define TOOLS_CLI_CHECKUP_H

#include <jansson.h>

#include "autotune/race.h"

/* What was not measured is NaN. */
struct checkup {
    bool ran;
    struct verdict verdict;
    double us, tflops, gb_per_second;
};
extern const struct checkup checkup_none;

/* A failure leaves checkup_none. */
status checkup_take(const struct plan *plan, struct checkup *checkup);

/* One call, checked but not timed. It is all that runs between a profiler's start and stop. */
status checkup_take_once(const struct plan *plan, struct checkup *checkup);

/* us, tflops, gb_per_second, error and check. */
json_t *checkup_json(const struct checkup *checkup);

struct speed_text {
    char text[96];
};

/* "11.14 us, 48.2 TFLOP/s, 3035 GB/s". A user's kernel that states no FLOPs has no such rate. */
struct speed_text checkup_speed(double us, double tflops, double gb_per_second);

#endif
