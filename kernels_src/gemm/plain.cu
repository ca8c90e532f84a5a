// GEMM for any type, size and alignment, on any GPU, with ordinary multiply-adds. tf32 is computed
// as f32. A block is a 16 x 16 square of threads, each of which holds a patch of the tile.
//
// Parameters:
//   DTYPE
//   TILE_M, TILE_N      multiples of 16
//   A_ACROSS, B_ACROSS  1 if that operand's rows in memory run across k
#include "device/element.cuh"
#include "gemm/plain.h"

constexpr int TILE_K = 16;
constexpr int STEPS_PER_FOLD = 4;

// One operand's TILE_K x EXTENT part of a step: in registers on its way in, then in shared memory.
template <int EXTENT, bool ACROSS>
struct Panel {
    static constexpr int PATCH = EXTENT / PLAIN_SIDE;
    static constexpr int RUN = smaller(PATCH, 4); // neighbours that a thread reads as one vector
    static constexpr int LOADS = EXTENT * TILE_K / PLAIN_THREADS;
    using Shared = Real[TILE_K][EXTENT + 4]; // padded against bank conflicts

    const Element *data;
    i64 ld, extent, k;
    i64 origin;
    Real loaded[LOADS];

    // Neighbouring threads take neighbours in memory. x is along the extent, and y along k.
    static int2 place(int load)
    {
        int index = load * PLAIN_THREADS + int(threadIdx.x);
        return ACROSS ? int2{index % EXTENT, index / EXTENT} : int2{index / TILE_K, index % TILE_K};
    }

    // Row or column i of the patch of the thread at `position`.
    static int patch_index(int position, int i)
    {
        return i / RUN * RUN * PLAIN_SIDE + position * RUN + i % RUN;
    }

    void load(i64 first_k)
    {
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            i64 at = origin + place(i).x;
            i64 depth = first_k + place(i).y;
            bool inside = at < extent && depth < k;
            loaded[i] = inside ? widen(data[ACROSS ? depth * ld + at : at * ld + depth]) : 0;
        }
    }

    void publish(Shared &shared) const
    {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            shared[place(i).y][place(i).x] = loaded[i];
    }
};

using A = Panel<TILE_M, A_ACROSS>;
using B = Panel<TILE_N, B_ACROSS>;

// Recent products are summed apart, and folded into the total with the rounding error carried
// over. So the error does not grow with k.
struct Patch {
    int row = int(threadIdx.x) / PLAIN_SIDE;
    int column = int(threadIdx.x) % PLAIN_SIDE;
    Real recent[A::PATCH][B::PATCH] = {};
    Real total[A::PATCH][B::PATCH] = {};

    template <class Visit>
    static void for_each(Visit visit)
    {
#pragma unroll
        for (int i = 0; i < A::PATCH; i++)
#pragma unroll
            for (int j = 0; j < B::PATCH; j++)
                visit(i, j);
    }

    void multiply(const A::Shared &a, const B::Shared &b)
    {
#pragma unroll 4
        for (int k = 0; k < TILE_K; k++)
            for_each([&](int i, int j) {
                recent[i][j] += a[k][A::patch_index(row, i)] * b[k][B::patch_index(column, j)];
            });
    }

    void fold()
    {
        for_each([&](int i, int j) {
            Real sum = total[i][j] + recent[i][j];
            Real error = recent[i][j] - (sum - total[i][j]);
            recent[i][j] = isfinite(error) ? error : 0; // an infinite total must not become NaN
            total[i][j] = sum;
        });
    }

    void store(const plain_arguments &arguments, i64 first_row, i64 first_column) const
    {
        for_each([&](int i, int j) {
            i64 y = first_row + A::patch_index(row, i);
            i64 x = first_column + B::patch_index(column, j);
            if (y >= arguments.m || x >= arguments.n)
                return;
            Element *c = static_cast<Element *>(arguments.c) + y * arguments.ldc + x;
            Real value = Real(arguments.alpha) * (total[i][j] + recent[i][j]);
            *c = narrow(arguments.reads_c ? value + Real(arguments.beta) * widen(*c) : value);
        });
    }
};

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS) gemm(const plain_arguments arguments)
{
    __shared__ __align__(16) A::Shared shared_a;
    __shared__ __align__(16) B::Shared shared_b;
    A a{static_cast<const Element *>(arguments.a), arguments.lda, arguments.m, arguments.k};
    B b{static_cast<const Element *>(arguments.b), arguments.ldb, arguments.n, arguments.k};
    i64 tiles_n = ceil_div<i64>(arguments.n, TILE_N);
    i64 tiles = ceil_div<i64>(arguments.m, TILE_M) * tiles_n;

    for (i64 tile = blockIdx.x; tile < tiles; tile += gridDim.x) {
        a.origin = tile / tiles_n * TILE_M;
        b.origin = tile % tiles_n * TILE_N;
        Patch patch;
        // Each pass multiplies what the one before loaded, while its own loads are in flight.
#pragma unroll 1
        for (i64 k = 0; k < arguments.k + TILE_K; k += TILE_K) {
            a.load(k);
            b.load(k);
            if (k > 0)
                patch.multiply(shared_a, shared_b);
            if (k % (STEPS_PER_FOLD * TILE_K) == 0)
                patch.fold();
            __syncthreads();
            a.publish(shared_a);
            b.publish(shared_b);
            __syncthreads();
        }
        patch.store(arguments, a.origin, b.origin);
    }
}
