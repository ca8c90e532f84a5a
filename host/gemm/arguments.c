/* From a call's arguments to a canonical problem and its operands. jit_gemm's are a special case of
 * jit_gemm_ex's, under other names. */
#include <assert.h>
#include <inttypes.h>

#include "autotune/texts.h"
#include "host/gemm/reading.h"
#include "host/public.h"

static_assert((int)JIT_EXTRAS == EPILOGUE_INPUTS - INPUT_EXTRA &&
                  (int)JIT_EXTRAS == EPILOGUE_SCALARS,
              "the kernels take as many extras as a call has");
static_assert((int)JIT_ACTIVATION_RELU == ACTIVATION_RELU &&
                  (int)JIT_ACTIVATION_GELU == ACTIVATION_GELU &&
                  (int)JIT_ACTIVATION_GELU_TANH == ACTIVATION_GELU_TANH &&
                  (int)JIT_ACTIVATION_SILU == ACTIVATION_SILU,
              "the kernels number activations as a call does");

static const struct call_names blas_names = {
    {"A", "a", "lda"}, {"B", "b", "ldb"}, {"C", "c", "ldc"}, {"C", "c", "ldc"}};
static const struct call_names ex_names = {
    {"A", MEMBERS_OF("a")}, {"B", MEMBERS_OF("b")}, {"C", MEMBERS_OF("c")}, {"D", MEMBERS_OF("d")}};
static const struct matrix_names input_names[EPILOGUE_INPUTS] = {
    {"bias", MEMBERS_OF("bias")},   {"residual", MEMBERS_OF("residual")},
    {"in[0]", MEMBERS_OF("in[0]")}, {"in[1]", MEMBERS_OF("in[1]")},
    {"in[2]", MEMBERS_OF("in[2]")}, {"in[3]", MEMBERS_OF("in[3]")},
};

/* Stands for the members that a caller does not have. */
static const jit_gemm_args unset;

static const jit_input *input_at(const jit_gemm_args *args, int index)
{
    if (index >= INPUT_EXTRA)
        return &args->in[index - INPUT_EXTRA];
    return index == INPUT_BIAS ? &args->bias : &args->residual;
}

static status check_transpose(const char *name, jit_transpose value)
{
    if (value == JIT_NO_TRANS || value == JIT_TRANS || value == JIT_CONJ_TRANS)
        return STATUS_OK;
    return FAIL(STATUS_INVALID, "%s is %d, but must be JIT_NO_TRANS, JIT_TRANS or JIT_CONJ_TRANS",
                name, (int)value);
}

static status read_shape(const jit_gemm_args *args, struct gemm *g)
{
    if (args->layout != JIT_ROW_MAJOR && args->layout != JIT_COL_MAJOR)
        return FAIL(STATUS_INVALID, "layout is %d, but must be JIT_ROW_MAJOR or JIT_COL_MAJOR",
                    (int)args->layout);
    TRY(check_transpose("trans_a", args->trans_a));
    TRY(check_transpose("trans_b", args->trans_b));
    TRY(public_check_count("m", args->m));
    TRY(public_check_count("n", args->n));
    TRY(public_check_count("k", args->k));
    TRY(public_check_count("batch", args->batch));
    TRY(public_check_count("max_sms", args->max_sms));
    TRY(public_check_enumerator("activation", (int)args->activation, JIT_ACTIVATION_SILU,
                                "jit_activation"));
    g->m = args->m;
    g->n = args->n;
    g->k = args->k;
    g->trans = (args->trans_a != JIT_NO_TRANS ? GEMM_TRANS_A : 0) |
               (args->trans_b != JIT_NO_TRANS ? GEMM_TRANS_B : 0);
    g->reads_c = args->device_beta || args->beta != 0;
    g->column_major = args->layout == JIT_COL_MAJOR;
    g->batch = args->batch;
    g->broadcast =
        (args->a.stride ? 0 : GEMM_BROADCAST_A) | (args->b.stride ? 0 : GEMM_BROADCAST_B);
    g->device_scalars = args->device_alpha || args->device_beta;
    g->sms = args->max_sms;
    g->activation = args->activation;
    g->gated = args->gated != 0;
    return gemm_check_pairs(g);
}

/* Which of them a type may be. */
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

static status read_types(const jit_gemm_args *args, struct gemm *g)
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

/* Whether nothing about the call is quantised or grouped, so that it is spared those checks. */
static bool is_plain(const struct reading *reading)
{
    const jit_gemm_args *args = reading->args;
    const jit_gemm_args *added = reading->added;
    return args->a.dtype <= JIT_F64 && args->b.dtype <= JIT_F64 && args->d.dtype <= JIT_F64 &&
           !added->scale_a.data && !added->scale_b.data && !added->pack_format &&
           !added->pack_group && !reading->g.grouped;
}

