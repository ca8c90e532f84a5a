/* Softmax, the norms and the reductions: kernels_src/operator/rows.cu. */
#include "host/operator/rows_registers.h"
#include "jit/launch.h"

static const struct knob knobs[KNOBS] = {
    [HELD] = {"held", 1, MOST_HELD, 1},
    [LANES] = {"lanes", 0, WARP, 0},
    [ROUNDS] = {"rounds", 1, MOST_ROUNDS, 1},
    [PREFETCH] = {"prefetch", 0, 1, 0, 2, {0, 1}},
    [LOOP] = {"loop", 0, MOST_THREADS, 0},
    [SPLIT] = {"split", 1, MOST_SPLIT, 1},
    [GROUPS] = {"groups", 1, MOST_GROUPS, 1},
    [LAG] = {"lag", 0, 1, 0},
    [STASH] = {"stash", 0, 1, 0},
    [PARK] = {"park", 0, MOST_PARKED, 0},
    [KEEP] = {"keep", 0, 1, 0},
    [AHEAD] = {"ahead", 0, 1, 0},
};

static struct variant holding(int held)
{
    struct variant variant = variant_default(&operator_rows);
    variant.knobs[HELD] = held;
    return variant;
}

struct variant operator_rows_for_all(void)
{
    struct variant variant = holding(2);
    variant.knobs[LOOP] = MOST_THREADS / 2;
    return variant;
}

static const char *objection_to_rounds(const struct operator_problem *o,
                                       const struct target *target, const int *v)
{
    if (v[LOOP])
        return "a team that takes several rows must hold each";
    if (o->gather || o->scatter || (o->batch > 1 && o->spacing != SPACING_PACKED))
        return "a team's rows might differ in their leads or vectors";
    if (v[LANES] && o->spacing != SPACING_PACKED)
        return "only packed rows are staged";
    if (v[LANES] &&
        (v[LANES] & (v[LANES] - 1) || v[SPLIT] > 1 || o->columns > (int64_t)v[LANES] * v[HELD]))
        return "a power of two of lanes must hold a staged row";
    if (rows_work(o, target, v).shared_bytes > target->shared_bytes - SUMMARIES_SHARED_BYTES)
        return "its slabs or vectors do not fit in shared memory";
    return NULL;
}

static const char *objection_to_crews(const struct operator_problem *o, const struct target *target,
                                      const int *v)
{
    struct operator_work work = rows_work(o, target, v);
    if (v[STASH] && !v[LAG])
        return "without a lag there is nothing to stash";
    if (v[PARK] && (v[LAG] || v[KEEP]))
        return "parked passes leave no room for a second row or for weights";
    if (v[KEEP] && !rows_count_keepable_words(o, v))
        return "there is no weight or bias to keep";
    if (v[KEEP] && (work.grid.passes > 1 || (o->batch > 1 && o->spacing != SPACING_PACKED)))
        return "a block would need other weights for each pass or matrix";
    if (work.shared_bytes > target->shared_bytes - SUMMARIES_SHARED_BYTES)
        return "what it stashes, parks and keeps does not fit in shared memory";
    return NULL;
}

static const char *objection_to_a_tray(const struct operator_problem *o,
                                       const struct target *target, const int *v)
{
    enum { COPY_BYTES = 16 };
    if (target->capability < FIRST_WITH_CP_ASYNC)
        return "this architecture cannot copy ahead";
    if (operator_reduces(o) || v[LANES] || !(v[ROUNDS] > 1 || v[STASH]))
        return "only a softmax or a norm that takes rounds or stashes copies ahead";
    if (o->spacing == SPACING_LOOSE || operator_run(o) * gemm_element_bytes(o->dtype) != COPY_BYTES)
        return "only aligned runs of 16 bytes are copied ahead";
    return rows_work(o, target, v).grid.passes > 1 ? "only a single pass is copied ahead" : NULL;
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    enum { MOST_REGISTERS = 124 };
    struct operator_problem o = operator_of(problem);
    const int *v = variant->knobs;
    if (o.op < OP_SOFTMAX)
        return "it serves softmax, the norms and the reductions";
    if (o.reproducible)
        return "its sums are in an order of their own";
    if (rows_count_registers(&o, v) > MOST_REGISTERS)
        return "a thread has too few registers";
    if (v[SPLIT] > 1 && target->capability < FIRST_WITH_CLUSTERS)
        return "this architecture has no clusters";
    if (v[GROUPS] > 1 && (v[SPLIT] > 1 || !v[LOOP]))
        return "groups need a loop, and no split";
    if (v[LOOP] % (2 * WARP) != 0)
        return "loop must be a multiple of 64";
    if ((v[LAG] || v[STASH] || v[PARK] || v[KEEP]) && !rows_has_crews(&o, v))
        return "only the groups of a softmax or a norm lag, stash, park or keep";
    if (v[PREFETCH] && (v[ROUNDS] == 1 || v[LANES]) && !rows_has_crews(&o, v))
        return "there is no next row to prefetch";
    if ((v[LOOP] ? v[LOOP] : rows_count_team(&o, v)) > rows_most_threads(&o, v))
        return "a block has too few threads to hold its part of a row";
    if (o.batch * o.rows > INT32_MAX / 2 / (v[SPLIT] * v[GROUPS]))
        return "there would be too many blocks";
    const char *to_tray = v[AHEAD] ? objection_to_a_tray(&o, target, v) : NULL;
    if (to_tray)
        return to_tray;
    if (rows_has_crews(&o, v) && !rows_has_rounds(v))
        return objection_to_crews(&o, target, v);
    return rows_has_rounds(v) ? objection_to_rounds(&o, target, v) : NULL;
}

