/* A kernel that starts early must wait before it reads or writes any operand, or its workspace. */
#include "tests.h"

#include "chain.h"
#include "jit/numbers.h"
#include "offers.h"
#include "spy.h"

enum { SAMPLES = 2, TALL = 8192, THIN = 4 };

static const struct script scripts[] = {
    {"A is the last output", 0, 2, {{Y, X, P}, {X, Y, P}}},
    {"B is the last output", 0, 2, {{Y, P, X}, {X, P, Y}}},
    {"C is the last output", 1, 2, {{Y, X, P}, {Y, Z, P}}},
    {"D is the last A", 0, 4, {{Y, X, P}, {X, Z, P}, {W, X, P}, {X, Y, P}}},
    {"D is the last B", 0, 4, {{Y, P, X}, {X, P, Z}, {W, P, X}, {X, P, Y}}},
    {"the residual is the last output", 0, 3, {{Y, X, P, W}, {Z, X, P, Y}, {W, X, P, Z}}},
};

/* Appends the first variant with each polish value in turn, since some move the wait or the early
 * start; then with or without repacking, and in groups, which each take a second kernel. Unless
 * `thorough`, the only polished knob is the trigger. Returns the new count. */
static int add_changes(const struct problem *problem, const struct target *target, bool thorough,
                       struct variant *variants, int count)
{
    const struct family *family = variants[0].family;
    for (int i = 0; i < family->knob_count; i++) {
        const struct knob *knob = &family->knobs[i];
        if (!thorough && strcmp(knob->name, "trigger") != 0)
            continue;
        for (int j = 0; j < knob->polish_count; j++) {
            variants[count] = variants[0];
            variants[count].knobs[i] = knob->polish[j];
            count += knob->polish[j] != variants[0].knobs[i] &&
                     !variant_objection(&variants[count], problem, target);
        }
    }
    int repack = family_find_knob(family, "repack");
    if (repack >= 0) {
        variants[count] = variants[0];
        variants[count].knobs[repack] = !variants[0].knobs[repack];
        count += !variant_objection(&variants[count], problem, target);
    }
    variants[count] = variants[0];
    return count + variant_set_groups(&variants[count], problem, target, 2);
}

/* Returns the failures. With `sharing`, every variant must share its last wave. */
static int run_script(const struct script *script, const struct call *call,
                      const struct variant *variants, int count, bool sharing)
{
    int failures = 0;
    CUstream stream = gpu_stream();
    struct chain chain;
    chain_open(&chain, script, call);
    struct gemm_operands operands = chain_operands(&chain, 0);
    for (int i = 0; i < count; i++) {
        struct plan plan;
        assert_true(force(context_current(), call, &variants[i], &plan));
        if (sharing)
            assert_true(spy_schedule(&plan, &operands, stream).pieces > 0);
        failures += !chain_is_right(&chain, &plan, false, stream) ||
                    !chain_is_right(&chain, &plan, true, stream);
    }
    chain_close(&chain);
    GPU(StreamDestroy, stream);
    return failures;
}

/* Adds to `failures`, and returns how many variants ran. */
static int run_scripts(const struct family *family, struct call model, bool thorough, int *failures)
{
    const struct target *target = &context_current()->target;
    int runs = 0;
    for (int i = 0; i < COUNT_OF(scripts); i++) {
        if (scripts[i].steps[0].a == P && model.m != model.n)
            continue;
        struct call call = chain_call(&scripts[i], model);
        struct problem problem = problem_of(&call);
        struct variant variants[SAMPLES + VARIANT_KNOBS * KNOB_POLISH_VALUES + 2];
        int count = variants_sample(family, &problem, target, thorough ? SAMPLES : 1, variants);
        if (count == 0)
            continue;
        count = add_changes(&problem, target, thorough, variants, count);
        *failures += run_script(&scripts[i], &call, variants, count, false);
        runs += count;
    }
    return runs;
}

void waits_for_the_call_before_it(void **state)
{
    /* Small enough that the next kernel finds free SMs to start on. */
    static const int64_t size = 384;
    const struct family *family = family_of(state);
    const struct target *target = &forced_require()->target;
    struct call usual = family_adapt(family, call_linear(size, size, size), target);
    /* These two may be repacked by a kernel of their own. */
    struct call unaligned = usual;
    unaligned.a = unaligned.b = unaligned.d = (struct placement){.padding = 2, .offset = 2};
    struct call split_precision = usual;
    split_precision.dtype = DTYPE_TF32X3;

    int failures = 0;
    int runs = run_scripts(family, usual, true, &failures);
    run_scripts(family, unaligned, false, &failures);
    run_scripts(family, split_precision, false, &failures);
    if (usual.m != usual.n) {
        /* The output was the thin operand so far. */
        struct call tall = usual;
        tall.m = TALL;
        tall.n = tall.k = THIN;
        run_scripts(family, tall, false, &failures);
    }
    assert_int_equal(failures, 0);
    if (runs == 0)
        family_was_not_run(family, target);
}

/* Each call reuses the flags and sums of the one before, which may still be running. */
void stream_k_waits_for_the_call_before_it(void **state)
{
    /* Nine steps, and few enough blocks that two kernels fit on the GPU. */
    static const int64_t size = 576;
    static const char *const texts[] = {
        "persistent:pieces=2,lead=0,trigger=0",
        "persistent:pieces=2,lead=0,trigger=1",
        "persistent:pieces=2,lead=0,trigger=2",
        "persistent:pieces=3,lead=1,trigger=0,cluster_m=2,prefetch=8",
        "persistent:pieces=1,lead=2,trigger=1,cluster_n=2,prefetch=8",
        "persistent:pieces=2,lead=1,trigger=0,pingpong=1",
    };
    (void)state;
    const struct target *target = &forced_require()->target;
    struct variant variants[COUNT_OF(texts)];
    for (int i = 0; i < COUNT_OF(texts); i++)
        variants[i] = variant_from(texts[i], target);
    int failures = 0;
    for (int i = 0; i < COUNT_OF(scripts); i++) {
        struct call call = chain_call(&scripts[i], call_linear(size, size, size));
        failures += run_script(&scripts[i], &call, variants, COUNT_OF(variants), true);
    }
    assert_int_equal(failures, 0);
}
