// Bandwidth and latency of ordinary loads and stores. The size of the data decides whether memory,
// the L2 or the L1 serves them.
#include "device/cached.cuh"
#include "probe/harness.cuh"

template <class T, Cache NEAREST>
inline void read(const probe_arguments &arguments)
{
    u32 gap = arguments.stride * sizeof(T);
    u32 folded = 0;
    repeat(arguments, [&](int round) {
        const char *first = arguments.data + threadIdx.x * gap +
                            piece_offset(arguments, round, PROBE_ACCESSES * PROBE_THREADS * gap);
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            folded ^= fold(load_through<T, NEAREST>(first + i * PROBE_THREADS * gap));
    });
    keep(arguments, folded);
}

PROBE(read_4)
{
    read<u32, Cache::L2>(arguments);
}

PROBE(read_8)
{
    read<u64, Cache::L2>(arguments);
}

PROBE(read_16)
{
    read<Vector, Cache::L2>(arguments);
}

PROBE(read_l1)
{
    read<Vector, Cache::L1>(arguments);
}

inline Vector *first_vector(const probe_arguments &arguments, int round)
{
    char *tile = arguments.data + piece_offset(arguments, round, PROBE_TILE_BYTES);
    return reinterpret_cast<Vector *>(tile) + threadIdx.x;
}

PROBE(write_16)
{
    auto value = bits_as<Vector>(Run<u64, 2>{scramble(threadIdx.x), scramble(~threadIdx.x)});
    repeat(arguments, [&](int round) {
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            first_vector(arguments, round)[i * PROBE_THREADS] = value;
    });
}

// From the data's first half to its second, so the grid's rounds must cover only half of it.
PROBE(copy_16)
{
    u32 half = (arguments.mask + 1) / 2 / sizeof(Vector);
    repeat(arguments, [&](int round) {
        Vector *first = first_vector(arguments, round);
        Vector held[PROBE_ACCESSES];
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            held[i] = load_through<Vector, Cache::L2>(first + i * PROBE_THREADS);
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            (first + half)[i * PROBE_THREADS] = held[i];
    });
}

// Makes each line point at a later one. The hop is odd, so that the chain visits every line. It is
// long enough to leave the memory's open row, and short enough for misses in the TLB to be rare.
PROBE(link)
{
    constexpr u32 hop = 37 * PROBE_ROW_BYTES;
    for_each_piece<PROBE_ROW_BYTES>(arguments, [&](u32 line) {
        u32 offset = line * PROBE_ROW_BYTES;
        *reinterpret_cast<char **>(arguments.data + offset) =
            arguments.data + ((offset + hop) & arguments.mask);
    });
}

template <Cache NEAREST>
inline void chase(const probe_arguments &arguments)
{
    const char *at = arguments.data;
    repeat_steps(arguments, [&] { at = load_through<const char *, NEAREST>(at); });
    keep(arguments, reinterpret_cast<u64>(at));
}

PROBE(chase_l1)
{
    chase<Cache::L1>(arguments);
}

PROBE(chase_l2)
{
    chase<Cache::L2>(arguments);
}
