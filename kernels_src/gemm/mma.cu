// GEMM on tensor cores through mma.sync, for any GPU from sm_80 on, and for any alignment.
//
//   f16, bf16, f64  multiplied as they are
//   tf32            rounded in registers
//   tf32x3          split in registers. The tensor cores truncate their sums, so each slice's three
//                   products start from zero, and ordinary additions keep the total
//   f32             widened to f64, which some GPUs multiply as fast
//
// A tile lies in shared memory as it does in global memory. Aligned rows are swizzled, and read
// with ldmatrix where the type allows. Other rows are copied with the bytes around them, and read
// element by element.
//
// Parameters: those of gemm/portable.cuh.
#include "device/mma.cuh"
#include "gemm/portable.cuh"

constexpr int HALF_K = MMA_K / 2;
constexpr bool SUMS_IN_F64 = DTYPE == DTYPE_F32 || DTYPE == DTYPE_F64;

// A lane's share of 8 rows or columns by half of MMA_K.
using Share = Either<DTYPE == DTYPE_F64, double, u32>;

template <int SIDE, bool IS_ACROSS, bool ALIGNED>
struct Layout {
    static constexpr int EXTENT = SIDE;
    static constexpr bool ACROSS = IS_ACROSS;
    static constexpr int VECTOR = PIECE;
    static constexpr int LANES = 8;
    static constexpr bool SHIFTED = !ALIGNED;
    static constexpr bool LINEAR = false;
    static constexpr int BYTES = MMA_OPERAND_BYTES(EXTENT, TILE_K, ELEMENT_BYTES, ACROSS, ALIGNED);
    static constexpr int PITCH = BYTES / (ACROSS ? TILE_K : EXTENT);
    static constexpr bool BY_MATRICES =
        ALIGNED && (ELEMENT_BYTES == 2 || (ELEMENT_BYTES == 4 && !ACROSS));

    // ldmatrix reads 16 bytes from each of eight rows at once, and other loads 32 from each of
    // four. The swizzle spreads those over all banks.
    static constexpr u32 GRAIN = BY_MATRICES ? 16 : 32;
    static constexpr u32 SPAN = SHIFTED ? GRAIN : smaller(PITCH, 128);

    static constexpr u32 offset(u32 row, u32 byte)
    {
        return row * PITCH + (byte ^ row / (128 / SPAN) % (SPAN / GRAIN) * GRAIN);
    }

    static constexpr u32 at(int place, int k)
    {
        return ACROSS ? offset(k, place * ELEMENT_BYTES) : offset(place, k * ELEMENT_BYTES);
    }

    // From an offset, by a constant that shares no bit with its place and its k.
    static constexpr u32 beyond(u32 offset, int place, int k)
    {
        u32 step = at(place, k);
        return SHIFTED ? offset + step : (offset ^ step % SPAN) + step / SPAN * SPAN;
    }
};

// Reads a warp's fragments of one operand. A's registers pair up along the extent, B's along k.
template <class Layout, int WARP_EXTENT, bool IS_A>
class Reader
{
  public:
    using Shares = Share[WARP_EXTENT / 8][2];

    Reader(const gemm_matrix &matrix, int batch, int place, int k)
    {
        int lane = int(threadIdx.x % WARP);
        if constexpr (Layout::BY_MATRICES) {
            int eight = (IS_A ? lane / 8 % 2 : lane / 16) * 8;
            int half = (IS_A ? lane / 16 : lane / 8 % 2) * HALF_K;
            offsets[0] = Layout::at(place + eight + (Layout::ACROSS ? 0 : lane % 8),
                                    k + half + (Layout::ACROSS ? lane % 8 : 0));
        } else {
#pragma unroll
            for (int i = 0; i < ELEMENTS; i++) {
                int lane_k = lane % 4 * ELEMENTS + i;
                int row = Layout::ACROSS ? lane_k : lane / 4;
                u64 start = reinterpret_cast<u64>(matrix_start(matrix, batch));
                u32 shift = u32(start + row * matrix.ld * ELEMENT_BYTES) % PIECE;
                offsets[i] =
                    Layout::at(place + lane / 4, k + lane_k) + (Layout::SHIFTED ? shift : 0);
            }
        }
    }

