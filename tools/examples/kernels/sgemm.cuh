// What the five steps of docs/tutorial.md share: C = A B in fp32, all row-major.
#pragma once

#pragma jitgemm arguments int m = 4096, int n = 4096, int k = 4096, \
    in float a[m][k], in float b[k][n], out float c[m][n]
#pragma jitgemm flops 2 * m * n * k
// The kernels index with ints.
#pragma jitgemm require max(m * n, max(m, n) * k) < 1 << 31
#pragma jitgemm reference reference grid(ceil_div(n, 32), ceil_div(m, 8)) block(32, 8)

__global__ void reference(int m, int n, int k, const float *a, const float *b, float *c)
{
    int row = blockIdx.y * blockDim.y + threadIdx.y;
    int column = blockIdx.x * blockDim.x + threadIdx.x;
    if (row >= m || column >= n)
        return;
    double sum = 0;
#pragma unroll 1
    for (int i = 0; i < k; i++)
        sum += double(a[row * k + i]) * b[i * n + column];
    c[row * n + column] = float(sum);
}
