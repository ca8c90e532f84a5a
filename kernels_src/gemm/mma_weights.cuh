// Packed 4-bit weights as the mma family's B. A stage holds whole blocks (gemm/packed.h), at
// [strip of 64 lines][block along k]. B's `data` is its first block, and its `ld` and `stride` are
// the bytes from strip to strip and from matrix to matrix.
#pragma once

#include "gemm/mma_reader.cuh"

struct PackedLayout;

#if IS_PACKED
#include "gemm/weights.cuh"

constexpr int HALF_DEPTH = PACKED_DEPTH / 2; // of k, in a lane's four words of codes
constexpr int BAND_LINES = 16;

static_assert(TILE_N % PACKED_LINES == 0 && TILE_K % PACKED_DEPTH == 0 &&
              TILE_K / WARPS_K % HALF_DEPTH == 0);

struct PackedLayout {
    static constexpr int STRIPS = TILE_N / PACKED_LINES;
    static constexpr int STRIP_BYTES = TILE_K / PACKED_DEPTH * BLOCK_BYTES;
    static constexpr int BYTES = STRIPS * STRIP_BYTES;
};

// Each strip has its own threads, which copy its bytes in order.
template <>
class Loader<PackedLayout>
{
    static constexpr int STRIP_BYTES = PackedLayout::STRIP_BYTES;
    static constexpr int LANES = THREADS / PackedLayout::STRIPS;
    static constexpr int PASS_BYTES = LANES * PIECE;

  public:
    Loader(const gemm_matrix &matrix, int batch, int origin, int extent, int first_k)
    {
        int strip = int(threadIdx.x / LANES);
        int byte = int(threadIdx.x % LANES) * PIECE;
        from = static_cast<const char *>(matrix.data) + batch * matrix.stride +
               (origin / PACKED_LINES + strip) * matrix.ld +
               i64(first_k / PACKED_DEPTH) * BLOCK_BYTES + byte;
        to = strip * STRIP_BYTES + byte;
        bytes = origin + strip * PACKED_LINES < extent ? STRIP_BYTES - byte : 0;
    }

    void load_ragged(u32 stage, int missing) const
    {
        int present = bytes - missing / PACKED_DEPTH * BLOCK_BYTES;
#pragma unroll 1
        for (int byte = 0; byte < STRIP_BYTES; byte += PASS_BYTES)
            copy_async<PIECE>(stage + to + byte, from + byte, byte < present ? PIECE : 0,
                              byte < bytes);
    }

    void load(u32 stage, bool wanted)
    {
#pragma unroll
        for (int byte = 0; byte < STRIP_BYTES; byte += PASS_BYTES) {
            bool may_end = byte + PASS_BYTES > STRIP_BYTES;
            copy_async<PIECE>(stage + to + byte, from + byte,
                              wanted && (may_end ? byte : 0) < bytes);
        }
        from += STRIP_BYTES;
    }

  private:
    const char *from;
    u32 to;
    int bytes; // of the strip, from this thread's first copy on; 0 beyond the matrix
};

// Holds the codes and scales of half a block's k, and decodes a slice at a time.
template <int WARP_EXTENT>
class Reader<PackedLayout, WARP_EXTENT, false>
{
  public:
    using Shares = Share[WARP_EXTENT / 8][2];

    Reader(const gemm_matrix &, int, int, int place, int k)
        : codes_at(codes_place(place, k) + codes_offset(0, 0, threadIdx.x % WARP)),
          scales_at(scales_place(place, k) + BlockScales::offset(0, threadIdx.x % WARP / 4))
    {
    }

    void read(u32 stage, int slice, Shares &to)
    {
#pragma unroll
        for (int band = 0; band < BANDS; band++) {
            if (slice % WORDS == 0)
                load(stage, band, slice * PACKED_SLICE);
            uint4 pairs =
                decode_weights(codes[band].at[slice % WORDS], scales[band], slice % WORDS);
            to[2 * band][0] = pairs.x;
            to[2 * band][1] = pairs.z;
            to[2 * band + 1][0] = pairs.y;
            to[2 * band + 1][1] = pairs.w;
        }
    }

  private:
    static constexpr int BANDS = WARP_EXTENT / BAND_LINES;
    static constexpr int WORDS = HALF_DEPTH / PACKED_SLICE;
    // The halves may share their one entry.
    static constexpr int SECOND_HALF = PACKED_GROUP < PACKED_DEPTH ? BlockScales::BYTES / 2 : 0;
    using HalfScales = Run<u32, (BlockScales::BYTES - SECOND_HALF) / sizeof(u32)>;

    // These three are additive for lines, and for k, that share no bit.
    static constexpr u32 block_place(u32 line, u32 k)
    {
        return line / PACKED_LINES * PackedLayout::STRIP_BYTES + k / PACKED_DEPTH * BLOCK_BYTES;
    }

    static constexpr u32 codes_place(u32 line, u32 k)
    {
        return block_place(line, k) +
               codes_offset(line % PACKED_LINES / BAND_LINES, k / HALF_DEPTH % 2, 0);
    }

    static constexpr u32 scales_place(u32 line, u32 k)
    {
        return block_place(line, k) + BlockScales::offset(line % PACKED_LINES / BAND_LINES, 0) -
               PACKED_CODE_BYTES + k / HALF_DEPTH % 2 * SECOND_HALF;
    }

    void load(u32 stage, int band, int k)
    {
        codes[band] =
            load_shared<Run<u32, WORDS>>(stage + codes_at + codes_place(band * BAND_LINES, k));
        if (SECOND_HALF == 0 && k % PACKED_DEPTH != 0)
            return;
        auto half = load_shared<HalfScales>(stage + scales_at + scales_place(band * BAND_LINES, k));
#pragma unroll
        for (u32 i = 0; i < sizeof half / sizeof(u32); i++)
            scales[band].words[i] = half.at[i];
    }

    u32 codes_at, scales_at;
    Run<u32, WORDS> codes[BANDS] = {};
    BlockScales scales[BANDS] = {};
};
#endif
