// Step 1: a thread for each element of C, reading A and B from global memory.
#include "sgemm.cuh"

#pragma jitgemm tune COLUMNS = 8, 16, 32, 64, 128
#pragma jitgemm tune ROWS = 2, 4, 8, 16, 32
#pragma jitgemm require COLUMNS * ROWS >= 128
#pragma jitgemm kernel naive grid(ceil_div(n, COLUMNS), ceil_div(m, ROWS)) block(COLUMNS, ROWS)

__global__ void naive(int m, int n, int k, const float *a, const float *b, float *c)
{
    int row = blockIdx.y * ROWS + threadIdx.y;
    int column = blockIdx.x * COLUMNS + threadIdx.x;
    if (row >= m || column >= n)
        return;
    float sum = 0;
    for (int i = 0; i < k; i++)
        sum += a[row * k + i] * b[i * n + column];
    c[row * n + column] = sum;
}
