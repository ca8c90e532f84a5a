// Attention for any size, feature and alignment, on any GPU, with ordinary multiply-adds in fp32.
// A warp takes one query at a time, and its lanes take turns along the head dimension. Steps count
// from the query's own first key, so a row's bits depend on nothing else in the call.
//
// Parameters: those of attention/sequence.cuh. Only DTYPE varies: the head dimension and the
// features are arguments, so that two cubins serve every call.
#include "attention/plain.h"
#include "attention/sequence.cuh"
#include "device/shared.cuh"

constexpr int STEP_KEYS = 8;

inline float minus_infinity()
{
    return __uint_as_float(0xff800000);
}

// Every lane gets the same bits.
inline float sum_over_warp(float value)
{
#pragma unroll
    for (int gap = WARP / 2; gap > 0; gap /= 2)
        value += __shfl_xor_sync(ALL_LANES, value, gap);
    return value;
}

// A lane touches only its own columns of `query` and `sums`, so lanes need no barrier.
struct Row {
    const attention_plain_arguments &arguments;
    Sequence sequence;
    int head, position;
    float *query, *sums;
    float highest = minus_infinity(); // of the scores so far
    float total = 0;                  // of exp(score - highest)

    template <class Visit>
    void for_each_column(Visit visit) const
    {
#pragma unroll 2
        for (int column = int(threadIdx.x % WARP); column < arguments.dim; column += WARP)
            visit(column);
    }

    void start() const
    {
        const Element *row = sequence.query_row<const Element>(arguments.call.q, head, position);
        for_each_column([&](int column) {
            query[column] = widen(row[column]);
            sums[column] = 0;
        });
    }

    // Keys beyond the span's end repeat its last, because they may not be read.
    void find_rows(const attention_tensor &tensor, Span keys, const Element **rows) const
    {
        const attention_call &call = arguments.call;
        int kv_head = head / (call.heads / call.kv_heads);
#pragma unroll
        for (int i = 0; i < STEP_KEYS; i++) {
            int key = smaller(keys.first + i, keys.end - 1);
            if (arguments.page_rows) {
                int page =
                    call.pages[sequence.batch * call.pages_stride + key / arguments.page_rows];
                rows[i] = row_of<const Element>(tensor, page, kv_head, key % arguments.page_rows);
            } else {
                rows[i] = row_of<const Element>(tensor, sequence.batch, kv_head,
                                                sequence.keys.start + key);
            }
        }
    }

    float score_of(float product, int key) const
    {
        const attention_call &call = arguments.call;
        float score = product * call.scale;
        if (call.softcap > 0)
            score = call.softcap * tanhf(score / call.softcap);
        if (!call.mask.data)
            return score;
        if (arguments.mask_is_f32)
            return score + row_of<const float>(call.mask, sequence.batch, head, position)[key];
        return score + widen(row_of<const Element>(call.mask, sequence.batch, head, position)[key]);
    }

    void find_scores(Span keys, float *scores) const
    {
        const Element *rows[STEP_KEYS];
        float products[STEP_KEYS] = {};
        find_rows(arguments.call.k, keys, rows);
        for_each_column([&](int column) {
#pragma unroll
            for (int i = 0; i < STEP_KEYS; i++)
                products[i] += query[column] * widen(rows[i][column]);
        });
#pragma unroll
        for (int i = 0; i < STEP_KEYS; i++) {
            float product = sum_over_warp(products[i]);
            int key = keys.first + i;
            scores[i] = key < keys.end ? score_of(product, key) : minus_infinity();
        }
    }

    // Takes in the span's first STEP_KEYS keys.
    void step(Span keys)
    {
        float weights[STEP_KEYS];
        find_scores(keys, weights);
        float before = highest;
#pragma unroll
        for (float score : weights)
            highest = fmaxf(highest, score);
        float base = highest == minus_infinity() ? 0 : highest;
        float shrink = expf(before - base);
        float added = 0;
#pragma unroll
        for (float &weight : weights) {
            weight = expf(weight - base);
            added += weight;
        }
        total = total * shrink + added;

        const Element *rows[STEP_KEYS];
        find_rows(arguments.call.v, keys, rows);
        for_each_column([&](int column) {
            float sum = 0;
#pragma unroll
            for (int i = 0; i < STEP_KEYS; i++)
                sum += weights[i] * widen(rows[i][column]);
            sums[column] = sums[column] * shrink + sum;
        });
    }

    void finish() const
    {
        const attention_call &call = arguments.call;
        Element *row = sequence.query_row<Element>(call.out, head, position);
        for_each_column(
            [&](int column) { narrow(total == 0 ? 0 : sums[column] / total, row[column]); });
        if (call.lse.data && threadIdx.x % WARP == 0)
            *sequence.query_row<float>(call.lse, head, position) = highest + logf(total);
    }
};

extern "C" __global__ void __launch_bounds__(ROW_THREADS)
    attention(const __grid_constant__ attention_plain_arguments arguments)
{
    static_assert(ROW_SHARED_PER_COLUMN == 2 * sizeof(float) * ROW_WARPS);
    const attention_call &call = arguments.call;
    int warp = int(threadIdx.x / WARP);
    float *query = reinterpret_cast<float *>(shared_memory) + 2 * warp * arguments.dim;
    u32 rows = call.batch * call.heads * call.q_len;
    for (u32 index = blockIdx.x * ROW_WARPS + warp; index < rows; index += gridDim.x * ROW_WARPS) {
        int matrix = int(index) / call.q_len;
        Row row = {arguments,
                   Sequence::of(call, matrix / call.heads),
                   matrix % call.heads,
                   int(index) % call.q_len,
                   query,
                   query + arguments.dim};
        if (row.position >= row.sequence.queries.count)
            continue;
        row.start();
        for (Span keys = row.sequence.seen_by(call, row.position); keys.first < keys.end;
             keys.first += STEP_KEYS)
            row.step(keys);
        row.finish();
    }
}
