// Bandwidth, bank conflicts and latency of shared memory. A block has PROBE_TILE_BYTES of it.
#include "device/shared.cuh"
#include "probe/harness.cuh"

constexpr int IN_FLIGHT = 8;
constexpr u32 APART = WARP * sizeof(Vector); // between a thread's accesses: the same banks again

inline Vector *shared_vectors()
{
    return reinterpret_cast<Vector *>(shared_memory);
}

// Each lane loads element lane * stride, and those at multiples of APART from it.
template <class T, class Load>
inline void read(const probe_arguments &arguments, Load load)
{
    for (u32 i = 0; i < PROBE_ACCESSES; i++)
        shared_vectors()[i * PROBE_THREADS + threadIdx.x] = own_data<Vector>(arguments, int(i));
    __syncthreads();

    u32 address = shared_address(shared_memory) + threadIdx.x % WARP * arguments.stride * sizeof(T);
    u32 folded = 0;
    repeat_steps<IN_FLIGHT>(arguments, [&] {
#pragma unroll
        for (int i = 0; i < IN_FLIGHT; i++)
            folded ^= fold(load(address + i * APART));
        address += arguments.zero;
    });
    keep(arguments, folded);
}

PROBE(read_4)
{
    read<u32>(arguments, [](u32 address) { return load_shared<u32>(address); });
}

PROBE(read_16)
{
    read<Vector>(arguments, [](u32 address) { return load_shared<Vector>(address); });
}

PROBE(read_matrices)
{
    read<Vector>(arguments, [](u32 address) {
        Run<u32, 4> matrices;
        load_matrices<false>(address, matrices.at);
        return matrices;
    });
}

PROBE(write_16)
{
    auto value = own_data<Vector>(arguments, 0);
    Vector *first = shared_vectors() + threadIdx.x;
    repeat_steps<PROBE_ACCESSES>(arguments, [&] {
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            first[i * PROBE_THREADS] = value;
        first += arguments.zero;
    });
    __syncthreads();
    keep(arguments, shared_vectors()[0]);
}

// Each lane's word holds its own address.
PROBE(chase)
{
    u32 *word = reinterpret_cast<u32 *>(shared_memory) + threadIdx.x;
    u32 address = shared_address(word);
    *word = address + arguments.zero;
    __syncthreads();
    repeat_steps(arguments, [&] { address = load_shared<u32>(address); });
    keep(arguments, address);
}
