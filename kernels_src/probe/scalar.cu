// Rate and latency of one thread's instructions: multiply-adds of DTYPE, shuffles and ex2. A rate
// has many independent chains in each thread, and a latency has one.
#include "device/power.cuh"
#include "probe/harness.cuh"

constexpr int MANY = 8;

// One factor is a constant. With three registers, conflicts between their banks would cost a sixth.
template <int CHAINS>
inline void multiply_add(const probe_arguments &arguments)
{
    constexpr Real factor = Real(0.7853981633974483);
    auto terms = own_data<Run<Real, CHAINS>>(arguments, 0);
    Run<Real, CHAINS> sums = {};
    repeat_steps<CHAINS>(arguments, [&] {
#pragma unroll
        for (int i = 0; i < CHAINS; i++)
            sums.at[i] = fma(terms.at[i], factor, sums.at[i]);
    });
    keep(arguments, sums);
}

PROBE(multiply_adds)
{
    multiply_add<MANY>(arguments);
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
        return power_of_two(-value);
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
