#include "host/operator/rows_work.h"

#include <assert.h>
#include <math.h>

#include "host/operator/rows_registers.h"
#include "jit/launch.h"

static_assert((int)OPERAND_Y == SHARED_Y && (int)OPERAND_INPUT == SHARED_INPUTS,
              "the parts are in one order");

int rows_run(const struct operator_problem *o, const int *v)
{
    return v[LANES] ? 1 : operator_run(o);
}

bool rows_has_rounds(const int *v)
{
    return v[ROUNDS] > 1 || v[LANES];
}

bool rows_has_crews(const struct operator_problem *o, const int *v)
{
    return v[GROUPS] > 1 && !operator_reduces(o);
}

int64_t rows_count_runs(const struct operator_problem *o, const int *v)
{
    bool has_lead = o->spacing != SPACING_ALIGNED && !o->reproducible;
    return max64(ceil_div(o->columns + (has_lead ? rows_run(o, v) - 1 : 0), rows_run(o, v)), 1);
}

int64_t rows_count_team(const struct operator_problem *o, const int *v)
{
    int64_t parts = (int64_t)v[SPLIT] * v[GROUPS];
    int64_t needed = ceil_div(rows_count_runs(o, v), v[HELD] * parts);
    if (needed > WARP || parts > 1)
        return round_up(max64(needed, WARP + 1), WARP);
    int64_t lanes = 1;
    while (lanes < needed)
        lanes *= 2;
    return lanes;
}

/* A result takes the place of the input that it is made from, if it is as wide. */
static int place_slabs(const struct operator_problem *o, int lines, int *offsets)
{
    static const enum operator_part order[] = {OPERAND_X,
                                               OPERAND_INPUT + SLOT_WEIGHT,
                                               OPERAND_INPUT + SLOT_BIAS,
                                               OPERAND_INPUT + SLOT_RESIDUAL,
                                               OPERAND_SUM,
                                               OPERAND_Y};
    int bytes = 0;
    int widths[OPERATOR_PARTS] = {0};
    for (int i = 0; i < COUNT_OF(order); i++) {
        enum operator_part part = order[i];
        enum operator_part source = part == OPERAND_Y ? OPERAND_X : OPERAND_INPUT + SLOT_RESIDUAL;
        struct operator_shape shape = operator_shape(o, part);
        if (shape.per != PER_ELEMENT || !operator_moves_in_runs(o, part))
            continue;
        widths[part] = gemm_element_bytes(shape.dtype);
        bool reuses = (part == OPERAND_Y || part == OPERAND_SUM) && widths[part] == widths[source];
        offsets[part] = reuses ? offsets[source] : bytes;
        bytes += reuses ? 0 : lines * (int)o->columns * widths[part];
    }
    return bytes;
}

/* Those of the slots up to `last`, after so many bytes of something else. */
static int place_vectors(const struct operator_problem *o, int last, int runs, int bytes,
                         int *offsets)
{
    for (int part = OPERAND_INPUT; part <= OPERAND_INPUT + last; part++) {
        struct operator_shape shape = operator_shape(o, part);
        offsets[part] = bytes;
        if (shape.per == PER_COLUMN)
            bytes += runs * operator_run(o) * gemm_element_bytes(shape.dtype);
    }
    return bytes;
}

/* Only x is copied ahead. */
static bool has_all_ahead(const struct operator_problem *o, const int *v)
{
    return v[AHEAD] && !o->residual;
}

/* After all else: see kernels_src/operator/tray.cuh. */
static void place_tray(const struct operator_problem *o, const int *v, struct operator_work *work)
{
    work->grid.shared_offsets[SHARED_X] = work->shared_bytes;
    work->shared_bytes +=
        v[AHEAD] * work->threads * v[HELD] * operator_run(o) * gemm_element_bytes(o->dtype);
}

/* Of a run, as it waits for its row's summary: see kernels_src/operator/held.cuh. */
static int count_waiting_bytes(const struct operator_problem *o)
{
    struct operator_shape sum = operator_shape(o, OPERAND_SUM);
    int element = sum.per != PER_NOTHING               ? gemm_element_bytes(sum.dtype)
                  : o->op == OP_SOFTMAX || o->residual ? (int)sizeof(float)
                                                       : gemm_element_bytes(o->dtype);
    return operator_run(o) * element;
}

