#include "chain.h"

#include <stdlib.h>

#include "support/graph.h"
#include "support/kernels.h"
#include "support/settings.h"
#include "tests/support/random.h"

enum { STEPS = 12, LARGEST_VALUE = 7, QUEUEING_MS = 1 };

struct call chain_call(const struct script *script, struct call model)
{
    model.beta = script->beta;
    if (script->steps[0].residual != P) {
        model.residual = (struct input){call_out(&model), JIT_PER_ELEMENT, model.d};
        model.device_alpha = call_out(&model) == element_accumulator(model.dtype);
    }
    return model;
}

/* A permutation, for sizes that are not multiples of 5. */
static int64_t permuted(int64_t index, int64_t size)
{
    return (5 * index + 77) % size;
}

static void follow_step(struct chain *chain, const struct step *step)
{
    const struct motif *values = chain->values;
    double alpha = chain->call.device_alpha ? values[step->residual].values[0] : 1;
    for (int64_t i = 0; i < chain->call.m; i++) {
        for (int64_t j = 0; j < chain->call.n; j++) {
            double moved = step->b == P
                               ? *motif_at(&values[step->a], i, permuted(j, chain->call.k))
                               : *motif_at(&values[step->b], j, permuted(i, chain->call.k));
            double *d = motif_at(&values[step->d], i, j);
            *d = alpha * moved + chain->script->beta * *d;
            if (step->residual != P)
                *d += *motif_at(&values[step->residual], i, j);
        }
    }
}

static struct motif draw_buffer(enum buffer buffer, int64_t rows, int64_t size,
                                struct random *random)
{
    struct motif values = motif_make(rows, size);
    for (int64_t i = 0; i < rows; i++)
        for (int64_t j = 0; j < size; j++)
            *motif_at(&values, i, j) =
                (double)(buffer == P ? j == permuted(i, size)
                                     : random_between(random, -LARGEST_VALUE, LARGEST_VALUE));
    /* With these, a device's alpha is 1 and -1 in turn. */
    if (buffer == X)
        *motif_at(&values, 0, permuted(0, size)) = -2;
    else if (buffer != P)
        *motif_at(&values, 0, 0) = 1;
    return values;
}

void chain_open(struct chain *chain, const struct script *script, const struct call *call)
{
    *chain = (struct chain){.script = script, .call = *call};
    struct random random = {settings_seed()};
    for (enum buffer buffer = 0; buffer < BUFFERS; buffer++) {
        struct matrix_shape shape = call_shape(call, ROLE_D);
        shape.rows = buffer == P ? call->n : call->m;
        chain->values[buffer] = draw_buffer(buffer, shape.rows, call->n, &random);
        matrix_open(&chain->buffers[buffer], &shape, &chain->values[buffer]);
    }
    for (int i = 0; i < STEPS; i++)
        follow_step(chain, &script->steps[i % script->cycle]);
}

void chain_close(struct chain *chain)
{
    for (enum buffer buffer = 0; buffer < BUFFERS; buffer++) {
        matrix_close(&chain->buffers[buffer]);
        free(chain->values[buffer].values);
    }
}

struct gemm_operands chain_operands(const struct chain *chain, int step)
{
    const struct step *buffers = &chain->script->steps[step % chain->script->cycle];
    void *addresses[ROLES] = {
        [ROLE_A] = matrix_at(&chain->buffers[buffers->a], 0, 0),
        [ROLE_B] = matrix_at(&chain->buffers[buffers->b], 0, 0),
        [ROLE_D] = matrix_at(&chain->buffers[buffers->d], 0, 0),
        [ROLE_ALPHA] = matrix_at(&chain->buffers[buffers->residual], 0, 0),
        [ROLE_RESIDUAL] = matrix_at(&chain->buffers[buffers->residual], 0, 0),
    };
    return operands_at(&chain->call, addresses);
}

static void chain_queue(const struct chain *chain, const struct plan *plan, CUstream stream)
{
    for (int i = 0; i < STEPS; i++) {
        struct gemm_operands operands = chain_operands(chain, i);
        assert_ok(plan_launch(plan, &operands, stream));
    }
}

bool chain_is_right(struct chain *chain, const struct plan *plan, bool captured, CUstream stream)
{
    gpu_watch("a chain in a %s where %s\n    problem %s\n    variant %s",
              captured ? "graph" : "stream", chain->script->name,
              problem_format(&plan->problem).text, variant_format(&plan->variant).text);
    for (enum buffer buffer = X; buffer < BUFFERS; buffer++)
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
        enum buffer output = chain->script->steps[i].d;
        right = matrix_holds(&chain->buffers[output], &chain->values[output], NULL);
    }
    return right;
}
