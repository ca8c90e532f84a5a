// A few neighbours of a row, in registers as they lie in memory. They move in the widest accesses
// if all are wanted and their address allows, and otherwise element by element.
#pragma once

#include "device/integers.cuh"

template <int COUNT, int WIDTH> // of fields, and of one in bits
class Fields
{
  public:
    // Zeros stand for all but the first `count`, which may be none.
    void load(const void *first, int count)
    {
        if (is_whole(first, count))
            return load_whole(static_cast<const Access *>(first));
#pragma unroll
        for (u32 &word : words)
            word = 0;
#pragma unroll
        for (int i = 0; i < UNITS; i++)
            if (i * PER_UNIT < count)
                words[i / UNITS_PER_WORD] |=
                    (static_cast<const Unit *>(first)[i] & wanted(i, count)) << place_of(i);
    }

    // A byte that is only half wanted is completed with zeros.
    void store(void *first, int count) const
    {
        if (is_whole(first, count))
            return store_whole(static_cast<Access *>(first));
#pragma unroll
        for (int i = 0; i < UNITS; i++)
            if (i * PER_UNIT < count)
                static_cast<Unit *>(first)[i] =
                    Unit(words[i / UNITS_PER_WORD] >> place_of(i) & wanted(i, count));
    }

    u32 get(int i) const
    {
        return words[i * WIDTH / 32] >> (i * WIDTH % 32) & ~0u >> (32 - WIDTH);
    }

    u32 word(int i) const
    {
        return words[i];
    }

    // Fields must be set in order. `bits` may hold the next one too.
    void set(int i, u32 bits)
    {
        u32 &word = words[i * WIDTH / 32];
        word = i * WIDTH % 32 ? word + (bits << (i * WIDTH % 32)) : bits;
    }

  private:
    static constexpr int BYTES = COUNT * WIDTH / 8;
    using Unit = Either<WIDTH == 32, u32, Either<WIDTH == 16, u16, unsigned char>>;
    using Access =
        Either<BYTES >= 16, uint4, Either<BYTES == 8, uint2, Either<BYTES == 4, u32, u16>>>;
    static constexpr int UNITS = BYTES / sizeof(Unit);
    static constexpr int PER_UNIT = COUNT / UNITS;
    static constexpr int UNITS_PER_WORD = sizeof(u32) / sizeof(Unit);

    u32 words[ceil_div<int>(BYTES, sizeof(u32))];

    static bool is_whole(const void *first, int count)
    {
        return count == COUNT && reinterpret_cast<u64>(first) % sizeof(Access) == 0;
    }

    static constexpr int place_of(int unit)
    {
        return unit % UNITS_PER_WORD * 8 * int(sizeof(Unit));
    }

    static constexpr u32 wanted(int unit, int count)
    {
        return PER_UNIT == 2 && 2 * unit + 1 == count ? 0xf : ~0u;
    }

    void load_whole(const Access *from)
    {
        if constexpr (BYTES >= 16) {
#pragma unroll
            for (int i = 0; i < BYTES / 16; i++) {
                uint4 four = from[i];
                words[4 * i] = four.x, words[4 * i + 1] = four.y;
                words[4 * i + 2] = four.z, words[4 * i + 3] = four.w;
            }
        } else if constexpr (BYTES == 8) {
            uint2 two = *from;
            words[0] = two.x, words[1] = two.y;
        } else {
            words[0] = *from;
        }
    }

    void store_whole(Access *to) const
    {
        if constexpr (BYTES >= 16) {
#pragma unroll
            for (int i = 0; i < BYTES / 16; i++)
                to[i] = {words[4 * i], words[4 * i + 1], words[4 * i + 2], words[4 * i + 3]};
        } else if constexpr (BYTES == 8) {
            *to = {words[0], words[1]};
        } else {
            *to = Access(words[0]);
        }
    }
};
