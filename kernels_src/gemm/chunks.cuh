// The persistent family's way of storing a 16-bit D. A finished tile is rounded into registers, at
// half the size of its sums, and leaves in 64 x 64 chunks through shared memory: by TMA or, if D is
// not aligned, by the threads. The tensor cores need not wait for that:
//   in ping-pong   the other consumer is multiplying the next tile meanwhile;
//   otherwise      consumers share larger tiles, and store one chunk in each step of the next.
// With TMA, the chunks of C or else of a residual come through the ring after the tile's last step.
#pragma once

#include "gemm/consumer.cuh"
#include "gemm/epilogue.cuh"

constexpr bool STAGES_C = STORE == STORE_TMA && READS_C;
constexpr bool STAGES_RESIDUAL = STORE == STORE_TMA && !READS_C && RESIDUAL == FORM_OF_D;
constexpr bool STAGES_INPUT = STAGES_C || STAGES_RESIDUAL;

constexpr int STRIP_CHUNKS = ceil_div(TILE_N, int(CHUNK));
constexpr int CHUNKS = STRIPS * STRIP_CHUNKS; // of each consumer
constexpr int CHUNK_REGISTERS = CHUNK * CHUNK / 2 / WARPGROUP;
constexpr int CHUNKS_PER_STAGE = STAGE_BYTES / (BANDS * CHUNK_BYTES); // of each consumer

// The chunks that have no registers to wait in are stored at once.
constexpr int LOOP_REGISTERS = 32 + MULTIPLYING_REGISTERS + (STORE == STORE_ROWS ? 8 : 0);
constexpr int CHUNKS_AT_ONCE =
    PINGPONG || SPLITS
        ? CHUNKS
        : CHUNKS - smaller(CHUNKS,
                           larger(0, CONSUMER_REGISTERS - LOOP_REGISTERS - SUMS) / CHUNK_REGISTERS);

// In ping-pong, an ending with much work stores each chunk before it rounds the next: otherwise
// ptxas starts on all of them at once, and spills. But chunks that overlap must read before any is
// stored.
constexpr bool READS_MATRICES =
    READS_C || RESIDUAL != 0 || OWN_EPILOGUE || INPUT_PER(BIAS) == PER_ELEMENT;
constexpr bool STORES_AS_IT_ROUNDS =
    PINGPONG && !STAGES_INPUT &&
    (READS_MATRICES ? TILE_N % CHUNK == 0
                    : ACTIVATION || BIAS != 0 || SCALE_A == SCALE_LINE || SCALE_B == SCALE_LINE ||
                          STORE == STORE_ROWS);

constexpr int STAGED_STAGES = STAGES_INPUT ? ceil_div(CHUNKS, CHUNKS_PER_STAGE) : 0;
// If the sums were left unset ptxas would keep the last tile's alive, and there is not always room
// for that.
constexpr bool CLEARS_SUMS = CHUNKS_AT_ONCE > 0;

static_assert(TILE_N >= CHUNK && CHUNK == WGMMA_M && CHUNK * sizeof(Out) == SLAB_ROW_BYTES &&
              !GATED);
static_assert(BANDS * CHUNKS == HOPPER_CHUNKS(TILE_M, TILE_N));

// A strip's last chunk overlaps the one before, rather than the next tile.
constexpr int chunk_column(int chunk)
{
    return smaller(chunk % STRIP_CHUNKS * CHUNK, TILE_N - CHUNK);
}

// A chunk's corner in D, as TMA counts.
inline int3 chunk_corner(Tile tile, int band, int chunk)
{
    int row = tile.row + band * CONSUMER_ROWS + chunk / STRIP_CHUNKS * CHUNK;
    int column = tile.column + chunk_column(chunk);
    return SWAP ? int3{row, column, tile.batch} : int3{column, row, tile.batch};
}

// This lane's address for moving 16 columns of its warp's fragments to or from a chunk.
inline u32 matrices_offset(int sixteen)
{
    u32 lane = threadIdx.x % WARP;
    u32 warp = threadIdx.x / WARP % 4;
    if (SWAP)
        return sixteen * 16 * SLAB_ROW_BYTES +
               swizzled(lane % 8 + lane / 16 * 8, 2 * warp + lane / 8 % 2);
    return swizzled(16 * warp + lane % 16, lane / 16) ^ sixteen * 16 * sizeof(Out);
}

