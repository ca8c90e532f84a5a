// Codes to values. A thread writes runs of 16 bytes, so that a warp's stores fill their lines.
#pragma once

#include "quantise/scales.cuh"

constexpr int RUN = DEQUANTISE_RUN_BYTES / ELEMENT_BYTES;

inline void store_values(const quantise_call &call, Place place, Fields<RUN, CODE_BITS> codes,
                         Scale scale)
{
    Run<float, RUN> wide;
#pragma unroll
    for (int i = 0; i < RUN; i++)
        wide.at[i] = decode(codes.get(i), scale.zero_point) * scale.factor;
    bits_as<Fields<RUN, 8 * ELEMENT_BYTES>>(narrow_run<Element>(wide))
        .store(place.values(call), place.count);
}

extern "C" __global__ void __launch_bounds__(QUANTISE_THREADS)
    convert(const __grid_constant__ quantise_arguments arguments)
{
    const quantise_call &call = arguments.call;
    if (!begin(call))
        return;
    Place places[HELD];
    Fields<RUN, CODE_BITS> held[HELD];
    Scale scales[HELD];
#pragma unroll
    for (int i = 0; i < HELD; i++) {
        places[i] = Place::of_run<RUN>(call, own_run(blockIdx.x, i));
        held[i].load(places[i].codes(call), places[i].count);
    }
#pragma unroll
    for (int i = 0; i < HELD; i++)
        scales[i] = Scale::load(call, places[i]);
#pragma unroll
    for (int i = 0; i < HELD; i++)
        store_values(call, places[i], held[i], scales[i]);
}
