// Atomic additions. With a stride of 1 each thread has a word of its own, and with 0 all meet at
// one. The compiler cannot know which, and so cannot sum a warp's terms first.
#include "device/shared.cuh"
#include "probe/harness.cuh"

// The results are unused, so no addition waits for another.
template <class T>
inline void add_blindly(const probe_arguments &arguments, T *word)
{
    T term = T(threadIdx.x + 1);
    repeat(arguments, [&](int) {
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            atomicAdd(word, term);
    });
}

template <class T>
inline T *global_word(const probe_arguments &arguments)
{
    u32 thread = blockIdx.x * blockDim.x + threadIdx.x;
    return reinterpret_cast<T *>(arguments.data +
                                 (thread * arguments.stride * sizeof(T) & arguments.mask));
}

PROBE(add_u32)
{
    add_blindly(arguments, global_word<u32>(arguments));
}

PROBE(add_f32)
{
    add_blindly(arguments, global_word<float>(arguments));
}

PROBE(add_shared)
{
    u32 *words = reinterpret_cast<u32 *>(shared_memory);
    words[threadIdx.x] = 0;
    __syncthreads();
    add_blindly(arguments, words + threadIdx.x * arguments.stride);
    __syncthreads();
    keep(arguments, words[threadIdx.x]);
}

PROBE(add_chain)
{
    u32 *word = global_word<u32>(arguments);
    u32 term = 1;
    repeat_steps(arguments, [&] { term = atomicAdd(word, term); });
    keep(arguments, term);
}
