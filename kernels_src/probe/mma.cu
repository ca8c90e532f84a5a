// Rate and latency of mma.sync on DTYPE, with its operands in registers. A step is one product of
// device/mma.cuh, even where the GPU needs several instructions for it.
#include "device/mma.cuh"
#include "device/turing.cuh"
#include "probe/harness.cuh"

using Word = Either<DTYPE == DTYPE_F64, double, u32>;
using Left = Run<Word, 4>;
using Right = Run<Word, 2>;

inline void multiply(Quad &sums, const Left &a, const Right &b)
{
#if __CUDA_ARCH__ >= 800
    mma(sums.at, a.at[0], a.at[1], a.at[2], a.at[3], b.at[0], b.at[1]);
#else
    static_assert(DTYPE == DTYPE_F16);
    mma_16x8x8(sums.at, a.at[0], a.at[1], b.at[0]);
    mma_16x8x8(sums.at, a.at[2], a.at[3], b.at[1]);
#endif
}

// A warp's tile of SIDE x SIDE products.
template <int SIDE>
inline void multiply_tile(const probe_arguments &arguments)
{
    Left a[SIDE];
    Right b[SIDE];
#pragma unroll
    for (int i = 0; i < SIDE; i++) {
        a[i] = own_data<Left>(arguments, SIDE + i);
        b[i] = own_data<Right>(arguments, i);
    }
    Run<Quad, SIDE *SIDE> sums = {};
    repeat_steps<SIDE * SIDE>(arguments, [&] {
#pragma unroll
        for (int i = 0; i < SIDE * SIDE; i++)
            multiply(sums.at[i], a[i / SIDE], b[i % SIDE]);
    });
    keep(arguments, sums);
}

PROBE(products)
{
    multiply_tile<4>(arguments);
}

PROBE(product_chain)
{
    multiply_tile<1>(arguments);
}