/* Unless most of its threads or registers would be idle, or a warp's loads far apart. */
static void offer(struct candidates *candidates, struct variant variant, int knob, int value)
{
    struct operator_problem o = operator_of(candidates->problem);
    int *v = variant.knobs;
    v[knob] = value;
    int64_t parts = (int64_t)v[SPLIT] * v[GROUPS];
    int64_t runs = rows_count_runs(&o, v);
    int64_t team = v[LANES] ? v[LANES] : rows_count_team(&o, v);
    bool is_idle = (v[HELD] > 1 || v[LANES] > 1) && 3 * runs < 2 * parts * team * v[HELD];
    bool is_worth_parts = parts == 1 || runs >= parts * 2 * WARP;
    bool is_scattered = !v[LANES] && v[HELD] > 2 * team;
    if (!is_idle && !is_scattered && is_worth_parts && team > v[LOOP] / (v[GROUPS] > 1 ? 2 : 1))
        candidates_offer(candidates, &variant);
}

static void offer_holding(struct candidates *candidates, struct variant variant)
{
    struct operator_problem o = operator_of(candidates->problem);
    for (int rounds = 1; rounds <= MOST_ROUNDS; rounds *= 2) {
        variant.knobs[ROUNDS] = rounds;
        for (int lanes = 1; lanes <= WARP; lanes *= 2)
            offer(candidates, variant, LANES, lanes);
        for (int ahead = 0; ahead <= (rounds > 1 && !operator_reduces(&o)); ahead++) {
            struct variant unstaged = variant;
            unstaged.knobs[AHEAD] = ahead;
            unstaged.knobs[PREFETCH] = rounds > 1 && !ahead;
            for (int split = 1; split <= MOST_SPLIT && rounds != 2; split *= 2)
                offer(candidates, unstaged, SPLIT, split);
        }
    }
}

/* As many passes as shared memory takes without displacing a block. */
static void offer_parking(struct candidates *candidates, struct variant variant)
{
    struct operator_problem o = operator_of(candidates->problem);
    const struct target *target = candidates->target;
    int *v = variant.knobs;
    const struct operator_work bare = rows_work(&o, target, v);
    int parked = 0;
    for (v[PARK] = 1; v[PARK] < bare.grid.passes && v[PARK] <= MOST_PARKED; v[PARK]++) {
        struct operator_work work = rows_work(&o, target, v);
        if (objection_to_crews(&o, target, v) ||
            operator_resident_blocks(target, &work) < operator_resident_blocks(target, &bare))
            break;
        parked = v[PARK];
    }
    if (parked)
        offer(candidates, variant, PARK, parked);
}

/* A crew takes its row in as few passes as the GPU allows. */
static void offer_crew(struct candidates *candidates, struct variant variant)
{
    struct operator_problem o = operator_of(candidates->problem);
    int *v = variant.knobs;
    int64_t holding = max64(ceil_div(rows_count_runs(&o, v), (int64_t)v[HELD] * v[LOOP]), 2);
    v[GROUPS] = (int)min64(holding, MOST_GROUPS);
    struct operator_work work = rows_work(&o, candidates->target, v);
    int64_t resident = min64(operator_resident_blocks(candidates->target, &work), MOST_GROUPS);
    int64_t passes = ceil_div(holding, resident);
    bool has_next = o.batch * o.rows > max64(resident / holding, 1);
    v[PREFETCH] = has_next && !v[AHEAD];
    /* With several passes, neither a stash nor small blocks have been seen to pay. */
    if (passes > 1 && (v[STASH] || v[LOOP] == MOST_THREADS / 8))
        return;
    v[GROUPS] = (int)max64(ceil_div(holding, passes), 2);
    if (v[LAG] == has_next || (has_next && passes > 1))
        offer(candidates, variant, GROUPS, v[GROUPS]);
    if (!v[LAG])
        offer_parking(candidates, variant);
}

