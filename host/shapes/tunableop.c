/* PyTorch's TunableOp files, tuned or not. A row starts as
 *
 *   GemmStridedBatchedTunableOp_BFloat16_TN,tn_37_37_64_B_9_ld_64_576_37
 *
 * and what follows those two cells is not CSV, so is not read. */
#include <ctype.h>
#include <string.h>

#include "host/shapes/call.h"
#include "jit/numbers.h"

static const char mark[] = "TunableOp_";
static const char validator[] = "Validator";
/* A spreadsheet may have saved the file again. */
static const char separators[] = ",;|\t \"";

static bool recognises(const struct lines *start)
{
    return strstr(start->next, mark) || strncmp(start->next, validator, strlen(validator)) == 0;
}

static bool skip(const char **at, const char *text)
{
    if (strncmp(*at, text, strlen(text)) != 0)
        return false;
    *at += strlen(text);
    return true;
}

static bool read_three(const char **at, int64_t *first, int64_t *second, int64_t *third)
{
    return skip(at, "_") && call_number(at, first) && skip(at, "_") && call_number(at, second) &&
           skip(at, "_") && call_number(at, third);
}

static bool read_transpose(const char **at, jit_transpose *transpose)
{
    *transpose = skip(at, "n") ? JIT_NO_TRANS : JIT_TRANS;
    return *transpose == JIT_NO_TRANS || skip(at, "t") || skip(at, "c");
}

/* Strides are not recorded, so a batch's matrices are taken to follow each other. An overflow
 * gives a stride that the call's check refuses. */
static void place(jit_input *matrix, int64_t rows, int64_t columns)
{
    /* A single column may be recorded with any pitch, which PyTorch mends before the call. */
    if (columns == 1)
        matrix->ld = max64(matrix->ld, rows);
    matrix->data = call_some_address;
    if (__builtin_mul_overflow(matrix->ld, max64(columns, 1), &matrix->stride))
        matrix->stride = INT64_MAX;
}

/* Returns what follows them, or NULL. Files of PyTorch 2.4 have no leading dimensions. */
static const char *read_sizes(const char *at, bool batched, jit_gemm_args *args)
{
    if (!read_transpose(&at, &args->trans_a) || !read_transpose(&at, &args->trans_b) ||
        !read_three(&at, &args->m, &args->n, &args->k) ||
        (batched && !(skip(&at, "_B_") && call_number(&at, &args->batch))))
        return NULL;
    bool plain_a = args->trans_a == JIT_NO_TRANS;
    bool plain_b = args->trans_b == JIT_NO_TRANS;
    args->a.ld = plain_a ? args->m : args->k;
    args->b.ld = plain_b ? args->k : args->n;
    args->c.ld = args->m;
    if (skip(&at, "_ld") && !read_three(&at, &args->a.ld, &args->b.ld, &args->c.ld))
        return NULL;
    place(&args->a, plain_a ? args->m : args->k, plain_a ? args->k : args->m);
    place(&args->b, plain_b ? args->k : args->n, plain_b ? args->n : args->k);
    place(&args->c, args->m, args->n);
    return at;
}

/* Reads a type and the underscore after it. */
static bool read_type(const char **at, jit_dtype *dtype)
{
    static const struct {
        const char *name;
        jit_dtype dtype;
    } types[] = {{"float_", JIT_F32},       {"tf32_", JIT_F32},      {"double_", JIT_F64},
                 {"Half_", JIT_F16},        {"BFloat16_", JIT_BF16}, {"Float8_e4m3fn_", JIT_E4M3},
                 {"Float8_e5m2_", JIT_E5M2}};
    for (int i = 0; i < COUNT_OF(types); i++) {
        *dtype = types[i].dtype;
        if (skip(at, types[i].name))
            return true;
    }
    return false;
}

/* Only a scaled call names a type for each matrix. */
static bool read_types(const char *at, bool scaled, jit_gemm_args *args)
{
    if (scaled)
        return read_type(&at, &args->a.dtype) && read_type(&at, &args->b.dtype) &&
               read_type(&at, &args->c.dtype);
    args->math = strncmp(at, "tf32_", strlen("tf32_")) == 0 ? JIT_MATH_TF32 : JIT_MATH_DEFAULT;
    bool known = read_type(&at, &args->a.dtype);
    args->b.dtype = args->c.dtype = args->a.dtype;
    return known;
}

