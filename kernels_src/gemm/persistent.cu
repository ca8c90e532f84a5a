// 16-bit GEMM on Hopper for products with many tiles. Each block stays on its SM and takes tile
// after tile, with the producer running ahead into the next.
//
// A finished tile is rounded into registers, at half the size of its sums, and leaves in 64 x 64
// chunks through shared memory and TMA. The tensor cores need not wait for that:
//   in ping-pong   the other consumer is multiplying the next tile meanwhile;
//   otherwise      consumers share larger tiles, and store one chunk in each step of the next.
// If C is read, its chunks come through the ring after the tile's last step.
//
// Parameters: those of gemm/hopper.cuh, and READS_C.
#include "gemm/stream_k.cuh"

constexpr int STRIP_CHUNKS = ceil_div(TILE_N, int(CHUNK));
constexpr int CHUNKS = STRIPS * STRIP_CHUNKS; // of each consumer
constexpr int CHUNK_REGISTERS = CHUNK * CHUNK / 2 / WARPGROUP;
constexpr int CHUNKS_PER_STAGE = STAGE_BYTES / (BANDS * CHUNK_BYTES); // of each consumer

// The chunks that have no registers to wait in are stored at once.
constexpr int LOOP_REGISTERS = 32;
constexpr int CHUNKS_AT_ONCE =
    PINGPONG
        ? CHUNKS
        : CHUNKS - smaller(CHUNKS, (CONSUMER_REGISTERS - LOOP_REGISTERS - SUMS) / CHUNK_REGISTERS);

static_assert(TILE_N >= CHUNK && CHUNK == WGMMA_M && CHUNK == SLAB_WIDTH);
static_assert(BANDS * CHUNKS == HOPPER_CHUNKS(TILE_M, TILE_N));

// A strip's last chunk overlaps the one before, rather than the next tile.
constexpr int chunk_column(int chunk)
{
    return smaller(chunk % STRIP_CHUNKS * CHUNK, TILE_N - CHUNK);
}

// A chunk's corner in C, as TMA counts.
inline int2 chunk_corner(Tile tile, int band, int chunk)
{
    int row = tile.row + band * CONSUMER_ROWS + chunk / STRIP_CHUNKS * CHUNK;
    int column = tile.column + chunk_column(chunk);
    return SWAP ? int2{row, column} : int2{column, row};
}

// This lane's address for moving 16 columns of its warp's fragments to or from a chunk.
inline u32 matrices_offset(int sixteen)
{
    u32 lane = threadIdx.x % WARP;
    u32 warp = threadIdx.x / WARP % 4;
    if (SWAP)
        return sixteen * 16 * SLAB_ROW_BYTES +
               swizzled(lane % 8 + lane / 16 * 8, 2 * warp + lane / 8 % 2);
    return swizzled(16 * warp + lane % 16, lane / 16) ^ sixteen * 16 * sizeof(Element);
}

inline void load_c(Producer &producer, const tensor_map &c, Tile tile)
{
#pragma unroll 1
    for (int first = 0; first < CHUNKS; first += CHUNKS_PER_STAGE) {
        int count = BANDS * min(CHUNKS_PER_STAGE, CHUNKS - first);
        u32 barrier = producer.ring.claim();
        if (elect_one())
            mbarrier_expect(barrier, count * CHUNK_BYTES);
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            int2 corner = chunk_corner(tile, i % BANDS, first + i / BANDS);
            if (elect_one())
                tma_load(stage_address(producer.ring.stage()) + i * CHUNK_BYTES, &c, corner.x,
                         corner.y, barrier, cache_policy(false));
        }
        producer.ring.advance();
    }
}

inline void produce(const persistent_arguments &arguments, const Team &team, Ring ring)
{
    Producer producer(arguments.loads, team, ring, arguments.left, arguments.right);
    Job job(arguments.schedule);
    if (elect_one())
        tma_prefetch_map(&arguments.c_vectors);
    do {
        Tile tile = team.tile(arguments.walk, job.unit());
        int first = job.first_step();
        int steps = job.steps(arguments.loads.steps);
        if (!producer.has_waited) {
            producer.prefetch(tile, first, first + steps);
            finish_start(team);
        }
        // Going back the way it came, a wave starts on what the one before left in the L2.
        bool backwards = arguments.zigzag_wave && job.unit() / arguments.zigzag_wave % 2;
#pragma unroll 1
        for (int step = 0; step < steps; step++)
            producer.load(tile, first + (backwards ? steps - 1 - step : step));
        if (job.pieces() > 0)
            load_pieces(producer, job);
        if (READS_C && !job.is_piece())
            load_c(producer, arguments.old_c, tile);
    } while (job.advance());
    producer.finish();
}

