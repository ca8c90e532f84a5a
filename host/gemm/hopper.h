/* What the wgmma families share on the host: knobs, geometry and the rules for both.
 * kernels_src/gemm/hopper.h explains "left" and "right". */
#ifndef HOST_GEMM_HOPPER_H
#define HOST_GEMM_HOPPER_H

#include "host/gemm/output.h"
#include "host/gemm/repack.h"
#include "kernels_src/gemm/hopper.h"

/* Each family's knobs start with these. */
enum {
    SWAP,
    TILE_M,
    TILE_N,
    TILE_K,
    PINGPONG,
    CLUSTER_M,
    CLUSTER_N,
    STAGES,
    BAND_AXIS, /* 0: a band is `band` rows of tiles; 1: columns */
    BAND,
    PREFETCH,  /* steps */
    TRIGGER,   /* TRIGGER_AT_START and so on */
    EVICT,     /* the operand that leaves the L2 first: 0 neither, 1 A, 2 B */
    PROMOTION, /* a miss in the L2 fetches 0: a sector, 1: 64 bytes, 2: 128, 3: 256 */
    HOPPER_KNOBS
};

/* A family that does not walk its tiles, or has no ping-pong, pins those knobs at 0. */
// clang-format off
#define HOPPER_KNOB_ROWS(has_pingpong)                                                             \
    [SWAP]      = {"swap",      0,  1,   0},                                                       \
    [TILE_M]    = {"tile_m",    64, 256, 128},                                                     \
    [TILE_N]    = {"tile_n",    8,  384, 128},                                                     \
    [TILE_K]    = {"tile_k",    32, 256, 64},                                                      \
    [PINGPONG]  = {"pingpong",  0,  (has_pingpong), 0},                                            \
    [CLUSTER_M] = {"cluster_m", 1,  4,   1},                                                       \
    [CLUSTER_N] = {"cluster_n", 1,  4,   1},                                                       \
    [STAGES]    = {"stages",    2,  HOPPER_MOST_STAGES, 4, 6, {3, 4, 5, 6, 8, 12}},                \
    [PREFETCH]  = {"prefetch",  0,  256, 4, 4, {0, 4, 8, 16}},                                     \
    [TRIGGER]   = {"trigger",   0,  2,   TRIGGER_AFTER_WAIT, 2, {1, 2}},                           \
    [EVICT]     = {"evict",     0,  2,   0, 3, {0, 1, 2}},                                         \
    [PROMOTION] = {"promotion", 0,  3,   2, 3, {0, 2, 3}}
#define HOPPER_WALK_ROWS                                                                           \
    [BAND_AXIS] = {"band_axis", 0,  1,   0, 2, {0, 1}},                                            \
    [BAND]      = {"band",      1,  1024, 16, 3, {8, 16, 32}}
// clang-format on

enum {
    MOST_RESIDENT = 5, /* blocks that we count on sharing an SM */
    FEWEST_STAGES = 3, /* that are worth offering for a long k */
    TMA_ALIGNMENT = 16,
};

struct hopper_side {
    int64_t extent; /* the product's rows, or its columns */
    struct repack repack;
    int64_t alignment; /* this and the next once it is repacked */
    bool across;
    int depth;       /* of a step, in elements of its rows */
    int packed_rows; /* of a step and a strip, if it is packed weights */
    int boxes;       /* in a step */
    int tile;
    int cluster;       /* blocks along this side */
    int64_t units;     /* clusters along it */
    int part_rows;     /* of a box, for each block that shares it */
    int landing_bytes; /* in one block in one step */
};

/* A variant laid over a problem. */
struct hopper_shape {
    struct gemm gemm;
    const int *knobs;
    struct hopper_side left, right;
    int team;      /* blocks that share operands */
    int64_t units; /* of the whole batch; if it is grouped, as many as are to be expected */
    int64_t steps;
    int slab_width, stage_bytes;
    int header_bytes; /* of shared memory, before the stages */
    int most_stages;
};

struct hopper_shape hopper_shape_of(const struct problem *problem, const struct variant *variant);

/* The tile_n whose sums the consumers' registers hold, beside what the main loop needs. */
int hopper_widest_tile(const struct gemm *gemm, const int *v);

static inline bool hopper_promotes(const struct gemm *gemm)
{
    return gemm_is_fp8(gemm->dtype) && !gemm->fast_sums;
}

/* The least tile_k. */
static inline int hopper_shallowest_step(const struct gemm *gemm)
{
    return gemm_is_packed(gemm) ? PACKED_DEPTH : SLAB_ROW_BYTES / gemm_element_bytes(gemm->dtype);
}

/* Such a block has an SM to itself. */
static inline bool hopper_trades_registers(const int *v)
{
    return HOPPER_TRADES_REGISTERS(v[TILE_M], v[TILE_N], v[PINGPONG]);
}

static inline struct block hopper_block(const int *v, int shared_bytes)
{
    return (struct block){GEMM_KERNEL, HOPPER_THREADS(v[TILE_M], v[TILE_N], v[PINGPONG]),
                          shared_bytes};
}

/* Whether D can be stored two elements at a time. */
static inline bool hopper_d_is_in_pairs(const struct gemm *gemm)
{
    return gemm->align_c >= (int64_t)2 * gemm_out_bytes(gemm) && gemm->n % 2 == 0;
}

/* How many SMs clusters of this size can use. A cluster stays within one of the GPU's groups of
 * SMs, whose sizes differ from card to card: this is typical. */
int64_t hopper_usable_sms(const struct gemm *gemm, const struct target *target, int cluster);

/* Why no kernel that needs Hopper's tensor cores serves the problem, or NULL. */
const char *hopper_problem_objection(const struct gemm *gemm, const struct target *target);

/* That, and the rules for the shared knobs. */
const char *hopper_objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant);

/* Calls `offer` with each tile and cluster shape that suits the problem, and with a first guess at
 * the knobs that the tuner polishes. Stages are left to the family. */
void hopper_enumerate(const struct family *family, struct candidates *candidates,
                      void (*offer)(struct candidates *, struct variant));

/* How many stages fit if `blocks` share an SM and each needs `other_bytes` too. */
int hopper_stages_that_fit(const struct hopper_shape *shape, const struct target *target,
                           int blocks, int other_bytes);

/* For a family whose blocks take one tile and one of `parts` of k: offers the variant with the
 * numbers and depths of stages that are worth a race. */
void hopper_offer_stages(struct candidates *candidates, struct variant variant, int parts,
                         int other_bytes);

/* Hooks of a struct family. */
void hopper_define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe);
bool hopper_needs_workspace(const struct problem *problem, const struct variant *variant);

#endif
