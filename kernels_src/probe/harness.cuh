// What every kernel of the probe shares: the timed loop, the sink for results, and the data.
//
// Parameter: DTYPE, the data's type.
#pragma once

#include "device/clocks.cuh"
#include "device/element.cuh"
#include "probe/probe.h"
#include "trial/data.cuh"

static_assert(PROBE_F32 == DTYPE_F32 && PROBE_TF32 == DTYPE_TF32 && PROBE_F16 == DTYPE_F16 &&
              PROBE_BF16 == DTYPE_BF16 && PROBE_F64 == DTYPE_F64 && PROBE_E4M3 == DTYPE_E4M3 &&
              PROBE_I8 == DTYPE_I8);

#define PROBE(name)                                                                                \
    extern "C" __global__ void __launch_bounds__(PROBE_THREADS)                                    \
        name(const __grid_constant__ probe_arguments arguments)

using Vector = Run<float, PROBE_VECTOR_BYTES / sizeof(float)>;

// Calls work(round) for each round, and reports how long that took.
template <class Work>
inline void repeat(const probe_arguments &arguments, Work work)
{
    bool reports = blockIdx.x == 0;
    u64 nanoseconds = reports ? nanoseconds_now() : 0;
    u64 cycles = cycles_now();
#pragma unroll 1
    for (int round = 0; round < arguments.rounds; round++)
        work(round);
    if (reports && threadIdx.x == 0) {
        cycles = cycles_now() - cycles;
        nanoseconds = nanoseconds_now() - nanoseconds;
        arguments.report->cycles += cycles;
        arguments.report->nanoseconds += nanoseconds;
    }
}

// The same for rounds of PROBE_STEPS instructions, of which each call of work() makes AT_ONCE.
template <int AT_ONCE = 1, class Work>
inline void repeat_steps(const probe_arguments &arguments, Work work)
{
    static_assert(PROBE_STEPS % AT_ONCE == 0);
    repeat(arguments, [&](int) {
#pragma unroll
        for (int step = 0; step < PROBE_STEPS; step += AT_ONCE)
            work();
    });
}

// One word that depends on every bit of the value.
template <class T>
inline u32 fold(const T &value)
{
    constexpr int word_bytes = sizeof(u32);
    auto words = bits_as<Run<u32, sizeof(T) / word_bytes>>(value);
    u32 folded = 0;
#pragma unroll
    for (u32 word : words.at)
        folded ^= word;
    return folded;
}

// Makes the value needed, and hardly ever stores it.
template <class T>
inline void keep(const probe_arguments &arguments, const T &value)
{
    constexpr u32 unlikely = 0x9e3779b9;
    if (fold(value) == unlikely)
        arguments.report->sink = unlikely;
}

// The start of this block's piece of the data in that round. Blocks take neighbouring pieces.
inline u32 piece_offset(const probe_arguments &arguments, int round, u32 piece_bytes)
{
    return (round * gridDim.x + blockIdx.x) * piece_bytes & arguments.mask;
}

// A different T of the data for each thread and each `index`.
template <class T>
inline T own_data(const probe_arguments &arguments, int index)
{
    u32 offset = piece_offset(arguments, index, blockDim.x * sizeof(T)) + threadIdx.x * sizeof(T);
    return *reinterpret_cast<const T *>(arguments.data + (offset & arguments.mask));
}

// Calls visit(i) once in the grid for each piece of so many bytes of the data.
template <u32 BYTES, class Visit>
inline void for_each_piece(const probe_arguments &arguments, Visit visit)
{
    for (u32 i = blockIdx.x * blockDim.x + threadIdx.x; i <= arguments.mask / BYTES;
         i += gridDim.x * blockDim.x)
        visit(i);
}

// Random elements, as a trial has: zeros would draw less power, and so run faster.
PROBE(fill)
{
    constexpr int types[] = {TRIAL_F32, TRIAL_F32,  TRIAL_F16,  TRIAL_BF16, TRIAL_F64,
                             TRIAL_F32, TRIAL_E4M3, TRIAL_E5M2, TRIAL_I8};
    constexpr int type = types[DTYPE];
    for_each_piece<ELEMENT_BYTES>(
        arguments, [&](u32 i) { store(arguments.data, i, type, random_element(i, type)); });
}