// A consumer's rounded part of a tile, on its way to C.
struct Results {
    const persistent_arguments &arguments;
    Consumer &consumer;
    bool issues_stores = threadIdx.x % WARPGROUP == 0;
    Tile tile = {};
    int next = CHUNKS; // the first chunk still to be stored
    int buffer = 0;
    u32 pairs[CHUNKS][CHUNK_REGISTERS];

    Results(const persistent_arguments &arguments, Consumer &consumer)
        : arguments(arguments), consumer(consumer)
    {
    }

    void round_chunk(const float *sums, u32 old_chunk, u32 *to) const
    {
#pragma unroll
        for (int i = 0; i < CHUNK_REGISTERS; i += 4) {
            u32 old[4];
            if constexpr (READS_C)
                load_matrices<SWAP>(old_chunk + matrices_offset(i / 4), old);
#pragma unroll
            for (int j = 0; j < 4; j++) {
                float2 pair = {arguments.alpha * sums[2 * (i + j)],
                               arguments.alpha * sums[2 * (i + j) + 1]};
                if constexpr (READS_C) {
                    pair.x += arguments.beta * widen_pair(old[j]).x;
                    pair.y += arguments.beta * widen_pair(old[j]).y;
                }
                to[i + j] = narrow_pair(pair.x, pair.y);
            }
        }
    }

    void take(const float (&sums)[SUMS])
    {
        Ring &ring = consumer.ring;
#pragma unroll
        for (int chunk = 0; chunk < CHUNKS; chunk++) {
            int slot = chunk % CHUNKS_PER_STAGE;
            if (READS_C && slot == 0)
                ring.wait();
            round_chunk(sums + chunk / STRIP_CHUNKS * STRIP_SUMS + chunk_column(chunk) / 2,
                        stage_address(ring.stage()) +
                            (slot * BANDS + consumer.band()) * CHUNK_BYTES,
                        pairs[chunk]);
            if (READS_C && (slot == CHUNKS_PER_STAGE - 1 || chunk == CHUNKS - 1))
                consumer.finish_reading();
        }
        next = 0;
    }

    // A loop here would become an index, and put `pairs` in local memory.
    template <int FIRST>
    void stage_next(u32 staging) const
    {
        if constexpr (FIRST < CHUNKS) {
            if (FIRST < CHUNKS - 1 && next != FIRST)
                return stage_next<FIRST + 1>(staging);
#pragma unroll
            for (int i = 0; i < CHUNK_REGISTERS; i += 4)
                store_matrices<SWAP>(staging + matrices_offset(i / 4), &pairs[FIRST][i]);
        }
    }

    // The columns after C's last whole vector, if the staged chunk has them.
    void store_ragged_end(int2 corner, u32 staging) const
    {
        u32 end = whole_columns() - corner.x; // within the chunk
        int row = int(threadIdx.x % WARPGROUP);
        if (end >= CHUNK || row >= min(CHUNK, arguments.m - corner.y))
            return;
        Element *c = static_cast<Element *>(arguments.c) + (corner.y + row) * arguments.ldc +
                     whole_columns();
#pragma unroll 1
        for (int i = 0; i < arguments.n % STORE_VECTOR; i++)
            c[i] =
                load_shared_16(staging + swizzled(row, end / STORE_VECTOR) + i * sizeof(Element));
    }

    int whole_columns() const
    {
        return arguments.n & -STORE_VECTOR;
    }

    // Stores the next chunk through free shared memory. It is known to be FIRST or later, and that
    // tells the compiler which registers are free.
    template <int FIRST>
    void store_through(u32 staging)
    {
        stage_next<FIRST>(staging);
        fence_for_tma();
        consumer.sync();
        int2 corner = chunk_corner(tile, consumer.band(), next);
        if (issues_stores) {
            if (corner.x < whole_columns() && corner.y < arguments.m)
                tma_store(&arguments.c_vectors, corner.x, corner.y, staging,
                          cache_policy(arguments.c_written_once));
            tma_store_commit();
        }
        if (whole_columns() != arguments.n)
            store_ragged_end(corner, staging);
        next++;
    }

    template <int FIRST>
    void store_next()
    {
        if (issues_stores && arguments.buffers == 1)
            tma_store_wait<0>();
        else if (issues_stores)
            tma_store_wait<1>();
        consumer.sync();
        store_through<FIRST>(stage_address(arguments.loads.stages) +
                             (buffer * CONSUMERS + consumer.index) * CHUNK_BYTES);
        buffer ^= arguments.buffers - 1;
    }

