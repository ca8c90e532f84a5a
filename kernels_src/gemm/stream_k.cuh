// How the persistent family deals out its work, and shares a last wave that would leave SMs idle.
//
// In the whole waves a cluster takes every cluster_count()-th unit. In the last wave the first
// clusters are helpers, and each of the others owns one unit:
//
//     k ->   | the owner's steps                | piece | piece |
//
// Helpers take the pieces in turn and leave their fp32 sums in a workspace. An owner adds its
// pieces in order. All owners move through k together, so they still share operands in the L2.
//
// A helper never waits, and blocks start in the order of their indices. So an owner only waits for
// blocks that are running or done, however few SMs the kernel gets.
#pragma once

#include "gemm/consumer.cuh"

// Sums lie as the threads hold them: a layer is one quad of every thread that has a tile.
constexpr int LAYER_THREADS = BANDS * WARPGROUP;
constexpr int LAYERS = SUMS / 4;
constexpr int LAYER_BYTES = LAYER_THREADS * int(sizeof(Quad));
constexpr int LAYERS_PER_STAGE = STAGE_BYTES / LAYER_BYTES;

// Two NaNs that no sum is, and that other data in a workspace matches only by a chance of 2^-64.
// The owner clears each flag, so a workspace needs no preparing.
constexpr u64 PIECE_READY = 0xffa5c3e1'ff96b7d2;

static_assert(BANDS * sizeof(PIECE_READY) <= PIECE_FLAG_BYTES);

// A cluster's current run of steps.
struct Job {
    const stream_schedule &schedule;
    u32 position = cluster_index(); // a unit of the whole waves, or else past them

    explicit Job(const stream_schedule &schedule) : schedule(schedule)
    {
    }

    bool is_whole() const
    {
        return position < schedule.whole_units;
    }

    bool is_piece() const
    {
        return !is_whole() && cluster_index() < schedule.helpers;
    }

    // Piece p belongs to shared unit p % shared_units. An owner's index is that of its first piece.
    u32 index() const
    {
        return position - schedule.whole_units - (is_piece() ? 0 : schedule.helpers);
    }

    u32 unit() const
    {
        if (is_whole())
            return position;
        return schedule.whole_units + index() - round() * schedule.shared_units.value;
    }

    int first_step() const
    {
        return is_piece() ? schedule.owner_steps + int(round()) * schedule.piece_steps : 0;
    }

    int steps(int whole_steps) const
    {
        return is_whole() ? whole_steps : is_piece() ? schedule.piece_steps : schedule.owner_steps;
    }

    // How many pieces an owner adds.
    int pieces() const
    {
        return is_whole() || is_piece() ? 0 : int(divide(schedule.pieces, schedule.shared_units));
    }

    // False when the cluster has no more.
    bool advance()
    {
        if (!is_whole() && !is_piece())
            return false;
        position += is_whole() ? cluster_count() : schedule.helpers;
        return is_whole() || index() < schedule.pieces;
    }

  private:
    u32 round() const
    {
        return divide(index(), schedule.shared_units);
    }
};

// This block's part of a piece: its consumers' flags, then its sums.
inline char *piece_address(const stream_schedule &schedule, const Team &team, u32 piece)
{
    u64 slot = (piece << (team.m_log2 + team.n_log2)) + cluster_rank();
    return static_cast<char *>(schedule.workspace) + slot * PIECE_BYTES(TILE_M, TILE_N);
}

// A helping consumer's side. The flag goes up later than the stores, so that it need not wait for
// them while the tensor cores idle.
struct Handover {
    u64 *flag = nullptr;

    void store(char *piece, const Consumer &consumer, const Sum (&sums)[SUMS])
    {
        Quad *layers =
            reinterpret_cast<Quad *>(piece + PIECE_FLAG_BYTES) + threadIdx.x % LAYER_THREADS;
#pragma unroll
        for (int i = 0; i < LAYERS; i++)
            layers[i * LAYER_THREADS] = four_of(sums, i);
        flag = reinterpret_cast<u64 *>(piece) + consumer.band();
    }

    void announce(const Consumer &consumer)
    {
        if (!flag)
            return;
        consumer.sync();
        if (threadIdx.x % WARPGROUP == 0)
            store_release(flag, PIECE_READY);
        flag = nullptr;
    }
};

// The owner's producer brings each piece in through the ring.
inline void load_pieces(Producer &producer, const Job &job)
{
    const stream_schedule &schedule = job.schedule;
#pragma unroll 1
    for (u32 index = job.index(); index < schedule.pieces; index += schedule.shared_units.value) {
        char *piece = piece_address(schedule, producer.team, index);
        u64 *flag = reinterpret_cast<u64 *>(piece) + threadIdx.x % WARP % BANDS;
        while (!__all_sync(ALL_LANES, load_acquire(flag) == PIECE_READY))
            continue;
        *flag = 0;
        fence_global_for_tma();
#pragma unroll 1
        for (int first = 0; first < LAYERS; first += LAYERS_PER_STAGE) {
            u32 bytes = min(LAYERS_PER_STAGE, LAYERS - first) * LAYER_BYTES;
            u32 barrier = producer.ring.claim();
            if (elect_one()) {
                mbarrier_expect(barrier, bytes);
                load_bytes(stage_address(producer.ring.stage()),
                           piece + PIECE_FLAG_BYTES + first * LAYER_BYTES, bytes, barrier);
            }
            producer.ring.advance();
        }
    }
}

inline void add_pieces(Consumer &consumer, const Job &job, Sum (&sums)[SUMS])
{
    const stream_schedule &schedule = job.schedule;
#pragma unroll 1
    for (u32 index = job.index(); index < schedule.pieces; index += schedule.shared_units.value) {
#pragma unroll
        for (int i = 0; i < LAYERS; i++) {
            int slot = i % LAYERS_PER_STAGE;
            if (slot == 0)
                consumer.ring.wait();
            Quad term =
                load_shared<Quad>(stage_address(consumer.ring.stage()) + slot * LAYER_BYTES +
                                  threadIdx.x % LAYER_THREADS * sizeof(Quad));
#pragma unroll
            for (int j = 0; j < QUAD; j++)
                sums[QUAD * i + j] += term.at[j];
            if (slot == LAYERS_PER_STAGE - 1 || i == LAYERS - 1)
                consumer.finish_reading();
        }
    }
}
