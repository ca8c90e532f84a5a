/* Calls queued back to back, each depending on the one before. A kernel that starts early must wait
 * before it reads or writes any operand. One factor is always a permutation, so that the numbers
 * stay small and exact and the host can follow cheaply. */
#include "tests.h"

#include <stdlib.h>

#include "jit/numbers.h"
#include "spy.h"
#include "support/graph.h"
#include "support/kernels.h"
#include "support/settings.h"
#include "tests/support/random.h"

enum buffer { P, X, Y, Z, W, BUFFERS };
enum { STEPS = 12, MOST_CYCLE = 4, SAMPLES = 4, QUEUEING_MS = 1 };

/* c = a * transposed b + beta * c, where a or b is P. */
struct step {
    enum buffer c, a, b;
};

struct script {
    const char *name;
    double beta;
    int cycle;
    struct step steps[MOST_CYCLE];
};

static const struct script scripts[] = {
    {"A is the last output", 0, 2, {{Y, X, P}, {X, Y, P}}},
    {"B is the last output", 0, 2, {{Y, P, X}, {X, P, Y}}},
    {"C is the last output", 1, 2, {{Y, X, P}, {Y, P, Z}}},
    {"C is the last input", 0, 4, {{Y, X, P}, {X, Z, P}, {W, P, X}, {X, P, Z}}},
};

struct chain {
    const struct script *script;
    int64_t size;
    struct matrix buffers[BUFFERS];
    struct motif values[BUFFERS]; /* at the end */
};

/* A permutation, for sizes that are not multiples of 5. */
static int64_t permuted(int64_t index, int64_t size)
{
    return (5 * index + 77) % size;
}

static void follow_step(struct chain *chain, const struct step *step)
{
    int64_t size = chain->size;
    for (int64_t j = 0; j < size; j++) {
        int64_t source = permuted(j, size);
        for (int64_t i = 0; i < size; i++) {
            bool on_the_right = step->b == P;
            double *c =
                motif_at(&chain->values[step->c], on_the_right ? i : j, on_the_right ? j : i);
            *c = *motif_at(&chain->values[on_the_right ? step->a : step->b], i, source) +
                 chain->script->beta * *c;
        }
    }
}

static void chain_open(struct chain *chain, const struct script *script, int64_t size)
{
    *chain = (struct chain){.script = script, .size = size};
    struct random random = {settings_seed()};
    struct matrix_shape shape = {.dtype = JIT_BF16, .rows = size, .columns = size};
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        struct motif *values = &chain->values[buffer];
        *values = motif_make(size, size);
        for (int64_t i = 0; i < size; i++)
            for (int64_t j = 0; j < size; j++)
                *motif_at(values, i, j) =
                    (double)(buffer == P ? j == permuted(i, size) : random_between(&random, -7, 7));
        matrix_open(&chain->buffers[buffer], &shape, values);
    }
    for (int i = 0; i < STEPS; i++)
        follow_step(chain, &script->steps[i % script->cycle]);
}

static void chain_close(struct chain *chain)
{
    for (int buffer = 0; buffer < BUFFERS; buffer++) {
        matrix_close(&chain->buffers[buffer]);
        free(chain->values[buffer].values);
    }
}

static struct gemm_operands step_operands(const struct chain *chain, int index)
{
    const struct step *step = &chain->script->steps[index % chain->script->cycle];
    return (struct gemm_operands){
        .a = matrix_at(&chain->buffers[step->a], 0, 0),
        .b = matrix_at(&chain->buffers[step->b], 0, 0),
        .c = matrix_at(&chain->buffers[step->c], 0, 0),
        .lda = chain->size,
        .ldb = chain->size,
        .ldc = chain->size,
        .alpha = 1,
        .beta = chain->script->beta,
    };
}

static void chain_queue(const struct chain *chain, const struct plan *plan, CUstream stream)
{
    for (int i = 0; i < STEPS; i++) {
        struct gemm_operands operands = step_operands(chain, i);
        assert_ok(plan_launch(plan, &operands, stream));
    }
}

