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
#define __noinline__
#define __launch_bounds__(...)
#define __align__(bytes) __attribute__((aligned(bytes)))

struct int2 {
    int x, y;
};
struct int3 {
    int x, y, z;
};
struct int4 {
    int x, y, z, w;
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
int __syncthreads_or(int);
float expf(float), logf(float), tanhf(float);
double log(double);
template <class T>
T __shfl_sync(unsigned, T, int, int = 32);
template <class T>
T __shfl_down_sync(unsigned, T, unsigned);
template <class T>
T __shfl_xor_sync(unsigned, T, int);
template <class T, class U>
T atomicAdd(T *, U);
unsigned atomicAnd(unsigned *, unsigned);
unsigned long long atomicCAS(unsigned long long *, unsigned long long, unsigned long long);
unsigned atomicMax(unsigned *, unsigned);
int __float2int_rn(float);
float rintf(float);
unsigned long long atomicMax(unsigned long long *, unsigned long long);
float exp2f(float);
double rsqrt(double);
float rsqrtf(float);
void sincospif(float, float *, float *), __sincosf(float, float *, float *);
void sincospi(double, double *, double *);
unsigned long __cvta_generic_to_shared(const void *);

unsigned __float_as_uint(float);
unsigned __umulhi(unsigned, unsigned), __funnelshift_lc(unsigned, unsigned, unsigned);
unsigned long long __umul64hi(unsigned long long, unsigned long long);
unsigned __byte_perm(unsigned, unsigned, unsigned), __funnelshift_r(unsigned, unsigned, unsigned);
float __fmul_rn(float, float), fmaxf(float, float), fminf(float, float), fmaf(float, float, float);
double __dmul_rn(double, double), exp(double), exp2(double);
template <class T>
T erf(T);
template <class T>
T fmax(T, T);
template <class T>
T fma(T, T, T);
int __all_sync(unsigned, int), __any_sync(unsigned, int);
unsigned __ballot_sync(unsigned, int);
int __ffs(int), __clz(int);
template <class T>
T __shfl_up_sync(unsigned, T, unsigned);
int __ldcg(const int *);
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

#define DIM 128
#define CAUSAL 1
#define WINDOW 1
#define MASK 1
#define SOFTCAP 1
#define LSE 1
#define RAGGED 1
#define PAGE_ROWS 16
#define COLUMNS 64
#define HOLD 1
#define Q_STAGES 1
#define K_STAGES 2
#define V_STAGES 2
#define BOX_ROWS 16

#define BATCHED 1
#define READS_C 1
#define DEVICE_SCALARS 1
#define GATED 0
#define ACTIVATION ACTIVATION_GELU
#define BIAS 3
#define RESIDUAL 1
#ifndef IN0
#define IN0 0
#define IN1 0
#define IN2 0
#endif
#define IN3 0
#define OWN_EPILOGUE 0
#define FAST_SUMS 0
#define PACKED_GROUP (DTYPE_B == DTYPE_NVFP4 ? 16 : 128)
#define TILE_M 128
#define TILE_N 64
#define WIDTH_1 64
#define WIDTH_2 0
#define RIGHT_ACROSS 0
#define RIGHT_REPACK 0
#define A_ACROSS 0
#define A_ALIGNED 1
#define PINGPONG 0
#define IN_PAIRS 1
#define WARPS 8
#define WARPS_M 2
#ifndef WARPS_N
#define WARPS_N 2
#endif
#define WARPS_K 1
#define STAGES 3
#define PASS_ROWS_OF_SUMS 64
#define BLOCKS_PER_SM 1
#define FEWER_BLOCKS 1
#define UNROLL 2
#define VECTORS 2
#define VECTOR_FORM VECTORS_ALIGNED

// For a quantised product, tools/lint gives its types, its scales and GROUPED.
#ifdef SCALE_A
#define TILE_K 128
#define LEFT_ACROSS 0
#define B_ACROSS 0
#define B_ALIGNED (DTYPE != DTYPE_I8)
#define SWAP 1
#define LEFT_REPACK 0
#else
#ifndef OUT_DTYPE
#define OUT_DTYPE DTYPE_BF16
#endif
#define SCALE_A 0
#define SCALE_B 0
#define GROUPED 0
#define TILE_K (DTYPE == DTYPE_BF16 ? 64 : 32)
#define LEFT_ACROSS 1
#define B_ACROSS 1
#define B_ALIGNED 0
#define SWAP 0
#define LEFT_REPACK 1
#endif