inline void load_staged([[maybe_unused]] Producer &producer,
                        [[maybe_unused]] const persistent_arguments &arguments,
                        [[maybe_unused]] Tile tile)
{
#if HAS_WHOLE_OUTPUT
    tile.batch &= arguments.staged_batch_mask;
#pragma unroll 1
    for (int first = 0; STAGES_INPUT && first < CHUNKS; first += CHUNKS_PER_STAGE) {
        int count = BANDS * min(CHUNKS_PER_STAGE, CHUNKS - first);
        u32 barrier = producer.ring.claim();
        if (elect_one())
            mbarrier_expect(barrier, count * CHUNK_BYTES);
#pragma unroll 1
        for (int i = 0; i < count; i++) {
            int3 corner = chunk_corner(tile, i % BANDS, first + i / BANDS);
            if (elect_one())
                tma_load(stage_address(producer.ring.stage()) + i * CHUNK_BYTES, &arguments.staged,
                         corner, barrier, cache_policy(false));
        }
        producer.ring.advance();
    }
#endif
}

// A vector that varies along the tile's width. The lanes of a warp hold it between them: with the
// sums in the registers there is no room for each thread's share, and loads one by one are slow.
template <bool EXISTS>
class WideVector
{
  public:
    template <class Fetch>
    WideVector(Tile tile, Fetch fetch)
    {
#pragma unroll
        for (int i = 0; i < ceil_div(TILE_N, WARP); i++)
            held[i] = EXISTS ? fetch(tile.column + i * WARP + int(threadIdx.x % WARP)) : 0;
    }

    // For this thread's two columns of the fragment that starts there.
    Run<float, 2> at(int column) const
    {
        if (!EXISTS)
            return {};
        int lane = column % WARP + int(threadIdx.x % 4 * 2);
        return {__shfl_sync(ALL_LANES, held[column / WARP], lane),
                __shfl_sync(ALL_LANES, held[column / WARP], lane + 1)};
    }

  private:
    float held[ceil_div(TILE_N, WARP)];
};

constexpr bool HAS_WIDE_BIAS = INPUT_PER(BIAS) == (SWAP ? PER_ROW : PER_COLUMN);

// The vectors that a thread needs for one tile.
struct Vectors {
    WideVector<HAS_WIDE_BIAS> bias;
    WideVector<(SWAP ? SCALE_A : SCALE_B) == SCALE_LINE> right_scales;
    float left_scales[2 * STRIPS];

    Vectors(const Epilogue &epilogue, Tile tile, int band)
        : bias(tile, [&](int place) { return epilogue.bias_at(place, place); }),
          right_scales(tile, [&](int place) {
              return SWAP ? epilogue.row_scale(place) : epilogue.column_scale(place);
          })
    {
#pragma unroll
        for (int i = 0; i < 2 * STRIPS; i++) {
            int place = tile.row + own_row(band, i);
            left_scales[i] = SWAP ? epilogue.column_scale(place) : epilogue.row_scale(place);
        }
    }
};

