// The main loop of attention with mma.sync, from a cp.async pipeline. A tile's rows are the queries
// of all the heads that share K and V, position by position, so K and V are read once for them all.
//
// Parameters, beside those of attention/sequence.cuh:
//   TILE_M, TILE_N, COLUMNS  a tile's rows, a step's keys, and a tile's part of the output
//   WARPS_M, WARPS_N         warps that divide the rows, and each step's keys
//   STAGES                   of K and V in shared memory
//   HOLD                     whether Q is kept in registers
#pragma once

#include "attention/portable.h"
#include "attention/softmax.cuh"
#include "attention/walk.cuh"
#include "device/mma.cuh"
#include "device/shared.cuh"
#include "device/sync.cuh"

constexpr int THREADS = WARPS_M * WARPS_N * WARP;
constexpr int BANDS = TILE_M / WARPS_M / BAND; // of a warp
constexpr int WARP_KEYS = TILE_N / WARPS_N;
constexpr int DEPTH_STEPS = ceil_div(DIM, MMA_K);
constexpr int K_PITCH = PADDED_ROW_BYTES(DIM); // Q's too
constexpr int V_PITCH = PADDED_ROW_BYTES(COLUMNS);
constexpr int STAGE_BYTES = PORTABLE_STAGE_BYTES(TILE_N, DIM, COLUMNS);
constexpr int PIECE_BYTES = 16;
constexpr int STEP_BYTES = MMA_K * ELEMENT_BYTES;
static_assert(WARP_KEYS % MMA_K == 0 && COLUMNS % MMA_K == 0 && BANDS > 0);

struct Tile {
    const attention_call &call;
    Sequence sequence;
    int kv_head, column, first_row;
    u32 group; // of heads

    Tile(const attention_call &call, Place place)
        : call(call), sequence(Sequence::of(call, place.batch)), kv_head(place.head),
          column(PARTS > 1 ? place.column : 0), first_row(place.tile * TILE_M),
          group(u32(call.heads) / u32(call.kv_heads))
    {
    }

    // Those that hold queries. None or fewer if the sequence has ended.
    int rows() const
    {
        return smaller(sequence.queries.count * int(group) - first_row, TILE_M);
    }

    Query query(int row) const
    {
        u32 index = u32(first_row) + u32(row);
        return {int(kv_head * group + index % group), int(index / group)};
    }

    Span seen_by(int row) const
    {
        return sequence.seen_by(call, query(row).position);
    }

    // Those that any row sees, from the start of a step.
    Span keys() const
    {
        return {seen_by(0).first / TILE_N * TILE_N, seen_by(rows() - 1).end};
    }
};

// Starts the copies of so many rows. The first `valid` are read, and zeros stand for the others and
// for columns from `inside` on. If EVEN they lie `stride` apart; otherwise row(i) finds each.
template <int ROWS, int WIDTH, bool EVEN, class Locate>
inline void copy_rows(u32 to, int valid, int inside, i64 stride, Locate row)
{
    constexpr int PIECE = PIECE_BYTES / ELEMENT_BYTES;
    constexpr int PADDED = ceil_div(WIDTH, MMA_K) * MMA_K;
    constexpr int LANES = PADDED <= 4 * PIECE                                 ? 4
                          : EVEN && WARPS_N > 1 && PADDED % (16 * PIECE) == 0 ? 16
                                                                              : 8; // along a row
    constexpr int AT_ONCE = THREADS / LANES;
    constexpr int ROUNDS = ceil_div(ROWS, AT_ONCE);
    int first_row = int(threadIdx.x % THREADS / LANES);
    int own = int(threadIdx.x % LANES) * PIECE;
    const Element *from[ROUNDS];
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        if (EVEN)
            from[i] = i ? from[i - 1] + AT_ONCE * stride : row(first_row) + own;
        else
            from[i] = row(smaller(first_row + i * AT_ONCE, valid - 1)) + own;
    }
    to += first_row * PADDED_ROW_BYTES(WIDTH) + own * ELEMENT_BYTES;
#pragma unroll
    for (int i = 0; i < ROUNDS; i++) {
        int at = first_row + i * AT_ONCE;
#pragma unroll
        for (int x = 0; x < PADDED; x += LANES * PIECE)
            copy_async<PIECE_BYTES>(to + i * AT_ONCE * PADDED_ROW_BYTES(WIDTH) + x * ELEMENT_BYTES,
                                    from[i] + x, at < valid && x + own < inside ? PIECE_BYTES : 0,
                                    (ROWS % AT_ONCE == 0 || at < ROWS) && x + own < PADDED);
    }
}

// One warp's part of a tile.
class Attender
{
  public:
    Softmax softmax[BANDS];
    float sums[BANDS][COLUMNS / 2] = {};

    explicit Attender(const Tile &tile) : tile(tile), warp(warp_index())
    {
    }

    // In the tile.
    int row(int band, int half) const
    {
        return first_row() + band * BAND + row_in_band(half);
    }

    int warp_n() const
    {
        return warp / WARPS_M;
    }

    // The whole block calls this. The keys start on a step. Shared memory is free afterwards.
    void attend(Span keys)
    {
        if (keys.first >= keys.end)
            return;
        copy_rows<TILE_M, DIM, false>(q_tile(), tile.rows(), DIM, 0, [&](int row) {
            Query query = tile.query(row);
            return tile.sequence.query_row<const Element>(tile.call.q, query.head, query.position);
        });
#pragma unroll 1
        for (int stage = 0; stage < larger(STAGES - 1, 1); stage++)
            fetch(stage, keys.first + stage * TILE_N, keys.end);
        const Span clear = {tile.seen_by(first_row() + BANDS * BAND - 1).first,
                            tile.seen_by(first_row()).end};
        await_stage();
        hold_queries();
        int stage = 0;
#pragma unroll 1
        for (int key = keys.first; key < keys.end; key += TILE_N) {
            if (STAGES > 1)
                fetch(stage ? stage - 1 : STAGES - 1, key + (STAGES - 1) * TILE_N, keys.end);
            step(stage, key + warp_n() * WARP_KEYS, clear);
            if (STAGES == 1) {
                __syncthreads();
                fetch(0, key + TILE_N, keys.end);
            }
            stage = stage + 1 == STAGES ? 0 : stage + 1;
            await_stage();
        }
    }

