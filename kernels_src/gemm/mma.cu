// GEMM on tensor cores through mma.sync, for any GPU from sm_80 on, and for any alignment.
//
//   f16, bf16, f64  multiplied as they are, and so is i8, whose sums are exact
//   FP8             likewise, or widened to f16 in registers. FP8 tensor cores keep about 14 bits,
//                   so unless FAST_SUMS each slice starts from zero, and ordinary multiply-adds
//                   keep the total
//   4-bit weights   decoded in registers to A's type
//   tf32            rounded in registers
//   tf32x3          split in registers. The tensor cores truncate their sums, so each slice's three
//                   products start from zero, and ordinary additions keep the total
//   f32             widened to f64, which some GPUs multiply as fast
//
// Parameters: those of gemm/portable.cuh.
#include "gemm/mma_reader.cuh"
#include "gemm/mma_scales.cuh"
#include "gemm/mma_weights.cuh"
#include "gemm/portable.cuh"

constexpr bool PROMOTES_SLICES = HAS_BLOCK_SCALES || (IS_FP8 && !MMA_WIDENS_FP8 && !FAST_SUMS);

// A share as the tensor cores take it.
template <int TYPE, class T>
inline auto convert(T share)
{
    if constexpr (DTYPE == DTYPE_F32)
        return double(__uint_as_float(share));
    else if constexpr (DTYPE == DTYPE_TF32)
        return round_to_tf32(__uint_as_float(share));
    else if constexpr (DTYPE == DTYPE_TF32X3)
        return Tf32Parts(__uint_as_float(share));
    else if constexpr (MMA_WIDENS_FP8)
        return widen_fp8<TYPE>(share);
    else
        return share;
}

#if MMA_WIDENS_FP8
// The order of k within a product does not matter, since it is the same in A and B.
inline void mma(float *sums, uint2 a0, uint2 a1, uint2 a2, uint2 a3, uint2 b0, uint2 b1)
{
    mma(sums, a0.x, a1.x, a0.y, a1.y, b0.x, b0.y);
    mma(sums, a2.x, a3.x, a2.y, a3.y, b1.x, b1.y);
}
#elif DTYPE == DTYPE_TF32X3
inline void mma(float *sums, Tf32Parts a0, Tf32Parts a1, Tf32Parts a2, Tf32Parts a3, Tf32Parts b0,
                Tf32Parts b1)
{
    float slice[4] = {};
    mma(slice, a0.low, a1.low, a2.low, a3.low, b0.high, b1.high);
    mma(slice, a0.high, a1.high, a2.high, a3.high, b0.low, b1.low);
    mma(slice, a0.high, a1.high, a2.high, a3.high, b0.high, b1.high);
#pragma unroll
    for (int i = 0; i < 4; i++)
        sums[i] += slice[i];
}
#endif

class Math
{
  public:
    using A = Layout<TILE_M, A_ACROSS, A_ALIGNED>;
    using B = Either<IS_PACKED, PackedLayout, Layout<TILE_N, B_ACROSS, B_ALIGNED>>;
    static constexpr int SLICES = WARP_K / MMA_K;

    struct Fragments {
        Share a[WARP_M / 8][2], b[WARP_N / 8][2];
    };

    Math(const portable_arguments &arguments, Tile tile, WarpPlace warp, int first_k)
        : a(arguments.a, tile.batch, tile.row, warp.row, warp.layer * WARP_K),
          b(arguments.b, tile.batch, 0, warp.column, warp.layer * WARP_K),
          scales(arguments.output, {tile.row + warp.row, tile.column + warp.column, tile.batch},
                 first_k + warp.layer * WARP_K)
    {
    }

    void begin_step()
    {
        scales.advance();
    }

    void read(u32 stage, int slice, Fragments &to)
    {
        a.read(stage, slice, to.a);
        b.read(stage + A::BYTES, slice, to.b);
    }

    // Back and forth, so that each product shares an operand with the one before.
    void multiply(const Fragments &from)
    {
#pragma unroll
        for (int j = 0; j < WARP_N / 8; j++) {
#pragma unroll
            for (int turn = 0; turn < WARP_M / 16; turn++) {
                int i = j % 2 ? WARP_M / 16 - 1 - turn : turn;
                const Share *top = from.a[2 * i];
                const Share *bottom = from.a[2 * i + 1];
                Accumulator slice[4] = {};
                mma(PROMOTES_SLICES ? slice : sums[i][j], convert<DTYPE>(top[0]),
                    convert<DTYPE>(bottom[0]), convert<DTYPE>(top[1]), convert<DTYPE>(bottom[1]),
                    convert<DTYPE_B>(from.b[j][0]), convert<DTYPE_B>(from.b[j][1]));
                if constexpr (PROMOTES_SLICES)
                    scales.add(i, j, slice, sums[i][j]);
            }
        }
    }

    void spill(Sum *corner) const
    {
        corner += threadIdx.x % WARP / 4 * SUMS_ROW + threadIdx.x % 4 * 2;
#pragma unroll
        for (int i = 0; i < WARP_M / 8; i++) {
#pragma unroll
            for (int j = 0; j < WARP_N / 8; j++) {
                const Accumulator *pair = &sums[i / 2][j][i % 2 * 2];
                *reinterpret_cast<Run<Sum, 2> *>(corner + 8 * i * SUMS_ROW +
                                                 8 * j) = {Sum(pair[0]), Sum(pair[1])};
            }
        }
    }

  private:
    using Accumulator = Either<DTYPE == DTYPE_F32, double, Sum>;

    Reader<A, WARP_M, true> a;
    Reader<B, WARP_N, false> b;
    WarpScales scales;
    Accumulator sums[WARP_M / 16][WARP_N / 8][4] = {};
};

static_assert(WARP_M % 16 == 0 && WARP_N % 16 == 0);

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    gemm(const __grid_constant__ portable_arguments arguments)
{
    run_tiles<Math>(arguments);
}
