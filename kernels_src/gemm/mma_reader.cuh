// How the mma family's operands lie in a stage, and how a warp reads them.
//
// A tile lies in shared memory as it does in global memory. Aligned rows are swizzled, and read
// with ldmatrix where the type allows. Other rows are copied with the bytes around them, and read
// element by element or, for 8-bit types, from the two words that hold a share.
#pragma once

#include "device/mma.cuh"
#include "device/shared.cuh"
#include "gemm/loader.cuh"

constexpr int HALF_K = MMA_K / 2;

// A lane's share of 8 rows or columns by half of MMA_K.
using Share = Either<DTYPE == DTYPE_F64, double, u32>;

template <int SIDE, bool IS_ACROSS, bool ALIGNED>
struct Layout {
    static constexpr int EXTENT = SIDE;
    static constexpr bool ACROSS = IS_ACROSS;
    static constexpr int VECTOR = PIECE;
    static constexpr bool SHIFTED = !ALIGNED;
    static constexpr int LANES = SHIFTED && ELEMENT_BYTES == 1 ? 4 : 8;
    static constexpr bool LINEAR = false;
    static constexpr int BYTES = MMA_OPERAND_BYTES(EXTENT, TILE_K, ELEMENT_BYTES, ACROSS, ALIGNED);
    static constexpr int PITCH = BYTES / (ACROSS ? TILE_K : EXTENT);
    static constexpr bool BY_MATRICES =
        ALIGNED && (ELEMENT_BYTES == 2 || (ELEMENT_BYTES < 8 && !ACROSS));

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

    // `origin` is the tile's first line. Only in a grouped product can it change a row's shift.
    Reader(const gemm_matrix &matrix, int batch, int origin, int place, int k)
    {
        int lane = int(threadIdx.x % WARP);
        if constexpr (Layout::BY_MATRICES) {
            int eight = (IS_A ? lane / 8 % 2 : lane / 16) * 8;
            int half = (IS_A ? lane / 16 : lane / 8 % 2) * HALF_K;
            offsets[0] = Layout::at(place + eight + (Layout::ACROSS ? 0 : lane % 8),
                                    k + half + (Layout::ACROSS ? lane % 8 : 0));
        } else {
#pragma unroll
            for (int i = 0; i < OFFSETS; i++) {
                int lane_k = lane % 4 * ELEMENTS + (IN_BYTES ? 0 : i);
                int row = Layout::ACROSS
                              ? lane_k
                              : lane / 4 + (IN_BYTES ? 8 * i : 0) + (GROUPED ? origin % PIECE : 0);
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
    // Then the offsets are for lines g and g + 8, whose shifts may differ. Else one is for each
    // element.
    static constexpr bool IN_BYTES = ELEMENT_BYTES == 1;
    static constexpr int OFFSETS = IN_BYTES ? 2 : ELEMENTS;

    Share read_share(u32 stage, int place, int k) const
    {
        u32 first = stage + Layout::beyond(offsets[0], place, k);
        if constexpr (ELEMENTS == 1) {
            return load_shared<Share>(first);
        } else if constexpr (IN_BYTES) {
            u32 offset = offsets[place / 8 % 2];
            u32 word = stage + Layout::beyond(offset & ~3, place, k);
            u32 low = load_shared<u32>(word);
            return __funnelshift_r(low, load_shared<u32>(word + sizeof(u32)), offset * 8);
        } else {
            u32 second = Layout::ACROSS ? stage + Layout::beyond(offsets[1], place, k) : first + 2;
            return __byte_perm(load_shared<u16>(first), load_shared<u16>(second), 0x5410);
        }
    }

    u32 offsets[OFFSETS];
};
