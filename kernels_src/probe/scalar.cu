// Rate and latency of one thread's instructions: multiply-adds of DTYPE, shuffles and ex2. A rate
// has many independent chains in each thread, and a latency has one.
#include "device/special.cuh"
#include "probe/harness.cuh"

// An outer product, as a GEMM would make it.
template <int SIDE>
inline void multiply_add(const probe_arguments &arguments)
{
    auto a = own_data<Run<Real, SIDE>>(arguments, 0);
    auto b = own_data<Run<Real, SIDE>>(arguments, 1);
    Run<Real, SIDE *SIDE> sums = {};
    repeat_steps<SIDE * SIDE>(arguments, [&] {
#pragma unroll
        for (int i = 0; i < SIDE * SIDE; i++)
            sums.at[i] = fma(a.at[i / SIDE], b.at[i % SIDE], sums.at[i]);
    });
    keep(arguments, sums);
}

PROBE(multiply_adds)
{
    multiply_add<4>(arguments);
}

PROBE(multiply_add_chain)
{
    multiply_add<1>(arguments);
}

template <int CHAINS, class Step>
inline void iterate(const probe_arguments &arguments, Step step)
{
    auto values = own_data<Run<float, CHAINS>>(arguments, 0);
    repeat_steps<CHAINS>(arguments, [&] {
#pragma unroll
        for (float &value : values.at)
            value = step(value);
    });
    keep(arguments, values);
}

constexpr int MANY = 8;

// Not functions: for sm_120, the compiler would call them through their addresses.
struct Shuffle {
    float operator()(float value) const
    {
        return __shfl_xor_sync(ALL_LANES, value, 1);
    }
};

struct Power {
    // The negation costs no instruction, and keeps the values finite.
    float operator()(float value) const
    {
        return fast_exp2(-value);
    }
};

PROBE(shuffles)
{
    iterate<MANY>(arguments, Shuffle{});
}

PROBE(shuffle_chain)
{
    iterate<1>(arguments, Shuffle{});
}

PROBE(powers)
{
    iterate<MANY>(arguments, Power{});
}

PROBE(power_chain)
{
    iterate<1>(arguments, Power{});
}
