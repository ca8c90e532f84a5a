// Sixteen bytes of a row in global memory, from any element on.
#pragma once

#include "device/global.cuh"

constexpr int PIECE_ELEMENTS = sizeof(uint4) / ELEMENT_BYTES;
using Piece = Run<Element, PIECE_ELEMENTS>;

// The first `count` elements, which lie `gap` apart, and zeros for the rest.
inline Piece gather(const Element *first, i64 gap, int count)
{
    Piece piece = {};
#pragma unroll
    for (int i = 0; i < PIECE_ELEMENTS; i++)
        if (i < count)
            piece.at[i] = first[i * gap];
    return piece;
}

// The two aligned pieces that hold it. Loading and aligning are apart, so that several can be in
// flight.
class Straddle
{
  public:
    // Memory must reach this many elements from the first.
    static constexpr int REACH = 2 * PIECE_ELEMENTS;

    void load(const Element *from, bool wanted)
    {
        shift = u32(reinterpret_cast<u64>(from)) % sizeof(uint4);
        const char *aligned = reinterpret_cast<const char *>(from) - shift;
        first = load_or_zero(aligned, wanted);
        second = load_or_zero(aligned + sizeof(uint4), wanted && shift);
    }

    Piece align() const
    {
        u32 words[] = {first.x, first.y, first.z, first.w, second.x, second.y, second.z, second.w};
#pragma unroll
        for (int i = 0; i < 6; i++)
            words[i] = shift & 8 ? words[i + 2] : words[i];
#pragma unroll
        for (int i = 0; i < 5 && ELEMENT_BYTES < 8; i++)
            words[i] = shift & 4 ? words[i + 1] : words[i];
#pragma unroll
        for (int i = 0; i < 4 && ELEMENT_BYTES < 4; i++)
            words[i] = __funnelshift_r(words[i], words[i + 1], shift * 8);
        return bits_as<Piece>(uint4{words[0], words[1], words[2], words[3]});
    }

  private:
    u32 shift;
    uint4 first, second;
};