    // The ring has room for the whole of the last tile, so no chunk waits for another.
    void store_last()
    {
        Consumer::sync_all();
#pragma unroll 1
        while (next < CHUNKS)
            store_through<0>(stage_address(0) + (next * BANDS + consumer.band()) * CHUNK_BYTES);
    }

    void store_unheld()
    {
#pragma unroll 1
        while (next < CHUNKS_AT_ONCE)
            store_next<0>();
    }

    // In a step of the next job. If that job is short, its last step takes all that is left.
    void store_some(bool last_step)
    {
#pragma unroll 1
        while (CHUNKS_AT_ONCE < CHUNKS && next < CHUNKS) {
            store_next<CHUNKS_AT_ONCE>();
            if (!last_step)
                break;
        }
    }
};

// The stages that follow a job's steps in the ring.
inline int trailing_stages(const Job &job)
{
    return job.pieces() * ceil_div(LAYERS, LAYERS_PER_STAGE) +
           (READS_C && !job.is_piece() ? ceil_div(CHUNKS, CHUNKS_PER_STAGE) : 0);
}

// In ping-pong: passes over the other consumer's job. False if it was the last.
inline bool skip_job(const persistent_arguments &arguments, Consumer &consumer, Job &job)
{
    consumer.ring.skip(job.steps(arguments.loads.steps) + trailing_stages(job));
    if (!job.advance())
        return false;
    consumer.await_turn();
    return true;
}

inline void multiply_job(Consumer &consumer, int steps, Results &results, Handover &handover,
                         float (&sums)[SUMS])
{
    // If the sums were left unset ptxas would keep the last tile's alive, and there is not always
    // room for that.
    Consumer::clear<(CHUNKS_AT_ONCE > 0)>(sums);
    int step = 0;
#pragma unroll 1
    do {
        consumer.multiply(sums, step == 0);
        results.store_some(++step == steps);
        if (!PINGPONG)
            handover.announce(consumer);
    } while (step < steps);
}

// Returns true if it ended with the block's last tile, and so has passed Consumer::sync_all.
inline bool run_jobs(const persistent_arguments &arguments, const Team &team, Consumer &consumer)
{
    Results results(arguments, consumer);
    Handover handover;
    Job job(arguments.schedule);
    for (bool skips = PINGPONG && consumer.index == 1;; skips = PINGPONG) {
        if (skips && !skip_job(arguments, consumer, job))
            return false;
        float sums[SUMS];
        multiply_job(consumer, job.steps(arguments.loads.steps), results, handover, sums);

        const Job done = job;
        bool more = job.advance();
        if (PINGPONG && more && trailing_stages(done) == 0)
            consumer.pass_turn();
        results.tile = team.tile(arguments.walk, done.unit());
        consumer.finish(sums);

        if (done.is_piece()) {
            handover.store(piece_address(arguments.schedule, team, done.index()), consumer, sums);
            if (PINGPONG || !more)
                handover.announce(consumer);
            if (!more)
                return false;
            continue;
        }
        if (!done.is_whole())
            add_pieces(consumer, done, sums);
        results.take(sums);
        if (!more) {
            results.store_last();
            return true;
        }
        if (PINGPONG && trailing_stages(done) > 0)
            consumer.pass_turn();
        results.store_unheld();
    }
}

inline void consume(const persistent_arguments &arguments, const Team &team, Consumer consumer)
{
    wait_for_previous_kernel();
    if (!run_jobs(arguments, team, consumer))
        Consumer::sync_all();
    if (threadIdx.x % WARPGROUP == 0)
        tma_store_wait<0>();
}

extern "C" __global__ void __launch_bounds__(THREADS, 1)
    gemm(const __grid_constant__ persistent_arguments arguments)
{
    Team team(arguments.loads);
    int warp = warp_index();
    Ring ring = begin_start(arguments.loads, team, warp, arguments.left, arguments.right);
    if (warp >= PRODUCER_WARP) {
        if constexpr (TRADES_REGISTERS)
            registers_shrink<PRODUCER_REGISTERS>();
        if (warp == PRODUCER_WARP)
            produce(arguments, team, ring);
        else
            finish_start(team);
    } else {
        finish_start(team);
        if constexpr (TRADES_REGISTERS)
            registers_grow<CONSUMER_REGISTERS>();
        consume(arguments, team, Consumer(team, ring, warp));
    }
}