/* The share of a row that is read only once. */
static double count_held_share(const struct operator_problem *o, const int *v,
                               const struct operator_work *work)
{
    if (!rows_has_crews(o, v))
        return 1.0 / work->grid.passes;
    /* Only x is parked. */
    double parked = fmin(v[PARK], work->grid.passes - 1) / (o->residual ? 2 : 1);
    return fmin(1, (double)work->blocks / work->grid.parts) * ((v[STASH] || !v[LAG]) + parked) /
           work->grid.passes;
}

/* What is read again comes from memory once the L2 cannot keep all that is waiting for that. */
static double count_reread_bytes(const struct operator_problem *o, const struct target *target,
                                 const int *v, const struct operator_work *work)
{
    const double from_l2 = 0.4;   /* of the time from memory */
    const double l2_share = 0.35; /* keeps all; with twice that waiting, nothing is kept */
    if (operator_reduces(o))
        return 0;
    double row = (double)o->columns * gemm_element_bytes(o->dtype) * (o->residual ? 2 : 1) *
                 (1 - count_held_share(o, v, work));
    double rows =
        (double)min64(operator_resident_blocks(target, work), work->blocks) / work->grid.parts;
    if (rows_has_crews(o, v))
        rows = fmax(rows, 1);
    /* The next row comes between, and pushes vectors out too. */
    if (v[LAG] && work->grid.passes > 1)
        row += (double)rows_count_runs(o, v) * rows_count_vector_words(o, v) * sizeof(uint32_t);
    double kept = fmin(1, fmax(0, 2 - row * rows / (l2_share * (double)target->l2_bytes)));
    return row * (double)work->grid.lines * (1 - kept * (1 - from_l2));
}

/* Vectors too long for the L1 come from the L2 for every row, unless they are kept. */
static double count_vector_bytes(const struct operator_problem *o, const int *v)
{
    const double l1_bytes = 96 << 10;
    const double from_l2 = rows_has_crews(o, v) ? 0.13 : 0.25;
    int words = rows_count_vector_words(o, v) - v[KEEP] * rows_count_keepable_words(o, v);
    double bytes = (double)rows_count_runs(o, v) * words * sizeof(uint32_t);
    return bytes < l1_bytes ? 0 : from_l2 * bytes * (double)(o->batch * o->rows) / v[ROUNDS];
}

/* A thread's, for one line. */
static double count_line_instructions(const struct operator_problem *o, const int *v,
                                      const struct operator_grid *grid, int readings)
{
    enum {
        LINE = 20,
        ROUND = 100,
        MERGE = 7,
        STAGED_ELEMENT = 5,
        RUN = 10,
        EDGES = 30,
        VECTOR_WORD = 5,
        CREWS_VECTOR_WORD = 13, /* whose few warps hide less */
    };
    double run = v[LANES] ? STAGED_ELEMENT : o->spacing == SPACING_ALIGNED ? RUN : EDGES;
    if (o->spacing != SPACING_ALIGNED && !rows_has_rounds(v) && !v[KEEP])
        run += (rows_has_crews(o, v) ? CREWS_VECTOR_WORD : VECTOR_WORD) *
               rows_count_vector_words(o, v);
    run += rows_run(o, v) * operator_instructions(o);
    double merges = log2(grid->team * v[SPLIT]) * (v[GROUPS] > 1 ? 2 : 1);
    return LINE + (rows_has_rounds(v) && !v[LANES] ? ROUND : 0) + MERGE * merges +
           readings * v[HELD] * run;
}

static struct operator_grid grid_of(const struct operator_problem *o, const int *v)
{
    int most_threads = v[LOOP] ? v[LOOP] : MOST_THREADS;
    struct operator_grid grid = {
        .lines = o->batch * o->rows,
        .team = v[LANES] ? v[LANES] : (int)min64(rows_count_team(o, v), most_threads),
        .parts = v[SPLIT] * v[GROUPS],
        .rounds = v[ROUNDS],
        .prefetches = v[PREFETCH],
    };
    if (rows_has_crews(o, v))
        grid.team = most_threads;
    grid.passes = (int)ceil_div(rows_count_runs(o, v), (int64_t)grid.parts * grid.team * v[HELD]);
    return grid;
}

