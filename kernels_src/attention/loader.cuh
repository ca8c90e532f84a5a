// The loading warpgroup of attention/hopper.cu, and what it shares with the others. One warp each
// serves Q, K and V, and each walks the tiles by itself.
#pragma once

#include "attention/hopper.h"
#include "attention/walk.cuh"
#include "device/ring.cuh"
#include "device/shared.cuh"
#include "device/tma.cuh"

constexpr int Q_BYTES = HEAD_TILE_BYTES(TILE_M, DIM);
constexpr int K_BYTES = HEAD_TILE_BYTES(TILE_N, DIM);
constexpr int V_BYTES = HEAD_TILE_BYTES(TILE_N, COLUMNS);
constexpr int ROW_BYTES = HEAD_SLAB * ELEMENT_BYTES;

// A tile, as the loader tells the others of it.
struct Note {
    Sequence sequence;
    int head, column, position;
    Span keys; // starts on a step. It is empty only in the note that ends the work
};

// When a note is written, a reader may still be storing the tile three before it.
constexpr int NOTES = 4;
static_assert(Q_STAGES <= 2);

struct Shared {
    static constexpr int RING_BYTES = HOPPER_DEEPEST_RING * Ring::BARRIER_BYTES_PER_STAGE;
    static_assert(3 * RING_BYTES + NOTES * sizeof(Note) <= HOPPER_HEADER_BYTES);

    Ring queries{start(), Q_STAGES};
    Ring keys{start() + RING_BYTES, K_STAGES};
    Ring values{start() + 2 * RING_BYTES, V_STAGES};

    static Note &note(u32 count)
    {
        return reinterpret_cast<Note *>(shared_memory + 3 * RING_BYTES)[count % NOTES];
    }

    u32 q_tile() const
    {
        return start() + HOPPER_HEADER_BYTES + queries.stage() * Q_BYTES;
    }

    u32 k_tile() const
    {
        return start() + HOPPER_HEADER_BYTES + Q_STAGES * Q_BYTES + keys.stage() * K_BYTES;
    }

    u32 v_tile() const
    {
        return start() + HOPPER_HEADER_BYTES + Q_STAGES * Q_BYTES + K_STAGES * K_BYTES +
               values.stage() * V_BYTES;
    }

  private:
    static u32 start()
    {
        return shared_address(shared_memory);
    }
};

inline int own_rank()
{
    return CLUSTER > 1 ? int(cluster_rank()) : 0;
}

// A cluster's blocks have neighbouring tiles, and step through all the keys that any of them sees.
template <class Visit>
inline void for_each_tile(const hopper_attention &arguments, Visit visit)
{
    const attention_call &call = arguments.call;
    for_each_place(
        arguments.walk, call.heads, blockIdx.x / CLUSTER, gridDim.x / CLUSTER, [&](Place place) {
            Sequence sequence = Sequence::of(call, place.batch);
            int first = place.tile * (CLUSTER * TILE_M);
            if (RAGGED && first >= sequence.queries.count)
                return;
            int last = smaller(first + CLUSTER * TILE_M, sequence.queries.count) - 1;
            int key = sequence.seen_by(call, first).first / TILE_N * TILE_N;
            // Queries that see nothing get their zeros from one masked step.
            int end = larger(sequence.seen_by(call, last).end, key + 1);
            visit(
                Note{sequence, place.head, place.column, first + own_rank() * TILE_M, {key, end}});
        });
}

// For a map that starts `longest` rows early: see attention/hopper.h.
inline Corner5 corner_within(Rows rows, int longest, int row, int head, int batch)
{
    return {0, longest - rows.count + row, rows.start + rows.count, head, batch};
}

inline void load_queries(const hopper_attention &arguments, Shared &shared)
{
    u32 count = 0;
    for_each_tile(arguments, [&](const Note &note) {
        const Sequence &sequence = note.sequence;
        Corner5 corner = RAGGED ? corner_within(sequence.queries, arguments.call.q_len,
                                                note.position, note.head, sequence.batch)
                                : Corner5{0, note.position, 0, note.head, sequence.batch};
        if (Q_STAGES == 1 && !HOLD && count > 0 && elect_one()) {
#pragma unroll 1
            for (corner.x = 0; corner.x < DIM; corner.x += HEAD_SLAB)
                tma_prefetch(&arguments.q, corner);
        }
        u32 barrier = shared.queries.claim();
        if (elect_one()) {
            Shared::note(count) = note;
            mbarrier_expect(barrier, Q_BYTES);
#pragma unroll 1
            for (corner.x = 0; corner.x < DIM; corner.x += HEAD_SLAB)
                tma_load(shared.q_tile() + corner.x / HEAD_SLAB * (TILE_M * ROW_BYTES),
                         &arguments.q, corner, barrier);
        }
        shared.queries.advance();
        count++;
    });
    u32 barrier = shared.queries.claim();
    if (elect_one()) {
        Shared::note(count).keys = {0, 0};
        mbarrier_expect(barrier, 0);
    }
}

inline Corner5 corner_of_key(const attention_call &call, const Sequence &sequence, int head,
                             int key)
{
    if (PAGE_ROWS) {
        int row = int(u32(key) % larger(PAGE_ROWS, 1));
        if (key >= sequence.keys.count)
            return {0, PAGE_ROWS, 0, head, 0};
        Rows valid = {0, smaller(sequence.keys.count - (key - row), PAGE_ROWS)};
        return corner_within(valid, PAGE_ROWS, row, head, sequence.page_of(call, key));
    }
    return RAGGED ? corner_within(sequence.keys, call.kv_len, key, head, sequence.batch)
                  : Corner5{0, key, 0, head, sequence.batch};
}

// A step's keys come in boxes of BOX_ROWS: one from each block of a cluster or, if they are paged,
// one from each of the first lanes.
template <bool VALUES>
inline void load_keys(const hopper_attention &arguments, Shared &shared)
{
    constexpr int BOXES = TILE_N / BOX_ROWS;
    static_assert(PAGE_ROWS ? CLUSTER == 1 && BOXES <= WARP : BOXES == CLUSTER);
    const attention_call &call = arguments.call;
    const tensor_map *map = VALUES ? &arguments.v : &arguments.k;
    Ring &ring = VALUES ? shared.values : shared.keys;
    int box = PAGE_ROWS ? int(threadIdx.x % WARP) : own_rank();
    for_each_tile(arguments, [&](const Note &note) {
        int head = int(u32(note.head) / (u32(call.heads) / u32(call.kv_heads)));
#pragma unroll 1
        for (int key = note.keys.first; key < note.keys.end; key += TILE_N) {
            Corner5 corner = corner_of_key(call, note.sequence, head, key + box * BOX_ROWS);
            u32 to = (VALUES ? shared.v_tile() : shared.k_tile()) + box * (BOX_ROWS * ROW_BYTES);
            u32 barrier = ring.claim();
            if (elect_one())
                mbarrier_expect(barrier, VALUES ? V_BYTES : K_BYTES);
            if (PAGE_ROWS ? box < BOXES : elect_one()) {
#pragma unroll 1
                for (int x = 0; x < (VALUES ? COLUMNS : DIM); x += HEAD_SLAB) {
                    corner.x = VALUES ? note.column + x : x;
                    if (CLUSTER > 1)
                        tma_multicast(to, map, corner, barrier, (1 << CLUSTER) - 1);
                    else
                        tma_load(to, map, corner, barrier);
                    to += TILE_N * ROW_BYTES;
                }
            }
            __syncwarp();
            ring.advance();
        }
    });
    if (CLUSTER > 1)
        ring.drain();
}
