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

template <class Visit>
inline void for_each_tile(const hopper_attention &arguments, Visit visit)
{
    const attention_call &call = arguments.call;
    for_each_place(arguments.walk, call.heads, [&](Place place) {
        Sequence sequence = Sequence::of(call, place.batch);
        int first = place.tile * TILE_M;
        if (RAGGED && first >= sequence.queries.count)
            return;
        int last = smaller(first + TILE_M, sequence.queries.count) - 1;
        int key = sequence.seen_by(call, first).first / TILE_N * TILE_N;
        // Queries that see nothing get their zeros from one masked step.
        int end = larger(sequence.seen_by(call, last).end, key + 1);
        visit(Note{sequence, place.head, place.column, first, {key, end}});
    });
}

// Of a box of ROWS from `row` on, of which only so many are to be read: see attention/hopper.h.
template <int ROWS>
inline int4 ragged_corner(const attention_tensor &tensor, const Element *row, int valid)
{
    int lacking = larger(ROWS - valid, 0);
    u64 offset =
        u64(row - static_cast<const Element *>(tensor.data) - lacking * tensor.row_stride) *
        ELEMENT_BYTES;
    return {0, lacking, int(offset % (1ull << OFFSET_HIGH_SHIFT) >> OFFSET_LOW_SHIFT),
            int(offset >> OFFSET_HIGH_SHIFT)};
}

inline int4 corner_of_queries(const attention_call &call, const Note &note)
{
    const Sequence &sequence = note.sequence;
    if (!RAGGED)
        return {0, note.position, note.head, sequence.batch};
    return ragged_corner<TILE_M>(call.q,
                                 sequence.query_row<Element>(call.q, note.head, note.position),
                                 sequence.queries.count - note.position);
}

inline int4 corner_of_keys(const attention_call &call, const attention_tensor &tensor,
                           const Sequence &sequence, int head, int key)
{
    if (!RAGGED && !PAGE_ROWS)
        return {0, key, head, sequence.batch};
    if (key >= sequence.keys.count)
        return {0, BOX_ROWS, 0, 0};
    return ragged_corner<BOX_ROWS>(tensor, sequence.key_row(call, tensor, head, key),
                                   sequence.keys.count - key);
}

inline void load_queries(const hopper_attention &arguments, Shared &shared)
{
    u32 count = 0;
    for_each_tile(arguments, [&](const Note &note) {
        int4 corner = corner_of_queries(arguments.call, note);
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

template <bool VALUES>
inline void load_box(const hopper_attention &arguments, u32 to, int4 corner, int column,
                     u32 barrier)
{
#pragma unroll 1
    for (int x = 0; x < (VALUES ? COLUMNS : DIM); x += HEAD_SLAB) {
        corner.x = VALUES ? column + x : x;
        tma_load(to, VALUES ? &arguments.v : &arguments.k, corner, barrier);
        to += TILE_N * ROW_BYTES;
    }
}

// A step's keys come in one box or, if they are paged, in one from each of the first lanes.
template <bool VALUES>
inline void load_keys(const hopper_attention &arguments, Shared &shared)
{
    constexpr int BOXES = TILE_N / BOX_ROWS;
    static_assert(BOXES <= (PAGE_ROWS ? WARP : 1));
    const attention_call &call = arguments.call;
    Ring &ring = VALUES ? shared.values : shared.keys;
    int box = PAGE_ROWS ? int(threadIdx.x % WARP) : 0;
    for_each_tile(arguments, [&](const Note &note) {
        int head = int(u32(note.head) / (u32(call.heads) / u32(call.kv_heads)));
#pragma unroll 1
        for (int key = note.keys.first; key < note.keys.end; key += TILE_N) {
            int4 corner = corner_of_keys(call, VALUES ? call.v : call.k, note.sequence, head,
                                         key + box * BOX_ROWS);
            u32 to = (VALUES ? shared.v_tile() : shared.k_tile()) + box * (BOX_ROWS * ROW_BYTES);
            u32 barrier = ring.claim();
            if (elect_one())
                mbarrier_expect(barrier, VALUES ? V_BYTES : K_BYTES);
            if (PAGE_ROWS ? box < BOXES : elect_one())
                load_box<VALUES>(arguments, to, corner, note.column, barrier);
            __syncwarp();
            ring.advance();
        }
    });
}