/* So far the work is that of a block for each part of each line. */
static void form_crews(const struct operator_problem *o, const struct target *target, const int *v,
                       struct operator_work *work)
{
    enum { TURN_INSTRUCTIONS = 410 };
    const double start_ns = 4500; /* the wipe and the roll */
    const double pass_ns = has_all_ahead(o, v) ? 1040 : 1400;
    const double meeting_ns = 3500;   /* for each line, unless a lag hides it */
    const double collection_ns = 300; /* for each of a thread's summaries after the first */
    /* Fitted: the count for a block that takes one part is too high here. */
    const double share = 0.68;
    int64_t tasks = work->blocks;
    work->registers = rows_registers_allowed(rows_launch_bound(o, v));
    work->summary_bytes = SUMMARIES_SHARED_BYTES;
    work->shared_bytes = work->threads * v[HELD] *
                         (v[STASH] * count_waiting_bytes(o) +
                          v[PARK] * operator_run(o) * gemm_element_bytes(o->dtype));
    if (v[KEEP])
        work->shared_bytes = place_vectors(o, SLOT_BIAS, work->threads * v[HELD],
                                           work->shared_bytes, work->grid.shared_offsets);
    place_tray(o, v, work);
    work->blocks = operator_crew_blocks(&work->grid, operator_resident_blocks(target, work));
    double turns = (double)ceil_div(tasks, max64(work->blocks, 1));
    double collections = (double)ceil_div(work->grid.parts, work->threads);
    work->instructions = turns * (TURN_INSTRUCTIONS + share * work->instructions);
    work->waits_ns = start_ns +
                     turns * (work->grid.passes * pass_ns + (collections - 1) * collection_ns) +
                     (v[LAG] ? 0 : (turns - 1) * meeting_ns);
}

struct operator_work rows_work(const struct operator_problem *o, const struct target *target,
                               const int *v)
{
    enum { THREAD_INSTRUCTIONS = 70, KEEPING_INSTRUCTIONS = 7, SPARE_REGISTERS = 11 };
    const double waited = has_all_ahead(o, v) ? 0.15 : v[PREFETCH] ? 0.6 : 1; /* of a load's time */
    const double block_ns = 70;
    const double cluster_ns = 200;
    const double groups_ns = 400;
    struct operator_work work = {.grid = grid_of(o, v), .cluster = v[SPLIT]};
    const struct operator_grid *grid = &work.grid;
    bool is_alone = grid->team > WARP;
    int teams = is_alone ? 1 : OPERATOR_THREADS / grid->team;
    int together =
        is_alone && rows_has_rounds(v) ? LEAD_PERIOD : 1; /* blocks whose lines alternate */
    int readings = operator_reduces(o) ? grid->passes : 2 * grid->passes - (v[STASH] || !v[LAG]);
    double line_ns = (v[LANES] ? 0 : OPERATOR_LOAD_NS * readings * waited) +
                     (is_alone ? block_ns : 0) + (v[SPLIT] > 1 ? cluster_ns : 0);
    work.threads = is_alone ? grid->team : OPERATOR_THREADS;
    work.blocks =
        ceil_div(grid->lines, (int64_t)teams * v[ROUNDS] * together) * together * grid->parts;
    work.registers = (int)min64(rows_count_registers(o, v) + SPARE_REGISTERS,
                                rows_registers_allowed(rows_most_threads(o, v)));
    work.instructions =
        THREAD_INSTRUCTIONS + v[ROUNDS] * count_line_instructions(o, v, grid, readings);
    work.waits_ns = v[ROUNDS] * line_ns +
                    (v[GROUPS] > 1 ? groups_ns * (1 + (double)v[GROUPS] / grid->team) : 0);
    if (rows_has_rounds(v)) {
        work.instructions += KEEPING_INSTRUCTIONS * v[HELD] * rows_count_vector_words(o, v);
        work.waits_ns += OPERATOR_LOAD_NS * (v[LANES] ? 1 : 0.25);
    }
    work.shared_is_dynamic = true;
    if (v[LANES]) {
        work.shared_bytes = place_slabs(o, teams * v[ROUNDS], work.grid.shared_offsets);
    } else if (rows_has_rounds(v)) {
        work.shared_bytes =
            place_vectors(o, SLOT_RESIDUAL, work.threads * v[HELD], 0, work.grid.shared_offsets);
        work.summary_bytes = SUMMARIES_SHARED_BYTES;
        place_tray(o, v, &work);
    } else if (rows_has_crews(o, v)) {
        form_crews(o, target, v, &work);
    }
    work.reread_bytes = count_reread_bytes(o, target, v, &work) + count_vector_bytes(o, v);
    return work;
}
