#pragma jitgemm arguments int n = 1 << 20, float a = 2, in float x[n], inout float y[n]
#pragma jitgemm tune THREADS = 128, 256, 512, 1024
#pragma jitgemm tune ITEMS = 1..8
#pragma jitgemm kernel saxpy<ITEMS> grid(ceil_div(n, THREADS * ITEMS)) block(THREADS)
#pragma jitgemm reference saxpy<1> grid(ceil_div(n, 256)) block(256)
template <int COUNT> __global__ void saxpy(int n, float a, const float *__restrict__ x, float *y)
{
    for (int item = 0; item < COUNT; item++)
        if (unsigned i = (blockIdx.x * COUNT + item) * blockDim.x + threadIdx.x; i < n)
            y[i] += a * x[i];
}