static status check_device_scalar(const char *name, const void *scalar, const struct gemm *g)
{
    int bytes = g->dtype == GEMM_F64 ? sizeof(double) : sizeof(float);
    if (((uintptr_t)scalar & (uintptr_t)(bytes - 1)) == 0)
        return STATUS_OK;
    return FAIL(STATUS_INVALID, "%s is %p, which is not aligned to its %d bytes", name, scalar,
                bytes);
}

static status read_input_kind(const jit_gemm_args *args, int index, struct gemm *g)
{
    static const int pers[] = {[JIT_PER_ELEMENT] = PER_ELEMENT,
                               [JIT_PER_ROW] = PER_ROW,
                               [JIT_PER_COLUMN] = PER_COLUMN,
                               [JIT_PER_MATRIX] = PER_MATRIX};
    const jit_input *input = input_at(args, index);
    const struct matrix_names *names = &input_names[index];
    enum gemm_dtype dtype = GEMM_F32;
    if (index >= INPUT_EXTRA && !g->epilogue)
        return FAIL(STATUS_INVALID, "%s is given, but there is no epilogue to read it",
                    names->data);
    if (input->per == JIT_PER_1X128 || input->per == JIT_PER_128X128)
        return FAIL(STATUS_INVALID, "%s is %d, but only scales are by blocks", names->per,
                    (int)input->per);
    TRY(public_check_enumerator(names->per, (int)input->per, JIT_PER_MATRIX, "jit_per"));
    TRY(read_storage(names->dtype, input->dtype, AS_INPUT, &dtype));
    TRY(gemm_check_mix(g, names->dtype, dtype));
    gemm_set_input(g, index, (struct gemm_input){pers[input->per], dtype});
    return STATUS_OK;
}

static status read_epilogue(const jit_gemm_args *args, struct gemm *g)
{
    TRY(check_device_scalar("device_alpha", args->device_alpha, g));
    TRY(check_device_scalar("device_beta", args->device_beta, g));
    if (args->epilogue)
        TRY(texts_intern("epilogue", args->epilogue, &g->epilogue));
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        if (input_at(args, i)->data)
            TRY(read_input_kind(args, i, g));
    return STATUS_OK;
}

/* Whether each of its elements is the one of D in the same place. */
static bool lies_as_d(const jit_gemm_args *args, const jit_input *input)
{
    bool one_line = (args->layout == JIT_ROW_MAJOR ? args->m : args->n) == 1;
    return input->data == args->d.data && (one_line || input->ld == args->d.ld) &&
           (args->batch == 1 || input->stride == args->d.stride);
}

static bool c_is_d(const jit_gemm_args *args)
{
    return !args->gated && lies_as_d(args, &args->c);
}

static void find_work(struct reading *reading)
{
    const jit_gemm_args *args = reading->args;
    const struct gemm *g = &reading->g;
    reading->has_product = g->k > 0 && (args->device_alpha || args->alpha != 0);
    bool keeps_d = !reading->has_product && !args->device_beta && args->beta == 1 && c_is_d(args) &&
                   !g->activation && !g->epilogue && !args->bias.data && !args->residual.data;
    reading->needed = g->m > 0 && g->n > 0 && g->batch > 0 && !keeps_d;
}

static struct matrix_argument describe(const struct reading *reading,
                                       const struct matrix_names *names, struct gemm_matrix place,
                                       struct extent extent, int64_t dtype)
{
    const struct gemm *g = &reading->g;
    return (struct matrix_argument){
        names, place, extent, gemm_element_bytes(dtype), g->column_major, g->batch, reading->needed,
    };
}

static status check_factor(const struct reading *reading, const struct matrix_names *names,
                           const jit_input *input, struct extent extent, int64_t dtype, bool used,
                           int64_t *alignment)
{
    if (input->per != JIT_PER_ELEMENT)
        return FAIL(STATUS_INVALID, "%s is %d, but %s must be a matrix: JIT_PER_ELEMENT",
                    names->per, (int)input->per, names->matrix);
    if (gemm_is_4_bit(dtype)) {
        *alignment = gemm_alignment(0); /* quantised_place checks it */
        return STATUS_OK;
    }
    struct gemm_matrix place = {input->data, input->ld, input->stride};
    struct matrix_argument matrix = describe(reading, names, place, extent, dtype);
    matrix.used &= used;
    return matrix_check(&matrix, alignment);
}