    void read(u32 stage, int slice, Shares &to) const
    {
#pragma unroll
        for (int i = 0; i < WARP_EXTENT / 8; i += 2) {
            if constexpr (Layout::BY_MATRICES) {
                u32 four[4];
                load_matrices<Layout::ACROSS>(
                    stage + Layout::beyond(offsets[0], 8 * i, slice * MMA_K), four);
#pragma unroll
                for (int j = 0; j < 4; j++)
                    to[i + (IS_A ? j % 2 : j / 2)][IS_A ? j / 2 : j % 2] = four[j];
            } else {
#pragma unroll
                for (int j = 0; j < 4; j++)
                    to[i + j % 2][j / 2] =
                        read_share(stage, 8 * (i + j % 2), slice * MMA_K + j / 2 * HALF_K);
            }
        }
    }

  private:
    static constexpr int ELEMENTS = sizeof(Share) / ELEMENT_BYTES;

    Share read_share(u32 stage, int place, int k) const
    {
        u32 first = stage + Layout::beyond(offsets[0], place, k);
        if constexpr (ELEMENTS == 1) {
            return load_shared<Share>(first);
        } else {
            u32 second = Layout::ACROSS ? stage + Layout::beyond(offsets[1], place, k) : first + 2;
            return __byte_perm(load_shared<u16>(first), load_shared<u16>(second), 0x5410);
        }
    }

    u32 offsets[ELEMENTS];
};

// A share as the tensor cores take it.
template <class T>
inline auto convert(T share)
{
    if constexpr (DTYPE == DTYPE_F32)
        return double(__uint_as_float(share));
    else if constexpr (DTYPE == DTYPE_TF32)
        return round_to_tf32(__uint_as_float(share));
    else if constexpr (DTYPE == DTYPE_TF32X3)
        return Tf32Parts(__uint_as_float(share));
    else
        return share;
}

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

class Math
{
  public:
    using A = Layout<TILE_M, A_ACROSS, A_ALIGNED>;
    using B = Layout<TILE_N, B_ACROSS, B_ALIGNED>;
    static constexpr int SLICES = WARP_K / MMA_K;

    struct Fragments {
        Share a[WARP_M / 8][2], b[WARP_N / 8][2];
    };

    Math(const portable_arguments &arguments, int batch, WarpPlace warp)
        : a(arguments.a, batch, warp.row, warp.layer * WARP_K),
          b(arguments.b, batch, warp.column, warp.layer * WARP_K)
    {
    }

    void read(u32 stage, int slice, Fragments &to) const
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
                mma(sums[i][j], convert(top[0]), convert(bottom[0]), convert(top[1]),
                    convert(bottom[1]), convert(from.b[j][0]), convert(from.b[j][1]));
            }
        }
    }

    void spill(Real *corner) const
    {
        corner += threadIdx.x % WARP / 4 * SUMS_ROW + threadIdx.x % 4 * 2;
#pragma unroll
        for (int i = 0; i < WARP_M / 8; i++) {
#pragma unroll
            for (int j = 0; j < WARP_N / 8; j++) {
                const Sum *pair = &sums[i / 2][j][i % 2 * 2];
                *reinterpret_cast<Run<Real, 2> *>(corner + 8 * i * SUMS_ROW +
                                                  8 * j) = {Real(pair[0]), Real(pair[1])};
            }
        }
    }

  private:
    using Sum = Either<SUMS_IN_F64, double, float>;

    Reader<A, WARP_M, true> a;
    Reader<B, WARP_N, false> b;
    Sum sums[WARP_M / 16][WARP_N / 8][4] = {};
};

static_assert(WARP_M % 16 == 0 && WARP_N % 16 == 0);

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    gemm(const __grid_constant__ portable_arguments arguments)
{
    run_tiles<Math>(arguments);
}
