#include "tests/support/ex_calls.h"

#include "tests/support/check.h"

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
    int bytes = dtype == JIT_F64 ? 8 : dtype == JIT_F32 ? 4 : 2;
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

struct problem problem_of_ex_call(const jit_gemm_args *args, struct gemm_operands *operands)
{
    struct problem problem;
    struct gemm_operands unused;
    bool needed = false;
    assert_ok(gemm_canonical_ex(args, &problem, operands ? operands : &unused, &needed));
    assert_true(needed);
    return problem;
}
