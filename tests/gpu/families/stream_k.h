/* Calls and variants on which the persistent family shares its last wave. The sizes follow from the
 * GPU's number of SMs and from the rule in host/gemm/persistent.c. */
#ifndef TESTS_GPU_FAMILIES_STREAM_K_H
#define TESTS_GPU_FAMILIES_STREAM_K_H

#include "schedule.h"

enum stream_k_kind {
    STREAM_K_FEW_TILES, /* of many pieces each; a second such kernel finds free SMs */
    STREAM_K_SECOND_WAVE,
    STREAM_K_NEARLY_FULL,
    STREAM_K_ONE_HELPER,
    STREAM_K_PING_PONG,
    STREAM_K_KINDS
};

/* Linear layers with ragged edges. */
struct forced_case stream_k_case(enum stream_k_kind kind, const struct target *target);

enum { STREAM_K_RECIPES = 20 };

/* Random calls. Each recipe runs each kind of last wave, and STREAM_K_RECIPES of them do so with
 * every combination of beta, swap and cluster. */
struct schedule stream_k_schedule(const struct target *target, uint64_t seed, int recipes);

#endif
