// f32 GEMM with ordinary multiply-adds, for any GPU from sm_80 on, and for any alignment.
//
// In shared memory both operands' rows run across k: one whose rows run along it is turned as it is
// copied, element by element. For each k a thread reads a few quads of A and of B, and adds their
// outer product to a patch of sums in its registers. A warp's lanes stand 4 x 8, so its quads cover
// 16 rows and 32 columns at a time.
//
// Parameters: those of gemm/portable.cuh.
#include "gemm/portable.cuh"

constexpr int LANE_ROWS = 4;
constexpr int LANE_COLUMNS = WARP / LANE_ROWS;
constexpr int QUADS_M = WARP_M / (LANE_ROWS * QUAD);
constexpr int QUADS_N = WARP_N / (LANE_COLUMNS * QUAD);

static_assert(QUADS_M >= 1 && QUADS_N >= 1 && ELEMENT_BYTES == 4);

template <int SIDE, bool IS_ACROSS, bool ALIGNED>
struct Layout {
    static constexpr int EXTENT = SIDE;
    static constexpr bool ACROSS = IS_ACROSS;
    static constexpr int VECTOR = ACROSS && ALIGNED ? PIECE : ELEMENT_BYTES;
    // Eight of k by four rows, turned, fall on all banks.
    static constexpr int LANES = ACROSS ? CACHE_LINE_BYTES / VECTOR : 8;
    static constexpr bool SHIFTED = false;
    static constexpr bool LINEAR = true;
    static constexpr int BYTES = SIMT_OPERAND_BYTES(EXTENT, TILE_K, ACROSS);

    static constexpr u32 at(int place, int k)
    {
        return (k * SIMT_PITCH(EXTENT, ACROSS) + place) * ELEMENT_BYTES;
    }

    static constexpr u32 offset(int row, int byte)
    {
        return ACROSS ? at(0, row) + byte : at(row, byte / ELEMENT_BYTES);
    }
};

class Math
{
  public:
    using A = Layout<TILE_M, A_ACROSS, A_ALIGNED>;
    using B = Layout<TILE_N, B_ACROSS, B_ALIGNED>;
    static constexpr int SLICES = WARP_K;

    struct Fragments {
        Quad a[QUADS_M], b[QUADS_N];
    };

    Math(const portable_arguments &, Tile, WarpPlace warp, int)
        : a(A::at(warp.row + lane_row(), warp.layer * WARP_K)),
          b(A::BYTES + B::at(warp.column + lane_column(), warp.layer * WARP_K))
    {
    }

    static void begin_step()
    {
    }

    void read(u32 stage, int slice, Fragments &to) const
    {
#pragma unroll
        for (int i = 0; i < QUADS_M; i++)
            to.a[i] = load_shared<Quad>(stage + a + A::at(i * LANE_ROWS * QUAD, slice));
#pragma unroll
        for (int j = 0; j < QUADS_N; j++)
            to.b[j] = load_shared<Quad>(stage + b + B::at(j * LANE_COLUMNS * QUAD, slice));
    }

    // Back and forth, so that each product shares an operand with the one before.
    void multiply(const Fragments &from)
    {
#pragma unroll
        for (int i = 0; i < QUADS_M * QUAD; i++) {
#pragma unroll
            for (int turn = 0; turn < QUADS_N * QUAD; turn++) {
                int j = i % 2 ? QUADS_N * QUAD - 1 - turn : turn;
                sums[i][j] += from.a[i / QUAD].at[i % QUAD] * from.b[j / QUAD].at[j % QUAD];
            }
        }
    }

    // One by one: a vector would tie its sums to registers in a row, and to their banks.
    void spill(volatile Real *corner) const
    {
        corner += lane_row() * SUMS_ROW + lane_column();
#pragma unroll
        for (int i = 0; i < QUADS_M * QUAD; i++) {
#pragma unroll
            for (int j = 0; j < QUADS_N * QUAD; j++)
                corner[(i / QUAD * LANE_ROWS * QUAD + i % QUAD) * SUMS_ROW +
                       j / QUAD * LANE_COLUMNS * QUAD + j % QUAD] = sums[i][j];
        }
    }

  private:
    // Shared memory serves 16-byte reads twice as fast if every lane shares its address with the
    // one next to it or next but one.
    static int lane_row()
    {
        return int(threadIdx.x % 2 + threadIdx.x / 16 % 2 * 2) * QUAD;
    }

    static int lane_column()
    {
        return int(threadIdx.x / 2 % LANE_COLUMNS) * QUAD;
    }

    u32 a, b;
    Real sums[QUADS_M * QUAD][QUADS_N * QUAD] = {};
};

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    gemm(const __grid_constant__ portable_arguments arguments)
{
    run_tiles<Math>(arguments);
}
