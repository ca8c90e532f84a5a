/* A call in words, for the report of a failure. */
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "call.h"

__attribute__((format(printf, 2, 3))) static void append(struct call_text *text, const char *format,
                                                         ...)
{
    size_t used = strlen(text->text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text->text + used, sizeof text->text - used, format, arguments);
    va_end(arguments);
}

static void append_operand(struct call_text *text, const struct call *call, enum role role)
{
    static const char *const names[ROLES] = {"A",    "B",        "C",   "D",   "alpha", "beta",
                                             "bias", "residual", "in0", "in1", "in2",   "in3"};
    static const char *const pers[] = {"element", "row", "column", "matrix"};
    struct matrix_shape shape = call_shape(call, role);
    struct layout layout = shape_layout(&shape);
    jit_per per = role < ROLE_BIAS ? JIT_PER_ELEMENT : call->inputs[role - ROLE_BIAS].per;
    append(text, " %s(", names[role]);
    if (role >= ROLE_D)
        append(text, "%s ", element_name(shape.dtype));
    if (per == JIT_PER_ELEMENT)
        append(text, "ld=%" PRId64, layout.ld);
    else
        append(text, "per %s", pers[per]);
    append(text, " offset=%" PRId64, shape.placement.offset);
    if (call->batch > 1)
        append(text, " stride=%" PRId64, layout.stride);
    append(text, ")");
}

struct call_text call_format(const struct call *call)
{
    static const char *const data_names[] = {"whole", "normal",  "cancelling",   "wide",
                                             "ones",  "long",    "nearly-whole", "huge",
                                             "tiny",  "infinite"};
    static const char *const activations[] = {"", " relu", " gelu", " gelu-tanh", " silu"};
    struct call_text text = {""};
    append(&text, "%" PRId64 "x%" PRId64 "x%" PRId64 " %s %c%c %s-major", call->m, call->n, call->k,
           element_name(call->dtype), call->trans_a ? 't' : 'n', call->trans_b ? 't' : 'n',
           call->column_major ? "column" : "row");
    if (call->batch > 1)
        append(&text, " batch=%" PRId64, call->batch);
    append(&text, " %salpha=%g %sbeta=%g data=%s%s%s", call->device_alpha ? "device_" : "",
           call->alpha, call->device_beta ? "device_" : "", call->beta, data_names[call->data],
           activations[call->activation], call->gated ? " gated" : "");
    if (call->max_sms)
        append(&text, " max_sms=%d", call->max_sms);
    append(&text, "\n   ");
    for (enum role role = 0; role < ROLES; role++)
        if (call_has(call, role) && role != ROLE_ALPHA && role != ROLE_BETA)
            append_operand(&text, call, role);
    if (call->formula)
        append(&text, "\n    epilogue \"%s\" s=%g,%g,%g,%g", call->formula->text, call->s[0],
               call->s[1], call->s[2], call->s[3]);
    return text;
}
