// The SM's own cycles, and the GPU's time of day. The latter may tick only once a microsecond.
#pragma once

#include "device/integers.cuh"

inline u64 cycles_now()
{
    u64 cycles;
    asm volatile("mov.u64 %0, %%clock64;" : "=l"(cycles)::"memory");
    return cycles;
}

inline u64 nanoseconds_now()
{
    u64 nanoseconds;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(nanoseconds)::"memory");
    return nanoseconds;
}
