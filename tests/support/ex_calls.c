#include "tests/support/ex_calls.h"

#include "tests/support/device.h"

static jit_dtype random_type(struct random *random, bool is_f64)
{
    static const jit_dtype types[] = {JIT_F32, JIT_F16, JIT_BF16};
    return is_f64 ? JIT_F64 : RANDOM_CHOICE(random, types);
}

static int64_t random_padding(struct random *random, int64_t length)
{
    return random_one_in(random, 2) ? round_up(length, 64) : length + random_between(random, 0, 9);
}

/* Each lies at an address of its own. */
static jit_input random_matrix(struct random *random, struct extent extent, bool by_rows,
                               jit_dtype dtype)
{
    static uintptr_t address;
    int bytes = dtype == JIT_F64                       ? 8
                : dtype == JIT_F32 || dtype == JIT_I32 ? 4
                : dtype <= JIT_BF16                    ? 2
                                                       : 1;
    address += 1 << 20;
    int64_t offset = random_one_in(random, 2) ? 0 : bytes * random_between(random, 0, 9);
    int64_t ld = random_padding(random, by_rows ? extent.columns : extent.rows);
    int64_t stride = random_padding(random, ld * (by_rows ? extent.rows : extent.columns));
    return (jit_input){(void *)(address + offset), ld, stride, dtype};
}

static jit_input random_input(struct random *random, const jit_gemm_args *args,
                              struct extent extent)
{
    if (random_one_in(random, 2))
        return (jit_input){0};
    jit_input input = random_matrix(random, extent, args->layout == JIT_ROW_MAJOR,
                                    random_type(random, args->a.dtype == JIT_F64));
    input.per = (jit_per)random_between(random, JIT_PER_ELEMENT, JIT_PER_MATRIX);
    return input;
}

static void add_output(struct random *random, jit_gemm_args *args)
{
    bool by_rows = args->layout == JIT_ROW_MAJOR;
    struct extent full = {args->m, args->n};
    struct extent out = full;
    if (args->gated)
        *(by_rows ? &out.columns : &out.rows) /= 2;
    jit_input d =
        random_matrix(random, out, by_rows, random_type(random, args->a.dtype == JIT_F64));
    args->d = (jit_output){(void *)d.data, d.ld, d.stride, d.dtype};
    args->c =
        args->gated || random_one_in(random, 2) ? random_matrix(random, full, by_rows, d.dtype) : d;
    args->bias = random_input(random, args, full);
    args->residual = random_input(random, args, out);
    if (random_one_in(random, 2))
        return;
    args->epilogue = "row == col ? fmax(acc, s0) : acc";
    for (int i = 0; i < JIT_EXTRAS; i++)
        args->in[i] = random_input(random, args, out);
}

jit_gemm_args random_ex_call(struct random *random)
{
    jit_gemm_args args;
    jit_gemm_args_init(&args, sizeof args);
    args.gated = random_one_in(random, 3);
    args.m = random_between(random, 1, 200) << args.gated;
    args.n = random_between(random, 1, 200) << args.gated;
    args.k = random_one_in(random, 20) ? 0 : random_between(random, 1, 200);
    args.batch = random_one_in(random, 2) ? 1 : random_between(random, 2, 40);
    args.layout = random_one_in(random, 2) ? JIT_ROW_MAJOR : JIT_COL_MAJOR;
    args.trans_a = random_one_in(random, 2) ? JIT_TRANS : JIT_NO_TRANS;
    args.trans_b = random_one_in(random, 2) ? JIT_TRANS : JIT_NO_TRANS;
    args.beta = random_one_in(random, 2) ? 0 : 0.5;
    args.device_alpha = random_one_in(random, 4) ? (void *)8 : NULL;
    args.device_beta = random_one_in(random, 4) ? (void *)16 : NULL;
    args.activation = (jit_activation)random_between(random, 0, JIT_ACTIVATION_SILU);
    args.max_sms = random_one_in(random, 4) ? (int)random_between(random, 1, 200) : 0;

    jit_dtype dtype = random_type(random, random_one_in(random, 5));
    bool by_rows = args.layout == JIT_ROW_MAJOR;
    if (dtype == JIT_F32)
        args.math = (jit_math)random_between(random, 0, JIT_MATH_TF32X3);
    args.a = random_matrix(random, (struct extent){args.m, args.k},
                           by_rows == (args.trans_a == JIT_NO_TRANS), dtype);
    args.b = random_matrix(random, (struct extent){args.k, args.n},
                           by_rows == (args.trans_b == JIT_NO_TRANS), dtype);
    args.a.stride *= !random_one_in(random, 3);
    args.b.stride *= !random_one_in(random, 3);
    add_output(random, &args);
    return args;
}