  private:
    static u32 q_tile()
    {
        return shared_address(shared_memory);
    }

    static u32 k_tile(int stage)
    {
        return q_tile() + TILE_M * K_PITCH + stage * STAGE_BYTES;
    }

    static u32 v_tile(int stage)
    {
        return k_tile(stage) + TILE_N * K_PITCH;
    }

    static void await_stage()
    {
        copy_async_wait<larger(STAGES - 2, 0)>();
        __syncthreads();
    }

    int first_row() const
    {
        return warp % WARPS_M * BANDS * BAND;
    }

    void copy_keys(int stage, int key, int valid) const
    {
        const attention_call &call = tile.call;
        copy_rows<TILE_N, DIM, !PAGE_ROWS>(
            k_tile(stage), valid, DIM, call.k.row_stride,
            [&](int row) { return tile.sequence.key_row(call, call.k, tile.kv_head, key + row); });
        copy_rows<TILE_N, COLUMNS, !PAGE_ROWS>(
            v_tile(stage), valid, DIM % COLUMNS ? DIM - tile.column : COLUMNS, call.v.row_stride,
            [&](int row) {
                return tile.sequence.key_row(call, call.v, tile.kv_head, key + row) + tile.column;
            });
    }

    void fetch(int stage, int key, int end) const
    {
        if (key + TILE_N <= end)
            copy_keys(stage, key, TILE_N);
        else if (key < end)
            copy_keys(stage, key, end - key);
        copy_async_commit();
    }

    void load_queries(int band, int step, u32 *words) const
    {
        u32 lane = threadIdx.x % WARP;
        load_matrices<false>(q_tile() + (first_row() + band * BAND + lane % BAND) * K_PITCH +
                                 lane / BAND * PIECE_BYTES + step * STEP_BYTES,
                             words);
    }

    void hold_queries()
    {
#pragma unroll
        for (int i = 0; i < BANDS * DEPTH_STEPS && HOLD; i++)
            load_queries(i % BANDS, i / BANDS, queries[i % BANDS][i / BANDS]);
    }

    void multiply_by_keys(int stage, float (&scores)[BANDS][WARP_KEYS / 2])
    {
        u32 lane = threadIdx.x % WARP;
        u32 keys = k_tile(stage) + (warp_n() * WARP_KEYS + lane % 8 + lane / 16 * 8) * K_PITCH +
                   lane / 8 % 2 * PIECE_BYTES;
#pragma unroll
        for (int i = 0; i < DEPTH_STEPS; i++) {
#pragma unroll
            for (int band = 0; band < BANDS && !HOLD; band++)
                load_queries(band, i, queries[band][i]);
#pragma unroll
            for (int key = 0; key < WARP_KEYS; key += MMA_K) {
                u32 k[4];
                load_matrices<false>(keys + key * K_PITCH + i * STEP_BYTES, k);
#pragma unroll
                for (int band = 0; band < BANDS; band++) {
                    const u32 *q = queries[band][i];
                    mma(scores[band] + key / 2, q[0], q[1], q[2], q[3], k[0], k[1]);
                    mma(scores[band] + key / 2 + 4, q[0], q[1], q[2], q[3], k[2], k[3]);
                }
            }
        }
    }

    void multiply_by_values(int stage, const float (&weights)[BANDS][WARP_KEYS / 2])
    {
        u32 lane = threadIdx.x % WARP;
        u32 values =
            v_tile(stage) + (warp_n() * WARP_KEYS + lane % 16) * V_PITCH + lane / 16 * PIECE_BYTES;
#pragma unroll
        for (int key = 0; key < WARP_KEYS; key += MMA_K) {
            uint4 packed[BANDS];
#pragma unroll
            for (int band = 0; band < BANDS; band++)
                packed[band] = pack_weights(weights[band] + key / 2);
#pragma unroll
            for (int x = 0; x < COLUMNS; x += MMA_K) {
                u32 v[4];
                load_matrices<true>(values + key * V_PITCH + x * ELEMENT_BYTES, v);
#pragma unroll
                for (int band = 0; band < BANDS; band++) {
                    uint4 p = packed[band];
                    mma(sums[band] + x / 2, p.x, p.y, p.z, p.w, v[0], v[1]);
                    mma(sums[band] + x / 2 + 4, p.x, p.y, p.z, p.w, v[2], v[3]);
                }
            }
        }
    }

    void step(int stage, int key, Span clear)
    {
        float scores[BANDS][WARP_KEYS / 2] = {};
        multiply_by_keys(stage, scores);
#pragma unroll
        for (int band = 0; band < BANDS; band++) {
            auto query = [&](int half) { return tile.query(row(band, half)); };
            Addends<WARP_KEYS / 2> addends;
            if (MASK)
                addends.load(tile.call, tile.sequence, key, query);
            shape_scores(scores[band], addends, tile.call, tile.sequence, key, clear, query);
            softmax[band].weigh(scores[band], tile.call);
            softmax[band].rescale(sums[band]);
        }
        multiply_by_values(stage, scores);
    }

    const Tile &tile;
    const int warp;
    u32 queries[BANDS][DEPTH_STEPS][4];
};
