// Atomic additions. With a stride of 1 each thread has words of its own, and with 0 all meet at
// one. The compiler cannot know which, and so cannot sum a warp's terms first.
#include "device/shared.cuh"
#include "probe/harness.cuh"

// Adds to word(round, i). The results are unused, so no addition waits for another.
template <class T, class Word>
inline void add_blindly(const probe_arguments &arguments, Word word)
{
    T term = T(threadIdx.x + 1);
    repeat(arguments, [&](int round) {
#pragma unroll
        for (int i = 0; i < PROBE_ACCESSES; i++)
            atomicAdd(word(round, i), term);
    });
}

template <class T>
inline void add_global(const probe_arguments &arguments)
{
    u32 gap = arguments.stride * sizeof(T);
    add_blindly<T>(arguments, [&](int round, int i) {
        u32 piece = piece_offset(arguments, round, PROBE_ACCESSES * PROBE_THREADS * gap);
        return reinterpret_cast<T *>(arguments.data + piece +
                                     (i * PROBE_THREADS + threadIdx.x) * gap);
    });
}

PROBE(add_u32)
{
    add_global<u32>(arguments);
}

PROBE(add_f32)
{
    add_global<float>(arguments);
}

PROBE(add_shared)
{
    u32 *words = reinterpret_cast<u32 *>(shared_memory);
    words[threadIdx.x] = 0;
    __syncthreads();
    add_blindly<u32>(arguments, [&](int, int) { return words + threadIdx.x * arguments.stride; });
    __syncthreads();
    keep(arguments, words[threadIdx.x]);
}

PROBE(add_chain)
{
    u32 *word = reinterpret_cast<u32 *>(arguments.data) + threadIdx.x * arguments.stride;
    u32 term = 1;
    repeat_steps(arguments, [&] { term = atomicAdd(word, term); });
    keep(arguments, term);
}
