// GEMM for any type, size and alignment, on any GPU, with ordinary multiply-adds. tf32 and tf32x3
// are computed as f32, and so are FP8 and 4-bit elements once they are decoded. A block is a
// 16 x 16 square of threads, each of which holds a patch of the tile.
//
// Parameters: those of gemm/epilogue.cuh, and
//   TILE_M, TILE_N      multiples of 16
//   A_ACROSS, B_ACROSS  1 if that operand's rows in memory run across k
#include "gemm/epilogue.cuh"
#include "gemm/plain_operand.cuh"
#if GROUPED
#include "gemm/groups.cuh"
#endif

constexpr int STEP = 16;
constexpr int STEPS_PER_FOLD = 4;

// One operand's STEP x EXTENT part of a step: in registers on its way in, then in shared memory.
template <int EXTENT, class Operand>
struct Panel {
    static constexpr int PATCH = EXTENT / PLAIN_SIDE;
    static constexpr int RUN = smaller(PATCH, 4); // neighbours that a thread reads as one vector
    static constexpr int LOADS = EXTENT * STEP / PLAIN_THREADS;
    using Shared = Term[STEP][EXTENT + 4]; // padded against bank conflicts

    Operand operand;
    i64 extent, k;
    i64 origin;
    Term loaded[LOADS];

    // Neighbouring threads take neighbours in memory. x is along the extent, and y along k.
    static int2 place(int load)
    {
        int index = load * PLAIN_THREADS + int(threadIdx.x);
        return Operand::ACROSS ? int2{index % EXTENT, index / EXTENT}
                               : int2{index / STEP, index % STEP};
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
            loaded[i] = inside ? operand.at(at, depth) : 0;
        }
    }

    void publish(Shared &shared) const
    {
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            shared[place(i).y][place(i).x] = loaded[i];
    }
};

using A = Panel<TILE_M, OperandA>;
using B = Panel<TILE_N, OperandB>;

// Recent products are summed apart, and folded into the total with the rounding error carried
// over. So the error does not grow with k.
struct Patch {
    int row = int(threadIdx.x) / PLAIN_SIDE;
    int column = int(threadIdx.x) % PLAIN_SIDE;
    Term recent[A::PATCH][B::PATCH] = {};
    Term total[A::PATCH][B::PATCH] = {};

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
        for (int k = 0; k < STEP; k++)
            for_each([&](int i, int j) {
                recent[i][j] += a[k][A::patch_index(row, i)] * b[k][B::patch_index(column, j)];
            });
    }

    void fold()
    {
        for_each([&](int i, int j) {
            Term sum = total[i][j] + recent[i][j];
            Term error = recent[i][j] - (sum - total[i][j]);
            // An infinite total must not become NaN.
            recent[i][j] = isfinite(Real(error)) ? error : 0;
            total[i][j] = sum;
        });
    }

    // Sums pass through shared memory, one of each thread's rows at a time, and leave in quads.
    void store(const EpilogueOf<i64> &epilogue, i64 first_row, i64 first_column)
    {
        constexpr int ROW_QUADS = TILE_N / QUAD;
        __shared__ Quad quads[PLAIN_SIDE * ROW_QUADS];
        for_each([&](int i, int j) { total[i][j] += recent[i][j]; });
#pragma unroll 1
        for (int pass = 0; pass < A::PATCH; pass++) {
            for_each([&](int i, int j) {
                // Rows move up, because an index that varied would put them in local memory.
                int x = B::patch_index(column, j);
                if (i == 0)
                    quads[row * ROW_QUADS + x / QUAD].at[x % QUAD] = Sum(total[0][j]);
                else
                    total[i - 1][j] = total[i][j];
            });
            __syncthreads();
#pragma unroll 1
            for (int i = int(threadIdx.x); i < PLAIN_SIDE * ROW_QUADS; i += PLAIN_THREADS)
                epilogue.store_quad(quads[i], first_row + A::patch_index(i / ROW_QUADS, pass),
                                    first_column + i % ROW_QUADS * QUAD);
            __syncthreads();
        }
    }
};

inline void compute_tile(const plain_arguments &arguments, i64 batch, i64 row, i64 column,
                         i64 end_row)
{
    __shared__ __align__(16) A::Shared shared_a;
    __shared__ __align__(16) B::Shared shared_b;
    A a{{arguments, 0, batch}, end_row, arguments.k, row};
    B b{{arguments, 1, batch}, arguments.output.n, arguments.k, column};
    Patch patch;
    // Each pass multiplies what the one before loaded, while its own loads are in flight.
#pragma unroll 1
    for (i64 k = 0; k < arguments.k + STEP; k += STEP) {
        a.load(k);
        b.load(k);
        if (k > 0)
            patch.multiply(shared_a, shared_b);
        if (k % (STEPS_PER_FOLD * STEP) == 0)
            patch.fold();
        __syncthreads();
        a.publish(shared_a);
        b.publish(shared_b);
        __syncthreads();
    }
    patch.store(EpilogueOf<i64>(arguments.output, batch, end_row), row, column);
}

extern "C" __global__ void __launch_bounds__(PLAIN_THREADS, 1)
    gemm(const __grid_constant__ plain_arguments arguments)
{
#if GROUPED
    Groups<TILE_M> groups(arguments.output, TILE_N);
    GroupTile found;
    for (u32 index = blockIdx.x; groups.find(index, found); index += gridDim.x)
        compute_tile(arguments, found.tile.batch, found.tile.row, found.tile.column, found.end_row);
#else
    i64 tiles_n = ceil_div<i64>(arguments.output.n, TILE_N);
    i64 tiles = ceil_div<i64>(arguments.output.m, TILE_M) * tiles_n;
    for (i64 index = blockIdx.x; index < tiles * arguments.batch; index += gridDim.x) {
        i64 batch = BATCHED ? index / tiles : 0;
        i64 tile = index - batch * tiles;
        compute_tile(arguments, batch, tile / tiles_n * TILE_M, tile % tiles_n * TILE_N,
                     arguments.output.m);
    }
#endif
}
