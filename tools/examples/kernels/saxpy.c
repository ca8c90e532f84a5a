#include <cuda_runtime_api.h>
#include <jitgemm.h>
#include <stdio.h>

int main(void)
{
    int n = 1 << 20;
    float *x = NULL;
    if (cudaMallocHost((void **)&x, 2 * sizeof *x * n) != cudaSuccess)
        return puts(cudaGetErrorString(cudaGetLastError())), 1;
    float *y = x + n;
    x[9] = 3, y[9] = 1;
    const jit_kernel *saxpy = NULL;
    if (jit_kernel_open("saxpy.cu", NULL, &saxpy) != JIT_OK ||
        jit_kernel_launch(saxpy, (void *[]){&n, &(float){2}, &x, &y}, 4, NULL) != JIT_OK)
        return puts(jit_last_error()), 1;
    return cudaDeviceSynchronize() != cudaSuccess || printf("2 * 3 + 1 = %g\n", y[9]) < 0;
}
