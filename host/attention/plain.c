/* The family that declines nothing, unless another must serve the reproducible mode:
 * kernels_src/attention/plain.cu. */
#include <assert.h>
#include <math.h>

#include "host/attention/attention.h"
#include "jit/launch.h"
#include "jit/numbers.h"
#include "kernels_src/attention/plain.h"

static_assert(sizeof(struct launch) <= PLAN_STATE_SIZE, "the state fits in a plan");

static void enumerate(struct candidates *candidates)
{
    candidates_offer(candidates, &(struct variant){&attention_plain});
}

static const char *objection(const struct problem *problem, const struct target *target,
                             const struct variant *variant)
{
    (void)variant;
    struct attention a = attention_of(problem);
    if (a.reproducible && target->capability >= FIRST_WITH_CP_ASYNC && !a.unaligned && a.kv_len > 0)
        return "it does not sum in the order of the reproducible mode";
    return NULL;
}

/* Estimates. A warp waits twice for memory in each step, and an SM issues its warps' instructions
 * in turn. */
static double cost(const struct problem *problem, const struct target *target,
                   const struct variant *variant)
{
    (void)variant;
    const double launch_ns = 5000;
    const double waiting_ns_per_key = 150;
    const double issue_ns_per_key = 5;
    const double columns_per_pass = 64;
    struct attention a = attention_of(problem);
    double passes = 1 + (double)a.dim / columns_per_pass;
    double pairs = attention_pairs(&a);
    double pairs_per_sm = (double)(a.batch * a.heads) * pairs / attention_sms(&a, target);
    return launch_ns + passes * fmax(waiting_ns_per_key * pairs / (double)a.q_len,
                                     issue_ns_per_key * pairs_per_sm);
}

static void define(const struct problem *problem, const struct target *target,
                   const struct variant *variant, struct recipe *recipe)
{
    (void)target, (void)variant;
    const struct attention any = {
        .dtype = attention_of(problem).dtype,
        .dim = ATTENTION_WIDEST,
        .causal = 1,
        .window = ATTENTION_LONGEST,
        .kv_lengths = LENGTHS_DEVICE,
    };
    attention_define(&any, recipe);
}

static struct block block(const struct problem *problem, const struct target *target,
                          const struct variant *variant)
{
    (void)target, (void)variant;
    return (struct block){"attention", ROW_THREADS,
                          ROW_SHARED_PER_COLUMN * (int)attention_of(problem).dim};
}

static status prepare(struct plan *plan, const struct binary *binary)
{
    const struct target *target = &plan->context->target;
    struct attention a = attention_of(&plan->problem);
    struct block each = block(&plan->problem, target, &plan->variant);
    int64_t blocks = ceil_div(a.batch * a.heads * a.q_len, ROW_WARPS);
    if (attention_sms(&a, target) < target->sm_count)
        blocks = min64(blocks, a.sms);
    struct launch launch = {
        .blocks = {(unsigned)blocks, 1, 1},
        .threads = (unsigned)each.threads,
        .shared_bytes = (unsigned)each.shared_bytes,
    };
    TRY(context_function(plan->context, binary, each.kernel, &launch.function));
    memcpy(plan->state, &launch, sizeof launch);
    return STATUS_OK;
}

static status launch(const struct plan *plan, const void *operands, CUdeviceptr workspace,
                     CUstream stream)
{
    (void)workspace;
    struct attention a = attention_of(&plan->problem);
    struct launch launch;
    memcpy(&launch, plan->state, sizeof launch);
    struct attention_plain_arguments arguments = {*(const struct attention_call *)operands,
                                                  (int)a.dim, (int)a.page, a.mask == MASK_F32};
    if (!a.causal)
        arguments.call.ahead = ATTENTION_LONGEST;
    if (!a.window)
        arguments.call.window = ATTENTION_LONGEST;
    return launch_kernel(&launch, &arguments, stream);
}

const struct family attention_plain = {
    .name = "plain",
    .file = "attention/plain.cu",
    .enumerate = enumerate,
    .objection = objection,
    .cost = cost,
    .define = define,
    .prepare = prepare,
    .launch = launch,
    .block = block,
};