static void offer_crews(struct candidates *candidates, struct variant variant)
{
    enum { MOST_REGISTERS = 116 }; /* with more, a crew's own state spills */
    struct operator_problem o = operator_of(candidates->problem);
    int *v = variant.knobs;
    v[GROUPS] = 2;
    for (v[LOOP] = MOST_THREADS / 8; v[LOOP] < MOST_THREADS; v[LOOP] *= 2)
        for (v[LAG] = 0; v[LAG] <= 1 && rows_count_registers(&o, v) <= MOST_REGISTERS; v[LAG]++)
            for (v[STASH] = 0; v[STASH] <= v[LAG]; v[STASH]++)
                for (v[KEEP] = 0; v[KEEP] <= (v[STASH] && rows_count_keepable_words(&o, v));
                     v[KEEP]++)
                    for (v[AHEAD] = 0; v[AHEAD] <= v[STASH]; v[AHEAD]++)
                        offer_crew(candidates, variant);
}

static void offer_looping(struct candidates *candidates, struct variant variant)
{
    struct operator_problem o = operator_of(candidates->problem);
    for (int loop = MOST_THREADS / 8; loop <= MOST_THREADS; loop *= 2) {
        variant.knobs[LOOP] = loop;
        for (int split = 1; split <= MOST_SPLIT; split *= 2)
            offer(candidates, variant, SPLIT, split);
        for (int groups = 2; groups <= MOST_GROUPS && operator_reduces(&o); groups *= 2)
            offer(candidates, variant, GROUPS, groups);
    }
}

static void enumerate(struct candidates *candidates)
{
    static const int helds[] = {1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 26, MOST_HELD};
    struct operator_problem o = operator_of(candidates->problem);
    for (int i = 0; i < COUNT_OF(helds); i++) {
        offer_holding(candidates, holding(helds[i]));
        if (helds[i] > 1 && (helds[i] & (helds[i] - 1)) == 0)
            offer_looping(candidates, holding(helds[i]));
        if (helds[i] > 3 && helds[i] <= MOST_HELD / 2 && !operator_reduces(&o))
            offer_crews(candidates, holding(helds[i]));
    }
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    struct operator_problem o = operator_of(problem);
    struct operator_work work = rows_work(&o, target, variant->knobs);
    return operator_cost(problem, target, &work);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    (void)target;
    struct operator_problem o = operator_of(problem);
    const int *v = variant->knobs;
    operator_define(&o, rows_run(&o, v), (int)o.spacing, recipe);
    recipe_define(recipe, "HELD", v[HELD]);
    recipe_define(recipe, "LANES", v[LANES]);
    recipe_define(recipe, "AT_ONCE", rows_count_at_once(&o, v));
    recipe_define(recipe, "TEAM", rows_has_crews(&o, v) ? v[LOOP] : v[LANES]);
    recipe_define(recipe, "SLAB_RUN", operator_run(&o));
    recipe_define(recipe, "ROUNDS", rows_has_rounds(v));
    recipe_define(recipe, "LOOPS", v[LOOP] > 0);
    recipe_define(recipe, "CLUSTERED", v[SPLIT] > 1);
    recipe_define(recipe, "GROUPED_ROWS", v[GROUPS] > 1);
    recipe_define(recipe, "LAG", v[LAG]);
    recipe_define(recipe, "STASHES", v[STASH]);
    recipe_define(recipe, "PARKS", v[PARK]);
    recipe_define(recipe, "KEEPS", v[KEEP]);
    recipe_define(recipe, "AHEAD", v[AHEAD]);
    recipe_define(recipe, "FRAMED", !o.reproducible);
    recipe_define(recipe, "MOST_THREADS", rows_launch_bound(&o, v));
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    struct operator_problem o = operator_of(&plan->problem);
    const int *v = plan->variant.knobs;
    struct variant alone = plan->variant;
    alone.knobs[GROUPS] = 1;
    struct operator_work whole = rows_work(&o, &plan->context->target, alone.knobs);
    struct operator_work grouped = rows_work(&o, &plan->context->target, v);
    /* A short row might have made do with fewer threads than are compiled in. */
    if (rows_has_crews(&o, v)) {
        whole.threads = whole.grid.team = v[LOOP];
        whole.blocks = whole.grid.lines;
    }
    return operator_prepare(plan, binary, &whole, v[GROUPS] > 1 ? &grouped : NULL);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    struct operator_problem o = operator_of(problem);
    struct operator_work work = rows_work(&o, target, variant->knobs);
    return operator_block(&work);
}

const struct family operator_rows = {
    .name = "rows",
    .file = "operator/rows.cu",
    .knobs = knobs,
    .knob_count = KNOBS,
    .enumerate = enumerate,
    .objection = objection,
    .cost = cost,
    .define = define,
    .prepare = prepare,
    .launch = operator_launch,
    .block = block,
};
