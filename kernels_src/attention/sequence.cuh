// Where a sequence's rows lie, and which keys its queries see.
//
// Parameters, which every family has:
//   DTYPE      DTYPE_F16 or DTYPE_BF16
//   DIM        the head dimension
//   CAUSAL     whether there is a causal mask, and WINDOW whether it has a window
//   MASK       the additive mask's elements: 0 for no mask, 1 for DTYPE, 2 for f32
//   SOFTCAP    whether scores are capped, and LSE whether the log-sum-exp is written
//   RAGGED     whether any lengths are in device memory
//   PAGE_ROWS  the keys in a page of the cache; 0 if it is not paged
#pragma once

#include "attention/call.h"
#include "device/element.cuh"

using MaskElement = Either<MASK == 2, float, Element>;

// Of rows or keys.
struct Span {
    int first, end;
};

template <class T>
inline T *row_of(const attention_tensor &tensor, int batch, int head, int row)
{
    return static_cast<T *>(tensor.data) + batch * tensor.batch_stride + head * tensor.head_stride +
           row * tensor.row_stride;
}

// The rows of a sequence's queries or keys. Lengths are read past the L1, so that a guess at them
// before wait_for_previous_kernel leaves nothing stale there.
struct Rows {
    int start, count;

    static Rows of(const attention_lengths &lengths, int batch, int longest)
    {
        Rows rows = {0, longest};
        if (RAGGED && lengths.starts) {
            rows.start = __ldcg(lengths.starts + batch);
            rows.count = smaller(rows.count, __ldcg(lengths.starts + batch + 1) - rows.start);
        }
        if (RAGGED && lengths.counts)
            rows.count = smaller(rows.count, __ldcg(lengths.counts + batch));
        if (RAGGED)
            rows.count = larger(rows.count, 0);
        return rows;
    }
};

// Positions of queries and keys count from the sequence's start.
struct Sequence {
    int batch;
    Rows queries, keys;

    static Sequence of(const attention_call &call, int batch)
    {
        return {batch, Rows::of(call.queries, batch, call.q_len),
                Rows::of(call.keys, batch, call.kv_len)};
    }

    // Both ends rise with the query, and lie within the sequence. The span may be empty.
    Span seen_by(const attention_call &call, int query) const
    {
        if (!CAUSAL)
            return {0, keys.count};
        int diagonal = call.top_left ? query : query + keys.count - queries.count;
        return {WINDOW ? within_keys(diagonal + 1 - call.window) : 0,
                within_keys(diagonal + 1 + call.ahead)};
    }

    // In Q, the output or the log-sum-exp.
    template <class T>
    T *query_row(const attention_tensor &tensor, int head, int query) const
    {
        return row_of<T>(tensor, batch, head, queries.start + query);
    }

    const MaskElement *mask_row(const attention_call &call, int head, int query) const
    {
        return row_of<const MaskElement>(call.mask, batch, head, query);
    }

    template <bool GUESS = false>
    int page_of(const attention_call &call, int key) const
    {
        const int *entry = call.pages + batch * call.pages_stride + u32(key) / larger(PAGE_ROWS, 1);
        return GUESS ? __ldcg(entry) : *entry;
    }

    // In K or V.
    template <bool GUESS = false>
    const Element *key_row(const attention_call &call, const attention_tensor &tensor, int kv_head,
                           int key) const
    {
        if (PAGE_ROWS)
            return row_of<const Element>(tensor, page_of<GUESS>(call, key), kv_head,
                                         int(u32(key) % larger(PAGE_ROWS, 1)));
        return row_of<const Element>(tensor, batch, kv_head, keys.start + key);
    }

  private:
    int within_keys(int key) const
    {
        return smaller(larger(key, 0), keys.count);
    }
};