static jit_input random_scale(struct random *random, int64_t lines, int64_t k, jit_per per)
{
    if (per == JIT_PER_ELEMENT)
        return (jit_input){0};
    jit_input scale =
        random_matrix(random, (struct extent){lines, ceil_div(k, SCALE_BLOCK)}, true, JIT_F32);
    scale.per = per;
    return scale;
}

static void add_scales(struct random *random, jit_gemm_args *args, bool grouped)
{
    static const jit_per of_a[] = {JIT_PER_ELEMENT, JIT_PER_MATRIX, JIT_PER_ROW};
    static const jit_per of_b[] = {JIT_PER_ELEMENT, JIT_PER_MATRIX, JIT_PER_COLUMN};
    jit_per a = RANDOM_CHOICE(random, of_a);
    jit_per b = RANDOM_CHOICE(random, of_b);
    bool is_fp8 = args->a.dtype == JIT_E4M3 || args->a.dtype == JIT_E5M2;
    if (is_fp8 && random_one_in(random, 3)) {
        a = grouped || random_one_in(random, 2) ? JIT_PER_1X128 : JIT_PER_128X128;
        b = a == JIT_PER_1X128 ? JIT_PER_128X128 : JIT_PER_1X128;
    } else if (is_fp8 && random_one_in(random, 2)) {
        args->math = JIT_MATH_FAST_SUMS;
    }
    args->scale_a = random_scale(random, args->m, args->k, a);
    args->scale_b = random_scale(random, args->n, args->k, b);
}

static void pack_b(struct random *random, jit_gemm_args *args)
{
    static const int64_t groups[] = {0, 32, 64, 128, 256};
    args->b.data = (void *)((uintptr_t)args->b.data & ~(uintptr_t)127);
    args->b.stride = random_one_in(random, 4) ? 0 : 1 << 18;
    args->pack_format = JIT_PACK_FORMAT;
    args->pack_group = args->b.dtype == JIT_INT4 ? RANDOM_CHOICE(random, groups) : 0;
}

static void keep_sums_whole(struct random *random, jit_gemm_args *args)
{
    const jit_gemm_args was = *args;
    jit_gemm_args_init(args, sizeof *args);
    memcpy(args, &was, offsetof(jit_gemm_args, c));
    args->c = random_matrix(random, (struct extent){was.m, was.n}, true, JIT_I32);
    args->d = (jit_output){(void *)args->c.data, args->c.ld, args->c.stride, JIT_I32};
    args->beta = was.k > 0 && was.beta != 0;
}