static bool chain_is_right(struct chain *chain, const struct plan *plan, bool captured,
                           CUstream stream)
{
    gpu_watch("a chain in a %s where %s\n    problem %s\n    variant %s",
              captured ? "graph" : "stream", chain->script->name,
              problem_format(&plan->problem).text, variant_format(&plan->variant).text);
    for (int buffer = 0; buffer < BUFFERS; buffer++)
        matrix_reset(&chain->buffers[buffer]);
    if (captured) {
        graph_begin(stream);
        chain_queue(chain, plan, stream);
        graph_run_once(graph_end(stream), stream);
    } else {
        /* Otherwise a short kernel would be over before the host had queued the next. */
        kernels_hold(stream, 1, QUEUEING_MS);
        chain_queue(chain, plan, stream);
        GPU(StreamSynchronize, stream);
    }

    bool right = true;
    for (int i = 0; i < chain->script->cycle && right; i++) {
        enum buffer output = chain->script->steps[i].c;
        right = matrix_holds(&chain->buffers[output], &chain->values[output], NULL);
    }
    return right;
}

/* Appends the first variant with each polish value in turn, since some move the wait or the early
 * start; and with its sum split over groups, which takes a second kernel. Returns the new count. */
static int add_changes(const struct problem *problem, const struct target *target,
                       struct variant *variants, int count)
{
    const struct family *family = variants[0].family;
    for (int i = 0; i < family->knob_count; i++) {
        struct knob knob = family->knobs[i];
        if (strcmp(knob.name, "groups") == 0)
            knob = (struct knob){.polish_count = 1, .polish = {2}};
        for (int j = 0; j < knob.polish_count; j++) {
            variants[count] = variants[0];
            variants[count].knobs[i] = knob.polish[j];
            count += knob.polish[j] != variants[0].knobs[i] &&
                     !variant_objection(&variants[count], problem, target);
        }
    }
    return count;
}

static struct call call_of(const struct script *script, int64_t size)
{
    struct call call = call_linear(size, size, size);
    call.beta = script->beta;
    return call;
}

/* Returns the failures. With `through_workspace`, every variant must use one. */
static int run_script(const struct script *script, int64_t size, const struct variant *variants,
                      int count, bool through_workspace)
{
    struct call call = call_of(script, size);
    int failures = 0;
    CUstream stream = gpu_stream();
    struct chain chain;
    chain_open(&chain, script, size);
    struct gemm_operands operands = step_operands(&chain, 0);
    for (int i = 0; i < count; i++) {
        struct plan plan;
        assert_true(force(context_current(), &call, &variants[i], &plan));
        if (through_workspace)
            assert_non_null(spy_workspace(&plan, &operands, stream));
        failures += !chain_is_right(&chain, &plan, false, stream) ||
                    !chain_is_right(&chain, &plan, true, stream);
    }
    chain_close(&chain);
    GPU(StreamDestroy, stream);
    return failures;
}

void waits_for_the_call_before_it(void **state)
{
    /* Small enough that the next kernel finds free SMs to start on. */
    static const int64_t size = 384;
    const struct family *family = *state;
    const struct target *target = &forced_require()->target;
    int failures = 0;
    int runs = 0;
    for (int i = 0; i < COUNT_OF(scripts); i++) {
        struct call call = call_of(&scripts[i], size);
        struct problem problem = problem_of(&call);
        struct variant variants[SAMPLES + VARIANT_KNOBS * KNOB_POLISH_VALUES];
        int count = variants_sample(family, &problem, target, SAMPLES, variants);
        if (count > 0)
            count = add_changes(&problem, target, variants, count);
        failures += run_script(&scripts[i], size, variants, count, false);
        runs += count;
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
    for (int i = 0; i < COUNT_OF(scripts); i++)
        failures += run_script(&scripts[i], size, variants, COUNT_OF(variants), true);
    assert_int_equal(failures, 0);
}
