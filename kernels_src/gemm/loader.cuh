// Copies one operand's tiles to shared memory with cp.async, one step of k at a time.
//
// A Layout says how:
//   EXTENT, ACROSS     the tile's side, and whether rows in memory run across k
//   VECTOR, LANES      the bytes in one copy, and the fewest threads that should share a row
//   SHIFTED            rows are not aligned to VECTOR. Copies then start at the boundary before a
//                      row's part and take one piece more, and readers must add the row's shift
//   offset(row, byte)  where that lies in a stage
//   LINEAR             that is a plain sum of the two, with no swizzle or shift
//
// Beyond the extent a stage keeps what it held: that only reaches sums which are never stored.
// Beyond k it gets zeros.
#pragma once

#include "device/global.cuh"
#include "gemm/portable.h"

constexpr int THREADS = WARPS_M * WARPS_N * WARPS_K * WARP;

inline const char *matrix_start(const gemm_matrix &matrix, int batch)
{
    return static_cast<const char *>(matrix.data) + batch * matrix.stride * ELEMENT_BYTES;
}

template <class Layout>
class Loader
{
    static constexpr bool ACROSS = Layout::ACROSS;
    static constexpr int VECTOR = Layout::VECTOR;
    static constexpr int ROWS = ACROSS ? TILE_K : Layout::EXTENT;
    static constexpr int PIECES = (ACROSS ? Layout::EXTENT : TILE_K) * ELEMENT_BYTES / VECTOR;
    static constexpr int LANES = smaller(PIECES, larger(Layout::LANES, THREADS / ROWS));
    // The block covers the tile in passes of this size.
    static constexpr int PASS_ROWS = THREADS / LANES;
    static constexpr int PASS_BYTES = LANES * VECTOR;
    static constexpr int COLUMN_PASSES = PIECES / LANES + Layout::SHIFTED;
    static constexpr int COPIES = ceil_div(ROWS, PASS_ROWS) * COLUMN_PASSES;
    // Rows that are eight apart have the same swizzle and, unless they hold bytes, the same shift.
    static_assert(PASS_ROWS % (Layout::SHIFTED && ELEMENT_BYTES == 1 ? 16 : 8) == 0 ||
                  Layout::LINEAR);

  public:
    Loader(const gemm_matrix &matrix, int batch, int origin, int extent, int first_k)
        : pitch(matrix.ld * ELEMENT_BYTES)
    {
        int row = int(threadIdx.x / LANES);
        int byte = int(threadIdx.x % LANES) * VECTOR;
        const char *start = matrix_start(matrix, batch) +
                            ((ACROSS ? first_k : origin) + row) * pitch +
                            i64(ACROSS ? origin : first_k) * ELEMENT_BYTES;
        int shift = Layout::SHIFTED ? int(reinterpret_cast<u64>(start) % VECTOR) : 0;
        int inside = min(extent - origin, Layout::EXTENT);
        from = start - shift + byte;
        to = Layout::offset(row, byte);
        rows = (ACROSS ? TILE_K : inside) - row;
        bytes = (ACROSS ? inside : TILE_K) * ELEMENT_BYTES + shift - byte;
    }

    // The last step, which lacks `missing` of its k.
    void load_ragged(u32 stage, int missing) const
    {
#pragma unroll 1
        for (int i = 0; i < COPIES; i++) {
            int row = i / COLUMN_PASSES * PASS_ROWS;
            int byte = i % COLUMN_PASSES * PASS_BYTES;
            int left = bytes - byte - (ACROSS ? 0 : missing * ELEMENT_BYTES);
            int read = row < rows - (ACROSS ? missing : 0) ? max(0, min(left, VECTOR)) : 0;
            bool in_tile = row < rows && (byte < PIECES * VECTOR || threadIdx.x % LANES == 0);
            copy_async<VECTOR>(stage + to + Layout::offset(row, byte), from + row * pitch + byte,
                               read, in_tile);
        }
    }

    // The next step, which is whole.
    void load(u32 stage, bool wanted)
    {
#pragma unroll
        for (int i = 0; i < COPIES; i++) {
            int row = i / COLUMN_PASSES * PASS_ROWS;
            int byte = i % COLUMN_PASSES * PASS_BYTES;
            u32 address = stage + to + Layout::offset(row, byte);
            const char *source = from + row * pitch + byte;
            bool may_end = ACROSS || byte == PIECES * VECTOR;
            bool inside = wanted && ((ACROSS && ROWS >= PASS_ROWS) || row < rows) &&
                          (!may_end || byte < bytes);
            if (may_end && VECTOR > ELEMENT_BYTES)
                copy_async<VECTOR>(address, source, min(bytes - byte, VECTOR), inside);
            else
                copy_async<VECTOR>(address, source, inside);
        }
        from += ACROSS ? TILE_K * pitch : TILE_K * ELEMENT_BYTES;
    }

  private:
    i64 pitch;
    const char *from;
    u32 to;
    int rows, bytes; // of the tile that the matrix has, from this thread's first copy on
};