jit_gemm_args random_quantised_call(struct random *random, bool grouped)
{
    static const jit_dtype pairs[][2] = {
        {JIT_E4M3, JIT_E4M3}, {JIT_E4M3, JIT_E5M2}, {JIT_E5M2, JIT_E4M3}, {JIT_E5M2, JIT_E5M2},
        {JIT_I8, JIT_I8},     {JIT_I8, JIT_I8},     {JIT_F16, JIT_INT4},  {JIT_BF16, JIT_INT4},
        {JIT_F16, JIT_NVFP4}, {JIT_BF16, JIT_MXFP4}};
    bool quantised = !grouped || random_one_in(random, 2);
    jit_gemm_args args;
    do
        args = random_ex_call(random);
    while (args.layout != JIT_ROW_MAJOR || args.trans_a != JIT_NO_TRANS ||
           (quantised && args.a.dtype == JIT_F64));
    if (!quantised)
        return args;
    const jit_dtype *pair = RANDOM_CHOICE(random, pairs);
    args.trans_b = JIT_TRANS;
    args.math = JIT_MATH_DEFAULT;
    args.a = random_matrix(random, (struct extent){args.m, args.k}, true, pair[0]);
    args.b = random_matrix(random, (struct extent){args.n, args.k}, true, pair[1]);
    args.a.stride *= !random_one_in(random, 3);
    if (pair[1] >= JIT_INT4)
        pack_b(random, &args);
    if (pair[0] == JIT_I8 && random_one_in(random, 2))
        keep_sums_whole(random, &args);
    else
        add_scales(random, &args, grouped);
    return args;
}

struct problem problem_of_ex_call(const jit_gemm_args *args, struct gemm_operands *operands)
{
    struct problem problem;
    struct gemm_operands unused;
    bool needed = false;
    assert_ok(gemm_canonical_ex(args, &problem, operands ? operands : &unused, &needed));
    assert_true(needed);
    return problem;
}

struct problem problem_of_grouped_call(const jit_gemm_args *args, const int32_t *rows,
                                       struct gemm_operands *operands)
{
    struct problem problem;
    struct gemm_operands unused;
    bool needed = false;
    assert_ok(gemm_canonical_grouped(args, rows, &problem, operands ? operands : &unused, &needed));
    assert_true(needed);
    return problem;
}

void assert_ex_gives(jit_gemm_args args, jit_status expected, const char *opening)
{
    size_t bytes = 1;
    long before = fake_calls(NULL);
    assert_int_equal(jit_gemm_ex_workspace(&args, NULL, &bytes), expected);
    assert_int_equal(bytes, 0);
    assert_int_equal(jit_gemm_ex(&args, NULL), expected);
    assert_int_equal(fake_calls(NULL), before);
    assert_that(strncmp(jit_last_error(), opening, strlen(opening)) == 0,
                "\"%s\" does not open with \"%s\"", jit_last_error(), opening);
}

static void turn(jit_input *input)
{
    if (input->per == JIT_PER_ROW || input->per == JIT_PER_COLUMN)
        input->per = input->per == JIT_PER_ROW ? JIT_PER_COLUMN : JIT_PER_ROW;
}

void assert_turns_alike(const jit_gemm_args *call)
{
    jit_gemm_args turned = *call;
    turned.layout = call->layout == JIT_ROW_MAJOR ? JIT_COL_MAJOR : JIT_ROW_MAJOR;
    turned.m = call->n;
    turned.n = call->m;
    turned.a = call->b;
    turned.b = call->a;
    turned.trans_a = call->trans_b;
    turned.trans_b = call->trans_a;
    turned.scale_a = call->scale_b;
    turned.scale_b = call->scale_a;
    turn(&turned.scale_a);
    turn(&turned.scale_b);
    turn(&turned.bias);
    turn(&turned.residual);
    for (int extra = 0; extra < JIT_EXTRAS; extra++)
        turn(&turned.in[extra]);

    struct gemm_operands operands[2];
    struct problem problem = problem_of_ex_call(call, &operands[0]);
    struct problem other = problem_of_ex_call(&turned, &operands[1]);
    struct gemm g = gemm_of(&problem);
    assert_int_equal(g.transposed, call->epilogue && call->layout == JIT_COL_MAJOR);
    g.transposed ^= call->epilogue != NULL;
    problem = gemm_problem(&g);
    assert_true(problem_equal(&problem, &other));
    assert_memory_equal(&operands[0], &operands[1],
                        offsetof(struct gemm_operands, skips_own_epilogue));
}