static struct extent extent_of_d(const struct gemm *g)
{
    int halves = g->gated ? 2 : 1;
    return g->column_major ? (struct extent){g->m / halves, g->n}
                           : (struct extent){g->m, g->n / halves};
}

static status check_matrices(struct reading *reading)
{
    const jit_gemm_args *args = reading->args;
    const struct call_names *names = reading->names;
    struct gemm *g = &reading->g;
    TRY(check_factor(reading, &names->a, &args->a, gemm_extent_a(g), g->dtype, reading->has_product,
                     &g->align_a));
    TRY(check_factor(reading, &names->b, &args->b, gemm_extent_b(g), gemm_b_type(g),
                     reading->has_product, &g->align_b));
    struct gemm_matrix place = {args->d.data, args->d.ld, args->d.stride};
    struct matrix_argument d =
        describe(reading, &names->d, place, extent_of_d(g), gemm_out_type(g));
    TRY(matrix_check(&d, &g->align_c));
    if (gemm_out_copies(g) > 1)
        TRY(matrix_check_apart(&d));
    if (!g->reads_c)
        return STATUS_OK;

    TRY(check_factor(reading, &names->c, &args->c, (struct extent){g->m, g->n}, gemm_out_type(g),
                     true, &g->align_c));
    if (reading->needed && args->c.data == args->d.data && !c_is_d(args))
        return FAIL(STATUS_INVALID, "c.data is d.data, but %s",
                    g->gated ? "a gated call cannot work in place" : "their ld or stride differ");
    return STATUS_OK;
}

/* A vector or a scalar is checked as a matrix of one line. */
static status check_input(struct reading *reading, int index)
{
    struct gemm *g = &reading->g;
    const jit_input *input = input_at(reading->args, index);
    struct gemm_input kind = gemm_input_of(g, index);
    struct extent extent = index == INPUT_BIAS ? (struct extent){g->m, g->n} : extent_of_d(g);
    struct gemm_matrix place = {input->data, input->ld, input->stride};
    struct matrix_argument matrix =
        describe(reading, &input_names[index], place, extent, kind.dtype);
    if (kind.per != PER_ELEMENT) {
        matrix.place.ld = kind.per == PER_ROW      ? extent.rows
                          : kind.per == PER_COLUMN ? extent.columns
                                                   : 1;
        matrix.extent = (struct extent){1, matrix.place.ld};
        matrix.column_major = false;
    }
    bool has_shape_of_d = kind.per == PER_ELEMENT && kind.dtype == gemm_out_type(g) &&
                          !(index == INPUT_BIAS && g->gated);
    if (reading->needed && input->data == reading->args->d.data &&
        !(has_shape_of_d && lies_as_d(reading->args, input)))
        return FAIL(STATUS_INVALID, "%s is d.data, but its shape, type, ld or stride differ",
                    input_names[index].data);
    int64_t unused = 0;
    bool counts = index == INPUT_RESIDUAL && kind.per == PER_ELEMENT;
    return matrix_check(&matrix, counts ? &g->align_c : &unused);
}

/* What the kernels must not depend on is 0. */
static struct gemm_matrix place_of(const jit_input *input, int64_t batch)
{
    if (!input->data)
        return (struct gemm_matrix){0};
    return (struct gemm_matrix){input->data, input->per == JIT_PER_ELEMENT ? input->ld : 0,
                                batch > 1 ? input->stride : 0};
}

static void fill_operands(const struct reading *reading, struct gemm_operands *operands)
{
    const jit_gemm_args *args = reading->args;
    const struct gemm *g = &reading->g;
    const jit_input *a = g->column_major ? &args->b : &args->a;
    const jit_input *b = g->column_major ? &args->a : &args->b;
    const jit_input d = {args->d.data, args->d.ld, args->d.stride};
    const jit_input *c = g->reads_c ? &args->c : &d;
    int64_t strided = g->batch > 1;
    *operands = (struct gemm_operands){
        .a = a->data,
        .b = b->data,
        .c = (void *)c->data,
        .d = args->d.data,
        .lda = a->ld,
        .ldb = b->ld,
        .ldc = c->ld,
        .ldd = d.ld,
        .stride_a = strided * a->stride,
        .stride_b = strided * b->stride,
        .stride_c = strided * c->stride,
        .stride_d = strided * d.stride,
        .beta = args->device_beta ? 1 : args->beta,
        .device_beta = args->device_beta,
    };
    /* Otherwise alpha is 0: an infinite one times the empty sum would be NaN. */
    if (reading->has_product) {
        operands->alpha = args->device_alpha ? 1 : args->alpha;
        operands->device_alpha = args->device_alpha;
    }
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        operands->inputs[i] = place_of(input_at(args, i), g->batch);
    memcpy(operands->scalars, args->s, sizeof operands->scalars);
}

