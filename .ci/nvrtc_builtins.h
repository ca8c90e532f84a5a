// Lets clang-tidy parse the kernels as C++ for the nvptx64 target: what NVRTC declares by itself,
// and one legal choice of the kernels' parameters. Nothing is built from this file.
#pragma once
#pragma clang system_header

#define __CUDA_ARCH__ 900
#define __CUDACC_VER_MAJOR__ 13
#define __CUDACC_VER_MINOR__ 0

#define __global__
#define __grid_constant__
#define __shared__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

struct int2 {
    int x, y;
};
struct uint2 {
    unsigned x, y;
};
struct uint3 {
    unsigned x, y, z;
};
struct uint4 {
    unsigned x, y, z, w;
};
struct float2 {
    float x, y;
};
struct float4 {
    float x, y, z, w;
};
extern const uint3 threadIdx, blockIdx, blockDim, gridDim;

void __syncthreads();
void __syncwarp();
template <class T>
T __shfl_sync(unsigned, T, int);
template <class T>
T __shfl_down_sync(unsigned, T, unsigned);
template <class T, class U>
T atomicAdd(T *, U);
unsigned long __cvta_generic_to_shared(const void *);

unsigned __float_as_uint(float);
unsigned __umulhi(unsigned, unsigned);
int __all_sync(unsigned, int);
float __uint_as_float(unsigned), __int_as_float(int);
float __cosf(float), __logf(float), fabsf(float), sqrtf(float);
template <class T>
T fabs(T);
template <class T>
bool isfinite(T);
template <class T, class U>
auto min(T a, U b) -> decltype(a + b)
{
    return a < b ? a : b;
}
template <class T, class U>
auto max(T a, U b) -> decltype(a + b)
{
    return a > b ? a : b;
}

#define DTYPE DTYPE_BF16
#define TILE_M 128
#define TILE_N 64
#define WIDTH_1 64
#define WIDTH_2 0
#define LEFT_ACROSS 0
#define RIGHT_ACROSS 1
#define A_ACROSS 0
#define B_ACROSS 1
#define SWAP 0
#define PINGPONG 0
#define READS_C 1
#define WARPS 8
#define UNROLL 2
