/* A call's types, and its arithmetic. */
#include "host/gemm/reading.h"
#include "host/public.h"

/* What a type may be the type of. An input is one of the epilogue's. */
enum role { AS_INPUT = 1, AS_FACTOR = 2, AS_OUTPUT = 4, AS_ANY = 7 };

static const struct {
    const char *name;
    enum gemm_dtype dtype;
    int roles;
} types[] = {
    [JIT_F32] = {"JIT_F32", GEMM_F32, AS_ANY},
    [JIT_F16] = {"JIT_F16", GEMM_F16, AS_ANY},
    [JIT_BF16] = {"JIT_BF16", GEMM_BF16, AS_ANY},
    [JIT_F64] = {"JIT_F64", GEMM_F64, AS_ANY},
    [JIT_E4M3] = {"JIT_E4M3", GEMM_E4M3, AS_FACTOR},
    [JIT_E5M2] = {"JIT_E5M2", GEMM_E5M2, AS_FACTOR},
    [JIT_I8] = {"JIT_I8", GEMM_I8, AS_FACTOR},
    [JIT_I32] = {"JIT_I32", GEMM_I32, AS_OUTPUT},
    [JIT_INT4] = {"JIT_INT4", GEMM_INT4, AS_FACTOR},
    [JIT_NVFP4] = {"JIT_NVFP4", GEMM_NVFP4, AS_FACTOR},
    [JIT_MXFP4] = {"JIT_MXFP4", GEMM_MXFP4, AS_FACTOR},
};

static status refuse_type(const char *name, jit_dtype given)
{
    if (given == JIT_TF32)
        return FAIL(STATUS_INVALID,
                    "%s is JIT_TF32, which is not a storage type: use JIT_F32, and set math", name);
    if (given < JIT_F32 || given > JIT_MXFP4)
        return FAIL(STATUS_INVALID, "%s is %d, which is not a value of jit_dtype", name,
                    (int)given);
    return FAIL(STATUS_UNSUPPORTED, "%s is %s, which only %s may be", name, types[given].name,
                types[given].roles == AS_FACTOR ? "A and B" : "C and D");
}

static inline status read_storage(const char *name, jit_dtype given, enum role role,
                                  enum gemm_dtype *dtype)
{
    if ((size_t)given >= COUNT_OF(types) || !(types[given].roles & role))
        return refuse_type(name, given);
    *dtype = types[given].dtype;
    return STATUS_OK;
}

static status check_same_type(const char *name, jit_dtype given, const char *other_name,
                              jit_dtype other)
{
    enum gemm_dtype unused = GEMM_F32;
    if (given == other)
        return STATUS_OK;
    TRY(read_storage(name, given, AS_ANY, &unused));
    return FAIL(STATUS_UNSUPPORTED, "%s differs from %s, which is not offered", name, other_name);
}

static status read_math(jit_math math, struct gemm *g)
{
    TRY(public_check_enumerator("math", (int)math, JIT_MATH_FAST_SUMS, "jit_math"));
    g->fast_sums = math == JIT_MATH_FAST_SUMS;
    if (g->fast_sums ? !gemm_is_fp8(g->dtype) : g->dtype != GEMM_F32)
        return FAIL(STATUS_UNSUPPORTED, "math is %d, but only %s inputs have that mode", (int)math,
                    g->fast_sums ? "FP8" : "JIT_F32");
    if (!g->fast_sums)
        g->dtype = math == JIT_MATH_TF32 ? GEMM_TF32 : GEMM_TF32X3;
    return STATUS_OK;
}

status types_read(const jit_gemm_args *args, struct gemm *g)
{
    enum gemm_dtype dtype = GEMM_F32;
    TRY(read_storage("a.dtype", args->a.dtype, AS_FACTOR, &dtype));
    g->dtype = dtype;
    if (args->b.dtype != args->a.dtype) {
        TRY(read_storage("b.dtype", args->b.dtype, AS_FACTOR, &dtype));
        g->dtype_b = 1 + dtype;
        if (args->a.dtype <= JIT_F64 && args->b.dtype <= JIT_F64)
            TRY(check_same_type("b.dtype", args->b.dtype, "a.dtype", args->a.dtype));
    }
    TRY(read_storage("d.dtype", args->d.dtype, AS_OUTPUT, &dtype));
    g->out = 1 + dtype;
    if (g->reads_c)
        TRY(check_same_type("c.dtype", args->c.dtype, "d.dtype", args->d.dtype));
    if (args->math != JIT_MATH_DEFAULT)
        TRY(read_math(args->math, g));
    return gemm_check_mix(g, "d.dtype", dtype);
}

status types_read_input(const char *name, jit_dtype given, enum gemm_dtype *dtype)
{
    return read_storage(name, given, AS_INPUT, dtype);
}
