// Neighbouring lanes of a warp, a power of two of them, that combine their values.
#pragma once

#include "device/element.cuh"

struct Lanes {
    int count;

    float first(float value) const
    {
        return __shfl_sync(ALL_LANES, value, 0, count);
    }

    // All get the same bits, if `join` is commutative.
    template <class T, class Join>
    T fold(T value, Join join) const
    {
        constexpr int WORDS = ceil_div<int>(sizeof(T), sizeof(u32));
#pragma unroll
        for (int gap = 1; gap < WARP; gap *= 2) {
            if (gap >= count)
                break;
            auto words = bits_as<Run<u32, WORDS>>(value);
#pragma unroll
            for (u32 &word : words.at)
                word = __shfl_xor_sync(ALL_LANES, word, gap);
            value = join(value, bits_as<T>(words));
        }
        return value;
    }

    template <class T>
    T sum(T value) const
    {
        return fold(value, [](T a, T b) {
            a += b;
            return a;
        });
    }
};
