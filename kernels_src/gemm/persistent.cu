// GEMM on Hopper for products with many tiles. Each block stays on its SM and takes tile after
// tile, with the producer running ahead into the next. Finished tiles leave in chunks
// (gemm/chunks.cuh) or, if D is f32 or gated, straight from their fragments.
//
// Parameters: those of gemm/hopper.cuh and gemm/fragments.cuh, and STORE.
#include "gemm/stream_k.cuh"

#if STORE == STORE_FRAGMENTS
#include "gemm/tile_fragments.cuh"

constexpr int STAGED_STAGES = 0;
constexpr bool CLEARS_SUMS = false;

inline void load_staged(Producer &, const persistent_arguments &, Tile)
{
}

// As in gemm/chunks.cuh, but nothing is left for later.
struct Results {
    const persistent_arguments &arguments;
    Consumer &consumer;
    Tile tile = {};

    void take(const Sum (&sums)[SUMS]) const
    {
        store_fragments(arguments.output, consumer, tile, sums);
    }

    static void store_last()
    {
        Consumer::sync_all();
    }

    static void store_unheld()
    {
    }

    static void store_some(bool)
    {
    }
};
#else
#include "gemm/chunks.cuh"
#endif

inline void produce(const persistent_arguments &arguments, const Team &team, Ring ring)
{
    Producer producer(arguments, team, ring);
    Job job(arguments.schedule);
    if (STORE == STORE_TMA && elect_one())
        tma_prefetch_map(&arguments.d_vectors);
    do {
        Tile tile = team.tile(locate(arguments.walk, job.unit()));
        int first = job.first_step();
        int steps = job.steps(arguments.loads.parts.steps);
        if (!producer.has_waited) {
            producer.prefetch(tile, first, first + steps);
            finish_start(team);
        }
        // Going back the way it came, a wave starts on what the one before left in the L2.
        bool backwards = arguments.zigzag_wave && job.unit() / arguments.zigzag_wave % 2;
#pragma unroll 1
        for (int step = 0; step < steps; step++)
            producer.load(tile, first + (backwards ? steps - 1 - step : step), steps - step);
        if (job.pieces() > 0)
            load_pieces(producer, job);
        if (!job.is_piece())
            load_staged(producer, arguments, tile);
    } while (job.advance());
    producer.finish();
}

// The stages that follow a job's steps in the ring.
inline int trailing_stages(const Job &job)
{
    return job.pieces() * ceil_div(LAYERS, LAYERS_PER_STAGE) + (job.is_piece() ? 0 : STAGED_STAGES);
}

// In ping-pong: passes over the other consumer's job. False if it was the last.
inline bool skip_job(const persistent_arguments &arguments, Consumer &consumer, Job &job)
{
    consumer.ring.skip(job.steps(arguments.loads.parts.steps) + trailing_stages(job));
    if (!job.advance())
        return false;
    consumer.await_turn();
    return true;
}

inline void multiply_job(Consumer &consumer, int steps, Results &results, Handover &handover,
                         Sum (&sums)[SUMS])
{
    Consumer::clear<CLEARS_SUMS>(sums);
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
    Results results{arguments, consumer};
    Handover handover;
    Job job(arguments.schedule);
    for (bool skips = PINGPONG && consumer.index == 1;; skips = PINGPONG) {
        if (skips && !skip_job(arguments, consumer, job))
            return false;
        Sum sums[SUMS];
        prefetch_scales(arguments.output, team.tile(locate(arguments.walk, job.unit())));
        multiply_job(consumer, job.steps(arguments.loads.parts.steps), results, handover, sums);

        const Job done = job;
        bool more = job.advance();
        if (PINGPONG && more && trailing_stages(done) == 0)
            consumer.pass_turn();
        results.tile = team.tile(locate(arguments.walk, done.unit()));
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
    run_roles(arguments);
}
