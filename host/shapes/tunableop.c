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

/* Files of PyTorch 2.4 have no leading dimensions. */
static bool read_parameters(const char *at, bool batched, jit_gemm_args *args)
{
    if (!read_transpose(&at, &args->trans_a) || !read_transpose(&at, &args->trans_b) ||
        !read_three(&at, &args->m, &args->n, &args->k) ||
        (batched && !(skip(&at, "_B_") && call_number(&at, &args->batch))))
        return false;
    bool plain_a = args->trans_a == JIT_NO_TRANS;
    bool plain_b = args->trans_b == JIT_NO_TRANS;
    args->a.ld = plain_a ? args->m : args->k;
    args->b.ld = plain_b ? args->k : args->n;
    args->c.ld = args->m;
    if (skip(&at, "_ld") && !read_three(&at, &args->a.ld, &args->b.ld, &args->c.ld))
        return false;
    place(&args->a, plain_a ? args->m : args->k, plain_a ? args->k : args->m);
    place(&args->b, plain_b ? args->k : args->n, plain_b ? args->n : args->k);
    place(&args->c, args->m, args->n);
    return !*at;
}

/* `name` is followed by the transposes. */
static bool read_type(const char *name, jit_gemm_args *args)
{
    static const struct {
        const char *name;
        jit_dtype dtype;
        jit_math math;
    } types[] = {{"float_", JIT_F32},
                 {"tf32_", JIT_F32, JIT_MATH_TF32},
                 {"double_", JIT_F64},
                 {"Half_", JIT_F16},
                 {"BFloat16_", JIT_BF16}};
    for (int i = 0; i < COUNT_OF(types); i++) {
        if (skip(&name, types[i].name)) {
            args->a.dtype = args->b.dtype = args->c.dtype = types[i].dtype;
            args->math = types[i].math;
            return true;
        }
    }
    return false;
}

/* `cut` is whether the parameters may have lost their end. */
static status read_call(struct reader *reader, const char *name, const char *parameters, bool cut)
{
    const char *at = name;
    jit_gemm_args args = call_blank();
    if (skip(&at, "ScaledGemm"))
        return reader_unserved(reader, UNSERVED_SCALING, name);
    bool known = skip(&at, "Gemm");
    bool biased = skip(&at, "AndBias");
    bool batched = skip(&at, "StridedBatched");
    if (!known || !skip(&at, mark))
        return reader_unserved(reader, UNSERVED_OPERATION, name);
    if (!read_parameters(parameters, batched, &args))
        return cut ? reader_unserved(reader, UNSERVED_INCOMPLETE, name)
                   : FAIL(STATUS_INVALID, "the parameters are '%.80s', but must be like %s",
                          parameters,
                          batched ? "tn_37_37_64_B_9_ld_64_64_37" : "tn_192_37_576_ld_576_576_192");
    if (!read_type(at, &args))
        return reader_unserved(reader, UNSERVED_TYPE, name);
    args.d = (jit_output){(void *)args.c.data, args.c.ld, args.c.stride, args.c.dtype};
    if (!biased)
        return call_add_without_beta(reader, args);
    args.bias = (jit_input){.data = call_other_address, .dtype = args.d.dtype, .per = JIT_PER_ROW};
    return call_add(reader, &args);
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