static jit_input bias_of(jit_dtype dtype)
{
    return (jit_input){.data = call_other_address, .dtype = dtype, .per = JIT_PER_ROW};
}

/* `_rw_1_bias_Half`, which older files lack. */
static bool read_scaling(const char *at, bool cut, jit_gemm_args *args)
{
    static const struct {
        const char *name;
        jit_dtype dtype;
    } biases[] = {{"Float", JIT_F32}, {"Half", JIT_F16}, {"BFloat16", JIT_BF16}};
    bool is_old = !*at;
    bool by_rows = skip(&at, "_rw_1");
    args->scale_a = call_scale(by_rows ? JIT_PER_ROW : JIT_PER_MATRIX, args->k);
    args->scale_b = call_scale(by_rows ? JIT_PER_COLUMN : JIT_PER_MATRIX, args->k);
    if (is_old)
        return !cut;
    if ((!by_rows && !skip(&at, "_rw_0")) || !skip(&at, "_bias_"))
        return false;
    for (int i = 0; i < COUNT_OF(biases); i++)
        if (strcmp(at, biases[i].name) == 0)
            args->bias = bias_of(biases[i].dtype);
    return args->bias.data || strcmp(at, "None") == 0;
}

/* `cut` is whether the parameters may have lost their end. */
static status read_call(struct reader *reader, const char *name, const char *parameters, bool cut)
{
    const char *at = name;
    jit_gemm_args args = call_blank();
    bool scaled = skip(&at, "Scaled");
    bool known = skip(&at, "Gemm");
    bool biased = !scaled && skip(&at, "AndBias");
    bool batched = !scaled && skip(&at, "StridedBatched");
    if (!known || !skip(&at, mark))
        return reader_unserved(reader, UNSERVED_OPERATION, name);
    const char *rest = read_sizes(parameters, batched, &args);
    if (!rest || (scaled ? !read_scaling(rest, cut, &args) : *rest != '\0'))
        return cut ? reader_unserved(reader, UNSERVED_INCOMPLETE, name)
                   : FAIL(STATUS_INVALID, "the parameters are '%.80s', but must be like %s%s",
                          parameters,
                          batched ? "tn_37_37_64_B_9_ld_64_64_37" : "tn_192_37_576_ld_576_576_192",
                          scaled ? "_rw_0_bias_None" : "");
    if (!read_types(at, scaled, &args))
        return reader_unserved(reader, UNSERVED_TYPE, name);
    args.d = (jit_output){(void *)args.c.data, args.c.ld, args.c.stride, args.c.dtype};
    if (biased)
        args.bias = bias_of(args.d.dtype);
    if (scaled)
        reader_note(reader, "fast accumulation is not recorded, so fast_sums is taken as 0");
    return biased || scaled ? call_add(reader, &args) : call_add_without_beta(reader, args);
}

static bool has_numbered_word(const char *text)
{
    while ((text = strchr(text, '_')))
        if (isdigit((unsigned char)*++text))
            return true;
    return false;
}

static status read_rows(struct reader *reader)
{
    bool started = false;
    bool had_lds = false;
    for (;;) {
        struct line line;
        TRY(reader_next(reader, &line));
        if (!line.text)
            return STATUS_OK;
        char *rest = NULL;
        /* A damaged first row must not pass for a title. */
        bool is_title = !started && !has_numbered_word(line_string(line));
        const char *name = strtok_r(line_string(line), separators, &rest);
        if (!name || *name == '#' || strcmp(name, validator) == 0 ||
            (is_title && !strstr(name, mark)))
            continue;
        const char *parameters = strtok_r(NULL, separators, &rest);
        bool has_lds = parameters && strstr(parameters, "_ld_");
        /* A row that lost its leading dimensions would pass for an old one, perhaps of another k.
         */
        if (!line.ended && (!parameters || (had_lds && !has_lds)))
            return reader_unserved(reader, UNSERVED_INCOMPLETE, name);
        if (!strstr(name, mark) || !parameters)
            return FAIL(STATUS_INVALID, "the row must start with an operator and its parameters");
        TRY(read_call(reader, name, parameters, !line.ended));
        started = true;
        had_lds = has_lds;
    }
}

const struct format shapes_tunableop = {recognises, read_rows};