static status read_call(struct reading *reading, struct problem *problem,
                        struct gemm_operands *operands, bool *needed)
{
    const jit_gemm_args *args = reading->args;
    struct gemm *g = &reading->g;
    bool plain = is_plain(reading);
    TRY(read_shape(args, g));
    TRY(read_types(args, g));
    TRY(read_epilogue(args, g));
    if (!plain)
        TRY(quantised_read(reading));
    find_work(reading);
    TRY(check_matrices(reading));
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        if (g->inputs[i])
            TRY(check_input(reading, i));
    fill_operands(reading, operands);
    if (!plain)
        TRY(quantised_place(reading, operands));

    bool reproducible = false;
    TRY(settings_reproducible(&reproducible));
    g->reproducible = reproducible;
    if (!reading->has_product)
        g->k = 0;
    gemm_make_row_major(g);
    gemm_store(g, problem);
    *needed = reading->needed;
    return STATUS_OK;
}

status gemm_canonical(const struct gemm_call *call, struct problem *problem,
                      struct gemm_operands *operands, bool *needed)
{
    if (call->dtype < JIT_F32 || call->dtype > JIT_F64)
        return FAIL(STATUS_INVALID,
                    "dtype is %d, but must be JIT_F32, JIT_TF32, JIT_F16, JIT_BF16 or JIT_F64%s",
                    (int)call->dtype,
                    call->dtype > JIT_F64 && call->dtype <= JIT_MXFP4
                        ? ": quantised types need jit_gemm_ex"
                        : "");
    const struct gemm_operands *given = &call->operands;
    jit_dtype storage = call->dtype == JIT_TF32 ? JIT_F32 : call->dtype;
    const jit_gemm_args args = {
        .m = call->m,
        .n = call->n,
        .k = call->k,
        .batch = 1,
        .layout = call->layout,
        .trans_a = call->trans_a,
        .trans_b = call->trans_b,
        .math = call->dtype == JIT_TF32 ? JIT_MATH_TF32 : JIT_MATH_DEFAULT,
        .a = {given->a, given->lda, 0, storage},
        .b = {given->b, given->ldb, 0, storage},
        .c = {given->c, given->ldc, 0, storage},
        .d = {given->c, given->ldc, 0, storage},
        .alpha = given->alpha,
        .beta = given->beta,
    };
    struct reading reading = {&args, &unset, &blas_names};
    return read_call(&reading, problem, operands, needed);
}

/* The first release's struct ended before the scales. */
static size_t known_size(const jit_gemm_args *args)
{
    const size_t first_size = offsetof(jit_gemm_args, scale_a);
    return args && args->size == first_size ? first_size : sizeof *args;
}

static status check_struct(const jit_gemm_args *args)
{
    TRY(public_check_struct("args", "jit_gemm_args", args, known_size(args)));
    return public_check_options(args->tune, args->workspace, args->workspace_bytes);
}

status gemm_canonical_ex(const jit_gemm_args *args, struct problem *problem,
                         struct gemm_operands *operands, bool *needed)
{
    TRY(check_struct(args));
    struct reading reading = {args, known_size(args) == sizeof *args ? args : &unset, &ex_names};
    return read_call(&reading, problem, operands, needed);
}

/* What has an element for each row is numbered as A's rows are, across the groups. */
static void join_groups(jit_gemm_args *args)
{
    args->a.stride = args->c.stride = args->d.stride = args->scale_a.stride = 0;
    for (int i = 0; i < EPILOGUE_INPUTS; i++) {
        jit_input *input = (jit_input *)input_at(args, i);
        if (input->per == JIT_PER_ELEMENT || input->per == JIT_PER_ROW)
            input->stride = 0;
    }
}

status gemm_canonical_grouped(const jit_gemm_args *args, const int32_t *rows,
                              struct problem *problem, struct gemm_operands *operands, bool *needed)
{
    TRY(check_struct(args));
    jit_gemm_args joined = {0};
    memcpy(&joined, args, known_size(args));
    join_groups(&joined);
    struct reading reading = {&joined, &joined, &ex_names, .g.grouped = 1};
    TRY(read_call(&reading, problem, operands, needed));
    operands->group_rows = rows;
    if (*needed && !rows)
        return FAIL(STATUS_INVALID, "rows is NULL");
    if (*needed && (uintptr_t)rows % sizeof *rows != 0)
        return FAIL(STATUS_INVALID, "rows is %p, which is not aligned to its 4-byte elements",
                    (const void *)rows);
    return STATUS_OK;
}
