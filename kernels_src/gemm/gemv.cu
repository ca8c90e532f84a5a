// A matrix times a few vectors, for any type, alignment and GPU. The matrix goes from memory to
// registers once, and there is no other staging. tf32 and tf32x3 are computed as f32.
//
// LANES threads stand side by side along a row in memory, each with a run of 16 bytes, and each
// thread has UNROLL rows in flight. If the rows run along k, a thread keeps a sum for each of its
// rows; if they run across k, for each element of its run. Threads that hold parts of the same sum
// add them by shuffles and then through shared memory, in a fixed order.
//
// Parameters: those of gemm/epilogue.cuh, and
//   SWAP         1 if the matrix is B, and the vectors are A's rows
//   ACROSS       1 if the matrix's rows in memory run across k
//   VECTORS      1, 2 or 4
//   ALIGNED      1 if the matrix's rows are aligned to 16 bytes
//   VECTOR_FORM  how the vectors lie: see gemm/gemv.h
//   LANES, UNROLL
// Blocks take tiles in turn along x, and y is the group: see gemm/partials.cuh.
#include "device/piece.cuh"
#include "gemm/gemv.h"
#include "gemm/partials.cuh"
#include "gemm/walk.cuh"

constexpr int RUN = PIECE_ELEMENTS;
constexpr int THREAD_ROWS = GEMV_THREADS / LANES;
constexpr int TILE = ACROSS ? GEMV_WIDTH(LANES, RUN) : GEMV_ROWS(LANES, UNROLL);
constexpr int STEP = ACROSS ? GEMV_ROWS(LANES, UNROLL) : GEMV_WIDTH(LANES, RUN);
constexpr int OWN = ACROSS ? RUN : UNROLL; // a thread's sums for each vector
// Parts of each sum that are left after the shuffles.
constexpr int LAYERS = ACROSS ? GEMV_THREADS / larger(LANES, WARP) : ceil_div(LANES, WARP);

static_assert(TILE % QUAD == 0);

using Layers = Real[LAYERS][VECTORS][TILE];

// A piece on its way into registers. WHOLE says that memory reaches far enough for wide loads, and
// otherwise the row has `count` more elements.
template <bool WHOLE, bool IS_ALIGNED>
class Incoming
{
  public:
    void load(const Element *first, int count)
    {
        if constexpr (STRADDLES)
            straddle.load(first, true);
        else
            piece = WHOLE ? *reinterpret_cast<const Piece *>(first) : gather(first, 1, count);
    }

    Piece get() const
    {
        return STRADDLES ? straddle.align() : piece;
    }

  private:
    static constexpr bool STRADDLES = WHOLE && !IS_ALIGNED;
    Straddle straddle;
    Piece piece;
};

class Thread
{
  public:
    Thread(const gemv_arguments &arguments, int batch, int origin)
        : arguments(arguments), origin(origin),
          matrix(static_cast<const Element *>(arguments.matrix.data) +
                 batch * arguments.matrix.stride),
          vectors(static_cast<const Element *>(arguments.vectors) + batch * arguments.next_batch)
    {
    }

    void multiply(Steps steps)
    {
#pragma unroll 1
        for (int step = steps.first; step < steps.first + steps.count; step++) {
            int k = step * STEP + (ACROSS ? y : x);
            if constexpr (ACROSS) {
                if (spans_a_run(k) && origin + x < arguments.extent)
                    add_across<true>(k);
                else if (origin + x < arguments.extent)
                    add_across<false>(k);
            } else {
                if (k + (ALIGNED && VECTOR_FORM != VECTORS_UNALIGNED ? RUN : Straddle::REACH) <=
                    arguments.k)
                    add_along<true>(k);
                else if (k < arguments.k)
                    add_along<false>(k);
            }
        }
    }

    void publish(Layers &layers) const
    {
        constexpr int nearest = ACROSS ? LANES : 1;
        constexpr int beyond = ACROSS ? WARP : smaller(LANES, WARP);
        int layer = ACROSS ? int(threadIdx.x) / larger(LANES, WARP) : x / RUN / WARP;
        bool leads = ACROSS ? threadIdx.x % WARP < LANES : threadIdx.x % beyond == 0;
#pragma unroll
        for (int i = 0; i < VECTORS * OWN; i++) {
            Real sum = sums[i / OWN][i % OWN];
#pragma unroll
            for (int gap = nearest; gap < beyond; gap *= 2)
                sum += __shfl_xor_sync(ALL_LANES, sum, gap);
            if (leads)
                layers[layer][i / OWN][ACROSS ? x + i % OWN : y + i % OWN * THREAD_ROWS] = sum;
        }
    }

  private:
    // Across k, what follows a row's end only reaches sums that are never stored. So it may be
    // read, if enough rows follow for it to lie within the matrix.
    bool spans_a_run(int first_k) const
    {
        constexpr int reach = ALIGNED ? RUN : Straddle::REACH;
        i64 rows_after = arguments.k - 1 - (first_k + (UNROLL - 1) * THREAD_ROWS);
        return origin + x + reach <= arguments.extent + max(rows_after, 0LL) * arguments.matrix.ld;
    }

