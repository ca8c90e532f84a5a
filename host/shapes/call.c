#include "host/shapes/call.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "host/gemm/gemm.h"
#include "jit/numbers.h"

const void *const call_some_address = (const void *)256;
const void *const call_other_address = (const void *)512;

jit_gemm_args call_blank(void)
{
    return (jit_gemm_args){.size = sizeof(jit_gemm_args),
                           .batch = 1,
                           .layout = JIT_COL_MAJOR,
                           .trans_a = JIT_NO_TRANS,
                           .trans_b = JIT_NO_TRANS,
                           .alpha = 1};
}

bool call_type(const char *name, jit_dtype *dtype)
{
    static const struct {
        const char *name;
        jit_dtype dtype;
    } types[] = {{"R_16BF", JIT_BF16}, {"R_16F", JIT_F16},      {"R_32F", JIT_F32},
                 {"R_64F", JIT_F64},   {"R_8F_E4M3", JIT_E4M3}, {"R_8F_E5M2", JIT_E5M2},
                 {"R_8I", JIT_I8},     {"R_32I", JIT_I32}};
    if (strncmp(name, "CUDA_", strlen("CUDA_")) == 0)
        name += strlen("CUDA_");
    for (int i = 0; i < COUNT_OF(types); i++) {
        *dtype = types[i].dtype;
        if (strcmp(name, types[i].name) == 0)
            return true;
    }
    return false;
}

bool call_allows_tf32(const char *compute_type)
{
    /* FAST_16F and FAST_16BF allow rounding that is no finer. */
    return strstr(compute_type, "COMPUTE_32F_FAST_") != NULL;
}

void *call_address(const char *text)
{
    while (strncasecmp(text, "0x", 2) == 0)
        text += 2;
    return (void *)(uintptr_t)strtoull(text, NULL, 16);
}

bool call_number(const char **at, int64_t *number)
{
    char *end = NULL;
    if (!isdigit((unsigned char)(*at)[**at == '-']))
        return false;
    errno = 0;
    *number = strtoll(*at, &end, 10);
    *at = end;
    return errno == 0;
}

jit_input call_scale(jit_per per, int64_t k)
{
    return (jit_input){call_other_address, ceil_div(k, SCALE_BLOCK), 0, JIT_F32, per};
}

static bool is_offered(const jit_gemm_args *args)
{
    struct problem problem;
    struct gemm_operands operands;
    bool needed = false;
    return gemm_canonical_ex(args, &problem, &operands, &needed) != STATUS_UNSUPPORTED;
}

/* For a call that is not offered: what would have to change. */
static enum unserved find_obstacle(jit_gemm_args args)
{
    args.scale_a.data = args.scale_b.data = NULL;
    if (is_offered(&args))
        return UNSERVED_SCALING;
    args.trans_a = args.layout == JIT_COL_MAJOR ? JIT_TRANS : JIT_NO_TRANS;
    args.trans_b = args.layout == JIT_COL_MAJOR ? JIT_NO_TRANS : JIT_TRANS;
    return is_offered(&args) ? UNSERVED_LAYOUT : UNSERVED_TYPE;
}

status call_add(struct reader *reader, const jit_gemm_args *args)
{
    struct problem problem;
    struct gemm_operands operands;
    bool needed = false;
    status outcome = gemm_canonical_ex(args, &problem, &operands, &needed);
    if (outcome == STATUS_OK && !needed)
        return STATUS_OK;
    if (outcome == STATUS_OK)
        outcome = gemm_settle(&problem);
    if (outcome == STATUS_OK)
        return reader_add(reader, &problem);
    char reason[FAILURE_TEXT_SIZE];
    failure_save(reason);
    return reader_unserved(
        reader, outcome == STATUS_UNSUPPORTED ? find_obstacle(*args) : UNSERVED_INVALID, reason);
}

status call_add_without_beta(struct reader *reader, jit_gemm_args args)
{
    if (!reader->options->beta) {
        reader_note(
            reader,
            "beta is not recorded, so it is taken as 0: if calls add to C, give --beta 0,1");
        return call_add(reader, &args);
    }
    struct pattern pattern;
    pattern_init(&pattern, &gemm_operation);
    TRY(shapes_fill(&pattern, &(struct shapes_options){.beta = reader->options->beta}));
    int beta = pattern_field(&gemm_operation, "beta");
    /* One call is counted once, however many values it is tried with. */
    int64_t unserved = shapes_unserved(reader->tally);
    for (int i = 0; i < pattern.counts[beta] && shapes_unserved(reader->tally) == unserved; i++) {
        args.beta = (double)pattern.values[beta][i];
        TRY(call_add(reader, &args));
    }
    return STATUS_OK;
}