// A consumer's rounded part of a tile, on its way to D.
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

    // Sum i of this thread's in a chunk.
    static float finish(const Epilogue &epilogue, int3 corner, int i, float sum, float staged,
                        float wide_bias)
    {
        int down = int(threadIdx.x / WARP % 4 * 16 + threadIdx.x % WARP / 4) + i / 2 % 2 * 8;
        int across = int(threadIdx.x % 4 * 2) + i / 4 * 8 + i % 2;
        int row = corner.y + (SWAP ? across : down);
        int column = corner.x + (SWAP ? down : across);
        return epilogue.apply(sum, STAGES_C ? staged : epilogue.c_at(row, column),
                              HAS_WIDE_BIAS ? wide_bias : epilogue.bias_at(row, column),
                              STAGES_RESIDUAL ? staged : epilogue.residual_at(row, column), row,
                              column);
    }

    void round_chunk(const Epilogue &epilogue, const Vectors &vectors, int chunk, const Sum *sums,
                     u32 staged_chunk)
    {
        int3 corner = chunk_corner(tile, consumer.band(), chunk);
#pragma unroll
        for (int i = 0; i < CHUNK_REGISTERS; i += 4) {
            u32 staged[4] = {};
            if constexpr (STAGES_INPUT)
                load_matrices<SWAP>(staged_chunk + matrices_offset(i / 4), staged);
            int column = chunk_column(chunk) + 4 * i;
            const Run<float, 2> biases[] = {vectors.bias.at(column), vectors.bias.at(column + 8)};
            const Run<float, 2> scales[] = {vectors.right_scales.at(column),
                                            vectors.right_scales.at(column + 8)};
#pragma unroll
            for (int j = 0; j < 4; j++) {
                auto pair = bits_as<Run<Out, 2>>(staged[j]);
                float left = vectors.left_scales[chunk / STRIP_CHUNKS * 2 + j % 2];
                float results[2];
#pragma unroll
                for (int x = 0; x < 2; x++) {
                    int at = 2 * (i + j) + x;
                    float right = scales[j / 2].at[x];
                    float sum =
                        Epilogue::dequantise(sums[at], SWAP ? right : left, SWAP ? left : right);
                    results[x] =
                        finish(epilogue, corner, at, sum, widen(pair.at[x]), biases[j / 2].at[x]);
                }
                pairs[chunk][i + j] = narrow_pair(results[0], results[1], Out{});
            }
        }
    }

    template <int INDEX>
    void take_from(const Epilogue &epilogue, const Vectors &vectors, const Sum (&sums)[SUMS])
    {
        constexpr int slot = INDEX % CHUNKS_PER_STAGE;
        Ring &ring = consumer.ring;
        if (STAGES_INPUT && slot == 0)
            ring.wait();
        round_chunk(epilogue, vectors, INDEX,
                    sums + INDEX / STRIP_CHUNKS * STRIP_SUMS + chunk_column(INDEX) / 2,
                    stage_address(ring.stage()) + (slot * BANDS + consumer.band()) * CHUNK_BYTES);
        if (STAGES_INPUT && (slot == CHUNKS_PER_STAGE - 1 || INDEX == CHUNKS - 1))
            consumer.finish_reading();
        if (STORES_AS_IT_ROUNDS)
            store_next<INDEX>();
        if constexpr (INDEX + 1 < CHUNKS)
            take_from<INDEX + 1>(epilogue, vectors, sums);
    }

    void take(const Sum (&sums)[SUMS])
    {
        Epilogue epilogue(arguments.output, tile.batch);
        next = 0;
        take_from<0>(epilogue, Vectors(epilogue, tile, consumer.band()), sums);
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

    u16 *address_of_d(int3 corner, int row, int column) const
    {
        const gemm_matrix &d = arguments.output.d;
        return static_cast<u16 *>(const_cast<void *>(d.data)) + corner.z * d.stride +
               (corner.y + row) * d.ld + corner.x + column;
    }

    // The columns after D's last whole vector, if the staged chunk has them.
    void store_ragged_end(int3 corner, u32 staging) const
    {
        u32 end = whole_columns() - corner.x; // within the chunk
        int row = int(threadIdx.x % WARPGROUP);
        if (end >= CHUNK || row >= min(CHUNK, int(arguments.output.m) - corner.y))
            return;
        u16 *d = address_of_d(corner, row, int(end));
#pragma unroll 1
        for (int i = 0; i < int(arguments.output.n) % STORE_VECTOR; i++)
            d[i] = load_shared<u16>(staging + swizzled(row, end / STORE_VECTOR) + i * sizeof(Out));
    }

    int whole_columns() const
    {
        return int(arguments.output.n) & -STORE_VECTOR;
    }

    void store_by_tma(int3 corner, u32 staging) const
    {
        if (issues_stores) {
            if (corner.x < whole_columns() && corner.y < int(arguments.output.m))
                tma_store(&arguments.d_vectors, corner, staging,
                          cache_policy(arguments.d_written_once));
            tma_store_commit();
        }
        if (whole_columns() != int(arguments.output.n))
            store_ragged_end(corner, staging);
    }

    // A warp takes 16 rows, and its lanes take neighbours.
    void store_by_rows(int3 corner, u32 staging) const
    {
        constexpr int AT_ONCE = 4; // rows
        int first = int(threadIdx.x / WARP % 4 * 16);
        int column = int(threadIdx.x % WARP);
        int rows = int(arguments.output.m) - corner.y;
        int columns = int(arguments.output.n) - corner.x;
        u16 *d = address_of_d(corner, first, column);
#pragma unroll 1
        for (int row = first; row < first + 16; row += AT_ONCE) {
            u16 bits[AT_ONCE][2];
#pragma unroll
            for (int i = 0; i < 2 * AT_ONCE; i++)
                bits[i / 2][i % 2] = load_shared<u16>(
                    staging + swizzled(row + i / 2, (column + i % 2 * WARP) / STORE_VECTOR) +
                    column % STORE_VECTOR * sizeof(Out));
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++, d += arguments.output.d.ld) {
                store_if(d, bits[i][0], row + i < rows && column < columns);
                store_if(d + WARP, bits[i][1], row + i < rows && column + WARP < columns);
            }
        }
    }

    // Stores the next chunk through free shared memory. It is known to be FIRST or later, and that
    // tells the compiler which registers are free.
    template <int FIRST>
    void store_through(u32 staging)
    {
        stage_next<FIRST>(staging);
        if (STORE == STORE_TMA)
            fence_for_tma();
        consumer.sync();
        int3 corner = chunk_corner(tile, consumer.band(), next);
        if (STORE == STORE_TMA)
            store_by_tma(corner, staging);
        else
            store_by_rows(corner, staging);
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
