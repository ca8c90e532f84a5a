/* What jit_gemm_ex does to a sum on its way to D. */
#include "tests.h"

#include <math.h>

#include "expect.h"
#include "support/graph.h"

static struct call with_formula(struct call call)
{
    call.formula = &formulas[FORMULA_POSITION];
    call.s[0] = 0.5;
    call.s[1] = 3;
    return call;
}

static struct call with_bias(struct call call, jit_activation activation)
{
    call.bias = (struct input){JIT_BF16, JIT_PER_COLUMN};
    call.activation = activation;
    call.alpha = 1.0 / 32;
    return call;
}

void usual_layers_are_fused_in_both_layouts(void **state)
{
    (void)state;
    require_untuned();
    const struct call layer = call_linear(520, 776, 264);
    struct call calls[] = {with_bias(layer, JIT_ACTIVATION_GELU),
                           with_bias(layer, JIT_ACTIVATION_SILU), with_formula(layer),
                           with_bias(layer, JIT_ACTIVATION_RELU)};
    calls[0].residual = (struct input){JIT_BF16};
    calls[1].gated = true;
    calls[2].out = JIT_F32;
    calls[2].batch = 3;
    /* With no product, and a beta that would otherwise leave D alone. */
    calls[3].k = 0;
    calls[3].beta = 1;
    int failures = 0;
    for (int i = 0; i < COUNT_OF(calls); i++) {
        failures += !call_is_right(&calls[i], NULL);
        calls[i].column_major = true;
        failures += !call_is_right(&calls[i], NULL);
    }
    assert_int_equal(failures, 0);
}

void the_residual_may_be_d_itself(void **state)
{
    (void)state;
    require_untuned();
    static const int64_t sizes[][3] = {
        {3, 520, 264}, {200, 333, 100}, {2056, 2216, 64}, {2056, 2217, 64}};
    int failures = 0;
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        struct call call =
            with_bias(call_linear(sizes[i][0], sizes[i][1], sizes[i][2]), JIT_ACTIVATION_RELU);
        call.residual = (struct input){JIT_BF16};
        struct product product;
        product_open(&product, &call);
        GPU(MemcpyDtoDAsync, (CUdeviceptr)product.addresses[ROLE_D],
            (CUdeviceptr)product.addresses[ROLE_RESIDUAL],
            (size_t)(call.m * call.n) * sizeof(uint16_t), NULL);
        product.addresses[ROLE_RESIDUAL] = product.addresses[ROLE_D];
        failures += !(product_queue(&product, NULL) && product_is_right(&product, NULL));
        product_close(&product);
    }
    assert_int_equal(failures, 0);
}

void tuning_a_fused_call_updates_d_only_once(void **state)
{
    (void)state;
    gpu_require();
    settings_use_empty_cache("measure");
    struct call call = with_formula(with_bias(call_linear(392, 648, 512), JIT_ACTIVATION_RELU));
    call.beta = 1;
    call.device_alpha = true;
    call.batch = 2;
    struct product product;
    product_open(&product, &call);
    assert_true(product_queue(&product, NULL) && product_is_right(&product, NULL));
    assert_true(product_inputs_are_untouched(&product));
    product_close(&product);
}

/* With each 0, what it multiplies is poison. */
static bool replays_follow_scalars(struct call call, CUstream stream)
{
    static const double scalars[][2] = {{1, 0}, {-2, 0.5}, {0, 3}, {0, 0}, {0.75, 1}};
    call.device_alpha = call.device_beta = true;
    struct product product;
    product_open(&product, &call);
    graph_begin(stream);
    bool right = product_queue(&product, stream);
    CUgraph graph = graph_end(stream);
    CUgraphExec instance = NULL;
    GPU(GraphInstantiateWithFlags, &instance, graph, 0);
    for (int i = 0; i < COUNT_OF(scalars); i++) {
        call.alpha = scalars[i][0];
        call.beta = scalars[i][1];
        product_refill(&product, &call);
        GPU(GraphLaunch, instance, stream);
        right &= product_is_right(&product, stream);
    }
    GPU(GraphExecDestroy, instance);
    GPU(GraphDestroy, graph);
    product_close(&product);
    return right;
}

