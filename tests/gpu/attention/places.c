#include "places.h"

#include "jit/numbers.h"
#include "support/element.h"

jit_rows operand_rows(const jit_attention_args *args, enum operand operand)
{
    const jit_output_rows *out = &args->out;
    const jit_output_rows *lse = &args->lse;
    const jit_rows rows[OPERANDS] = {
        args->q,
        args->k,
        args->v,
        args->mask,
        {out->data, out->batch_stride, out->head_stride, out->row_stride},
        {lse->data, lse->batch_stride, lse->head_stride, lse->row_stride},
    };
    return rows[operand];
}

void operand_set_rows(jit_attention_args *args, enum operand operand, jit_rows rows)
{
    jit_rows *const members[OPERANDS] = {&args->q, &args->k, &args->v, &args->mask};
    jit_output_rows *output = operand == OPERAND_OUT ? &args->out : &args->lse;
    if (operand == OPERAND_OUT || operand == OPERAND_LSE)
        *output = (jit_output_rows){(void *)rows.data, rows.batch_stride, rows.head_stride,
                                    rows.row_stride};
    else
        *members[operand] = rows;
}

jit_dtype operand_dtype(const jit_attention_args *args, enum operand operand)
{
    if (operand == OPERAND_LSE)
        return JIT_F32;
    return operand == OPERAND_MASK ? args->mask_dtype : args->dtype;
}

static int64_t count_of(const int32_t *counts, const int32_t *starts, int64_t batch, int64_t bound)
{
    if (starts)
        bound = min64(bound, starts[batch + 1] - starts[batch]);
    return max64(0, counts ? min64(bound, counts[batch]) : bound);
}

int64_t query_count(const jit_attention_args *args, int64_t batch)
{
    return count_of(args->q_lens, args->q_starts, batch, args->q_len);
}

int64_t key_count(const jit_attention_args *args, int64_t batch)
{
    return count_of(args->kv_lens, args->kv_starts, batch, args->kv_len);
}

unsigned char *row_at(const jit_attention_args *args, enum operand operand, struct position at)
{
    bool of_keys = operand == OPERAND_K || operand == OPERAND_V;
    const int32_t *starts = of_keys ? args->kv_starts : args->q_starts;
    if (of_keys && args->pages) {
        at.batch = args->pages[at.batch * args->pages_stride + at.row / args->page_rows];
        at.row %= args->page_rows;
    } else if (starts && operand != OPERAND_MASK) {
        at.row += starts[at.batch];
        at.batch = 0;
    }
    jit_rows rows = operand_rows(args, operand);
    int64_t index =
        at.batch * rows.batch_stride + at.head * rows.head_stride + at.row * rows.row_stride;
    return (unsigned char *)rows.data + index * element_bytes(operand_dtype(args, operand));
}
