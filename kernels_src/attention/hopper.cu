// Attention on Hopper, for the families `hopper` and `wide`. Blocks stay on their SMs, and TMA
// feeds a warpgroup for each 64 queries. A step takes TILE_N keys:
//
//   tensor cores    | Q K^T of this step | P V of the step before |
//   the warpgroup                        | softmax of this step   | rescale, or store a tile
//
// The steps of all a block's tiles form one loop, so a tile's first product runs beside the last of
// the tile before. A head too wide for the registers is split: each part of the output's columns is
// a tile of its own, and computes the scores again.
//
// Parameters, beside those of attention/sequence.cuh:
//   TILE_M, TILE_N, COLUMNS       a tile's queries, a step's keys, and a tile's part of the output
//   Q_STAGES, K_STAGES, V_STAGES  of the three rings in shared memory
//   HOLD                          whether Q is kept in registers
//   PINGPONG                      whether warpgroups take the tensor cores strictly in turn
//   BOX_ROWS                      the keys of one copy
#include "attention/loader.cuh"
#include "attention/output.cuh"
#include "device/wgmma.cuh"

constexpr int CONSUMERS = TILE_M / WGMMA_M;
constexpr int CONSUMER_WARPS = TILE_M / BAND;
constexpr int DEPTH_STEPS = ceil_div(DIM, WGMMA_K);
constexpr int STEPS_PER_SLAB = HEAD_SLAB / WGMMA_K;

WGMMA_DEFINE(multiply_by_keys, TILE_N, 0, 0)
WGMMA_DEFINE_HELD(multiply_by_keys, TILE_N, 0)
WGMMA_DEFINE_HELD(multiply_by_values, COLUMNS, 1)

// Where a step of the head dimension starts, in a tile of so many rows.
constexpr u32 depth_offset(int step, int rows)
{
    return step / STEPS_PER_SLAB * rows * ROW_BYTES +
           step % STEPS_PER_SLAB * WGMMA_K * ELEMENT_BYTES;
}

class Consumer
{
  public:
    Consumer(const attention_call &call, int warp) : call(call), warp(warp)
    {
    }

    void run()
    {
        if (!open_tile())
            return;
        if (group() == CONSUMERS - 1)
            pass_turn();
        start_scores();
        pass_turn();
        weigh<0>(true);
        pack();
        u32 adds = 0;
        for (;;) {
            key += TILE_N;
            bool fresh = key >= end;
            if (fresh) {
                conclude_tile();
                if (!open_tile())
                    break;
            }
            start_scores();
            start_sums(adds);
            pass_turn();
            weigh<1>(fresh);
            finish_sums();
            if (fresh)
                store_tile();
            else
                softmax.rescale(sums);
            adds = !fresh;
            pack();
        }
        start_sums(adds);
        finish_sums();
        store_tile();
    }

  private:
    int group() const
    {
        return warp / (WARPGROUP / WARP);
    }

    Query query_of(const Note &note, int half) const
    {
        return {note.head, note.position + warp * BAND + row_in_band(half)};
    }

    void pass_turn() const
    {
        if (PINGPONG)
            named_barrier_arrive(1 + (group() + 1) % CONSUMERS, 2 * WARPGROUP);
    }

    static void release(Ring &ring)
    {
        ring.release_if(threadIdx.x % WARP == 0);
        ring.advance();
    }

    // False if there is no tile left.
    bool open_tile()
    {
        shared.queries.wait();
        const Note &note = Shared::note(tile);
        // By shuffle, so that ptxas can prove that the loop is uniform.
        key = __shfl_sync(ALL_LANES, note.keys.first, 0);
        end = __shfl_sync(ALL_LANES, note.keys.end, 0);
        if (end == 0)
            return false;
        int first = note.position + warp * BAND;
        clear = {note.sequence.seen_by(call, first + BAND - 1).first,
                 note.sequence.seen_by(call, first).end};
        softmax = {};
        if (HOLD)
            hold_queries();
        return true;
    }

    void hold_queries()
    {
        u32 lane = threadIdx.x % WARP;
#pragma unroll
        for (int i = 0; i < DEPTH_STEPS; i++) {
            u32 words[4];
            u32 slab = shared.q_tile() + i / STEPS_PER_SLAB * TILE_M * ROW_BYTES;
            load_matrices<false>(
                slab + swizzled(warp * BAND + lane % BAND, i % STEPS_PER_SLAB * 2 + lane / BAND),
                words);
            held[i] = {words[0], words[1], words[2], words[3]};
            wgmma_pin(held[i]);
        }
    }