void device_scalars_are_read_at_each_replay(void **state)
{
    (void)state;
    require_untuned();
    struct call calls[] = {call_linear(1000, 1032, 264), call_linear(64, 64, 16384),
                           call_linear(200, 136, 72)};
    calls[2].dtype = JIT_F64;
    CUstream stream = gpu_stream();
    int failures = 0;
    for (int i = 0; i < COUNT_OF(calls); i++)
        failures += !replays_follow_scalars(calls[i], stream);
    GPU(StreamDestroy, stream);
    assert_int_equal(failures, 0);
}

void mistake_in_the_text_is_blamed_on_its_line(void **state)
{
    static const struct {
        const char *text, *place;
        jit_tune tune;
    } mistakes[] = {
        {"acc * nothing", "epilogue(1)", JIT_TUNE_ESTIMATE},
        {"acc + / 2", "epilogue(1)", JIT_TUNE_MEASURE},
        {"acc + in1", "epilogue(1)", JIT_TUNE_ESTIMATE},
        {"acc +\nnothing", "epilogue(2)", JIT_TUNE_ESTIMATE},
    };
    (void)state;
    require_untuned();
    const struct call call = with_formula(call_linear(192, 320, 256));
    struct product product;
    product_open(&product, &call);
    for (int i = 0; i < COUNT_OF(mistakes); i++) {
        jit_gemm_args args = args_of(&product);
        args.epilogue = mistakes[i].text;
        args.tune = mistakes[i].tune;
        jit_status status = jit_gemm_ex(&args, NULL);
        if (status != JIT_ERROR_COMPILE || !strstr(jit_last_error(), mistakes[i].place))
            fail_msg("\"%s\" gave status %d: %s", args.epilogue, (int)status, jit_last_error());
    }
    GPU(StreamSynchronize, NULL);
    assert_true(matrix_is_untouched(&product.d));
    assert_true(product_queue(&product, NULL) && product_is_right(&product, NULL));
    product_close(&product);
}

/* The product is 0, so that the activation sees the bias. */
static bool activates_extremes(jit_dtype dtype, jit_activation activation)
{
    jit_dtype real = element_accumulator(dtype);
    double huge = real == JIT_F64 ? 1e308 : 3e38;
    double inputs[] = {0,     1e-30, -1e-30, 0.5,  -0.5,  2.75,     -2.75,     6,
                       -6,    15,    -15,    90,   -90,   800,      -800,      1e13,
                       -1e13, 1e20,  -1e20,  huge, -huge, INFINITY, -INFINITY, NAN};
    enum { COUNT = COUNT_OF(inputs) };
    double expected[COUNT];
    double tolerance[COUNT] = {0};
    for (int i = 0; i < COUNT; i++) {
        expected[i] = inputs[i] < 0 ? 0 : inputs[i];
        if (isfinite(inputs[i])) {
            struct bounded result = bounded_activate(activation, bounded_of(dtype, inputs[i]));
            expected[i] = result.value;
            tolerance[i] = result.error;
        }
    }
    struct call call = call_linear(72, 136, 64);
    call.dtype = dtype;
    call.out = real;
    call.bias = (struct input){real, JIT_PER_COLUMN};
    call.activation = activation;
    struct product product;
    product_open(&product, &call);
    matrix_fill(&product.a, MOTIF_OF(0));
    matrix_fill(&product.matrices[ROLE_BIAS], &(struct motif){1, 1, COUNT, inputs});
    assert_true(product_queue(&product, NULL));
    GPU(StreamSynchronize, NULL);
    bool right = matrix_holds(&product.d, &(struct motif){1, 1, COUNT, expected},
                              &(struct motif){1, 1, COUNT, tolerance});
    product_close(&product);
    return right;
}

void activations_are_right_at_the_extremes(void **state)
{
    (void)state;
    require_untuned();
    int failures = 0;
    for (jit_activation kind = JIT_ACTIVATION_RELU; kind <= JIT_ACTIVATION_SILU; kind++)
        failures += !activates_extremes(JIT_BF16, kind) + !activates_extremes(JIT_F64, kind);
    assert_int_equal(failures, 0);
}
