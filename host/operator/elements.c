/* Maps, embeddings and RoPE: kernels_src/operator/elements.cu. */
#include "host/operator/work.h"

enum { HELD, KNOBS };
enum { MOST_HELD = 4 };

static const struct knob knobs[KNOBS] = {[HELD] = {"held", 1, MOST_HELD, 1}};

struct variant operator_elements_for_all(const struct operator_problem *o)
{
    return (struct variant){&operator_elements, {o->op == OP_ROPE ? MOST_HELD : 1}};
}

/* A pair must not straddle runs. */
static int run_of(const struct operator_problem *o)
{
    return o->op == OP_ROPE && o->spacing != SPACING_ALIGNED ? 1 : operator_run(o);
}

static int count_item_words(const struct operator_problem *o)
{
    enum { PLACE_WORDS = 5 };
    int words = operator_words_in_flight(o, OPERAND_X) * (o->op == OP_ROPE ? 2 : 1);
    for (int i = 0; i < OPERATOR_SLOTS; i++)
        words += operator_words_in_flight(o, OPERAND_INPUT + i);
    return PLACE_WORDS + words;
}

static struct operator_work work_of(const struct problem *problem, const struct variant *variant)
{
    enum { FIXED_REGISTERS = 20, ITEM_INSTRUCTIONS = 60 };
    struct operator_problem o = operator_of(problem);
    int held = variant->knobs[HELD];
    int item = run_of(&o) * (o.op == OP_ROPE ? 2 : 1);
    int64_t lines = o.batch * o.rows;
    int64_t lead = o.spacing == SPACING_LOOSE && o.op != OP_ROPE ? item - 1 : 0;
    struct operator_grid grid = {lines, ceil_div(o.columns + lead, item)};
    if (o.spacing == SPACING_PACKED)
        grid = (struct operator_grid){1, ceil_div(lines * o.columns, item)};
    grid.line_share = UINT64_MAX / (uint64_t)max64(grid.line_items, 1);
    return (struct operator_work){
        .grid = grid,
        .blocks = ceil_div(grid.lines * grid.line_items, (int64_t)held * OPERATOR_THREADS),
        .threads = OPERATOR_THREADS,
        .registers = FIXED_REGISTERS + held * count_item_words(&o),
        .instructions = held * (ITEM_INSTRUCTIONS + item * operator_instructions(&o)),
        .waits_ns = OPERATOR_LOAD_NS * (o.gather || o.scatter ? 2 : 1),
    };
}

static void enumerate(struct candidates *candidates)
{
    for (int held = 1; held <= MOST_HELD; held *= 2)
        candidates_offer(candidates, &(struct variant){&operator_elements, {held}});
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    (void)target, (void)variant;
    return operator_of(problem).op < OP_TRANSPOSE ? NULL : "it serves map, embed and rope";
}

static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    struct operator_work work = work_of(problem, variant);
    return operator_cost(problem, target, &work);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    static const char *const only_for_products[] = {
        "READS_C", "DEVICE_SCALARS", "GATED", "SCALE_A", "SCALE_B", "BIAS", "RESIDUAL", "GROUPED"};
    (void)target;
    struct operator_problem o = operator_of(problem);
    operator_define(&o, run_of(&o), (int)o.spacing, recipe);
    recipe_define(recipe, "HELD", variant->knobs[HELD]);
    recipe_define(recipe, "ACTIVATION", (int)o.activation);
    recipe_define(recipe, "OWN_EPILOGUE", o.epilogue != 0);
    recipe_define(recipe, "HEAD_DIM", (int)o.head_dim);
    recipe_define(recipe, "ROTARY_DIM", (int)operator_rotary_dim(&o));
    recipe_define(recipe, "INTERLEAVED", (int)o.interleaved);
    for (int i = 0; i < COUNT_OF(only_for_products); i++)
        recipe_define(recipe, only_for_products[i], 0);
    gemm_attach_epilogue(o.epilogue, recipe);
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    struct operator_work work = work_of(&plan->problem, &plan->variant);
    return operator_prepare(plan, binary, &work, NULL);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    (void)target;
    struct operator_work work = work_of(problem, variant);
    return operator_block(&work);
}

const struct family operator_elements = {
    .name = "elements",
    .file = "operator/elements.cu",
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