    void start_scores()
    {
        u64 queries = wgmma_descriptor(shared.q_tile() + group() * WGMMA_M * ROW_BYTES, 0);
        u64 keys = wgmma_descriptor(shared.k_tile(), 0);
        wgmma_pin(queries);
        wgmma_pin(keys);
        shared.keys.wait();
        if (PINGPONG)
            named_barrier(1 + group(), 2 * WARPGROUP);
        wgmma_begin();
#pragma unroll
        for (int i = 0; i < DEPTH_STEPS; i++) {
            u64 step = wgmma_advance(keys, depth_offset(i, TILE_N));
            if constexpr (HOLD)
                multiply_by_keys(scores, held[i], step, i > 0);
            else
                multiply_by_keys(scores, wgmma_advance(queries, depth_offset(i, TILE_M)), step,
                                 i > 0);
        }
        wgmma_commit();
    }

    // So many products were started after that of the scores.
    template <int LATER>
    void weigh(bool fresh)
    {
        const Note &note = Shared::note(tile);
        auto query = [&](int half) { return query_of(note, half); };
        Addends<TILE_N / 2> addends;
        if (MASK)
            addends.load(call, note.sequence, key, query);
        wgmma_wait<LATER>();
        wgmma_pin(scores);
        release(shared.keys);
        // Only a product that has used them shows that the loads of a held Q are over.
        if (HOLD ? fresh : key + TILE_N >= end)
            release(shared.queries);
        shape_scores(scores, addends, call, note.sequence, key, clear, query);
        softmax.weigh(scores, call);
        wgmma_pin(scores);
    }

    void pack()
    {
#pragma unroll
        for (int i = 0; i < TILE_N / WGMMA_K; i++) {
            weights[i] = pack_weights(scores + i * (WGMMA_K / 2));
            wgmma_pin(weights[i]);
        }
        wgmma_pin(sums);
    }

    void start_sums(u32 adds)
    {
        u64 values = wgmma_descriptor(shared.v_tile(), TILE_N * ROW_BYTES);
        shared.values.wait();
        wgmma_begin();
#pragma unroll
        for (int i = 0; i < TILE_N / WGMMA_K; i++)
            multiply_by_values(sums, weights[i], wgmma_advance(values, i * WGMMA_K * ROW_BYTES),
                               i > 0 ? 1 : adds);
        wgmma_commit();
    }

    void finish_sums()
    {
        // This has passed before. Its branch keeps ptxas from moving the next wait above the
        // softmax.
        shared.values.wait();
        wgmma_wait<0>();
        wgmma_pin(sums);
        release(shared.values);
    }

    void conclude_tile()
    {
        const Note &note = Shared::note(tile++);
#pragma unroll
        for (int half = 0; half < 2; half++)
            normalisers[half] =
                conclude(softmax, half, call, note.sequence, query_of(note, half), note.column);
    }

    // The one that was concluded last.
    void store_tile() const
    {
        const Note note = Shared::note(tile - 1);
#pragma unroll
        for (int half = 0; half < 2; half++)
            store_row(sums, half, normalisers[half], call, note.sequence, query_of(note, half),
                      PARTS > 1 ? note.column : 0);
    }

    const attention_call &call;
    const int warp; // among the consumers
    Shared shared;
    u32 tile = 0;
    int key = 0, end = 0;
    Span clear = {};
    Softmax softmax;
    float normalisers[2] = {};
    uint4 held[DEPTH_STEPS] = {};
    float scores[TILE_N / 2] = {};
    uint4 weights[TILE_N / WGMMA_K] = {};
    float sums[COLUMNS / 2] = {};
};

extern "C" __global__ void __launch_bounds__(HOPPER_BLOCK_THREADS(TILE_M), 1)
    attention(const __grid_constant__ hopper_attention arguments)
{
    enum { QUERY_WARP, KEY_WARP, VALUE_WARP };
    // The loaders give up their last registers only for the largest tiles.
    constexpr int ROOM = SOFTCAP ? 172 : 196;
    constexpr bool CROWDED = HOPPER_TILE_REGISTERS(TILE_N, COLUMNS, HOLD ? DIM : 0) > ROOM;
    constexpr int LOADER_REGISTERS = CONSUMERS == 3 ? 32 : CROWDED ? 24 : 40;
    constexpr int CONSUMER_REGISTERS = CONSUMERS == 3 ? 160 : CROWDED ? 240 : 232;
    Shared shared;
    int warp = warp_index();
    if (warp <= VALUE_WARP && elect_one())
        tma_prefetch_map(&arguments.q + warp);
    shared.queries.init(warp, CONSUMER_WARPS);
    shared.keys.init(warp, CONSUMER_WARPS);
    shared.values.init(warp, CONSUMER_WARPS);
    __syncthreads();
    wait_for_previous_kernel();
    let_next_kernel_start();

    if (warp < WARPGROUP / WARP) {
        if (CONSUMERS > 1)
            registers_shrink<LOADER_REGISTERS>();
        if (warp == QUERY_WARP)
            load_queries(arguments, shared);
        else if (warp == KEY_WARP)
            load_keys<false>(arguments, shared);
        else if (warp == VALUE_WARP)
            load_keys<true>(arguments, shared);
    } else {
        if (CONSUMERS > 1)
            registers_grow<CONSUMER_REGISTERS>();
        Consumer(arguments.call, warp - WARPGROUP / WARP).run();
    }
}