    // A vector or a row that does not exist repeats the last one: its sums are never stored.
    const Element *vector_at(int vector, int k) const
    {
        return vectors + min(vector, arguments.count - 1) * arguments.next_vector +
               k * arguments.next_k;
    }

    template <bool WHOLE>
    void add_along(int k)
    {
        int count = WHOLE ? RUN : arguments.k - k;
        Incoming<WHOLE, ALIGNED> rows[UNROLL];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            int row = min(origin + y + i * THREAD_ROWS, arguments.extent - 1);
            rows[i].load(matrix + row * arguments.matrix.ld + k, count);
        }
        Piece factors[VECTORS];
#pragma unroll
        for (int v = 0; v < VECTORS; v++) {
            Incoming<WHOLE, VECTOR_FORM == VECTORS_ALIGNED> vector;
            if (VECTOR_FORM != VECTORS_APART)
                vector.load(vector_at(v, k), count);
            factors[v] = VECTOR_FORM == VECTORS_APART
                             ? gather(vector_at(v, k), arguments.next_k, count)
                             : vector.get();
        }
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            Piece row = rows[i].get();
#pragma unroll
            for (int j = 0; j < VECTORS * RUN; j++)
                sums[j / RUN][i] += widen(row.at[j % RUN]) * widen(factors[j / RUN].at[j % RUN]);
        }
    }

    template <bool WHOLE>
    void add_across(int first_k)
    {
        Incoming<WHOLE, ALIGNED> rows[UNROLL];
        Element factors[UNROLL][VECTORS];
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            int k = min(first_k + i * THREAD_ROWS, arguments.k - 1);
            rows[i].load(matrix + k * arguments.matrix.ld + origin + x,
                         arguments.extent - origin - x);
#pragma unroll
            for (int v = 0; v < VECTORS; v++)
                factors[i][v] = *vector_at(v, k);
        }
#pragma unroll
        for (int i = 0; i < UNROLL; i++) {
            Piece row = rows[i].get();
            bool inside = first_k + i * THREAD_ROWS < arguments.k;
#pragma unroll
            for (int j = 0; j < VECTORS * RUN; j++) {
                Real &sum = sums[j / RUN][j % RUN];
                sum = inside ? sum + widen(row.at[j % RUN]) * widen(factors[i][j / RUN]) : sum;
            }
        }
    }

    const gemv_arguments &arguments;
    int origin;
    int x = int(threadIdx.x % LANES) * RUN; // within a row in memory
    int y = int(threadIdx.x / LANES);
    const Element *matrix, *vectors;
    Real sums[VECTORS][OWN] = {};
};

// Swapped, D's rows are the vectors; otherwise one quad holds a row of all of them.
inline void store_tile(const gemv_arguments &arguments, const Layers &layers, int batch, int origin)
{
    Epilogue epilogue(arguments.output, batch);
#pragma unroll 1
    for (int quad = int(threadIdx.x); quad < (SWAP ? VECTORS * TILE / QUAD : TILE);
         quad += GEMV_THREADS) {
        int vector = SWAP ? quad / (TILE / QUAD) : 0;
        int place = SWAP ? quad % (TILE / QUAD) * QUAD : quad;
        Quad sums = {};
#pragma unroll
        for (int i = 0; i < LAYERS * (SWAP ? QUAD : VECTORS); i++) {
            int j = i / LAYERS;
            sums.at[j] += layers[i % LAYERS][SWAP ? vector : j][SWAP ? place + j : place];
        }
        int row = SWAP ? vector : origin + place;
        if (row < epilogue.m)
            deliver(epilogue, arguments.partials, sums, row, SWAP ? origin + place : 0);
    }
}

extern "C" __global__ void __launch_bounds__(GEMV_THREADS, 2)
    gemm(const __grid_constant__ gemv_arguments arguments)
{
    __shared__ Layers layers;
    if (arguments.trigger == TRIGGER_AT_START)
        let_next_kernel_start();
    wait_for_previous_kernel();
    if (arguments.trigger == TRIGGER_AFTER_WAIT)
        let_next_kernel_start();
#pragma unroll 1
    for (u32 tile = blockIdx.x; tile < arguments.tiles; tile += gridDim.x) {
        int batch = BATCHED ? int(divide(tile, arguments.matrix_tiles)) : 0;
        int origin = int(tile - batch * arguments.matrix_tiles.value) * TILE;
        Thread thread(arguments, batch, origin);
        thread.multiply(Steps(arguments.groups, int(blockIdx.y)));
        if (arguments.trigger == TRIGGER_AFTER_LOADS)
            let_next_kernel_start();
        thread.publish(layers);
        __syncthreads();
        store_tile(arguments, layers, batch, origin);
        __syncthreads();
    }
}
