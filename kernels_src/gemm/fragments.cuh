// An epilogue that stores straight from tensor-core fragments, two neighbours in a row at a time.
//
// Parameters: SWAP, and IN_PAIRS, which is 1 if such pairs are aligned and n is even.
#pragma once

#include "gemm/epilogue.cuh"

// A fragment is 16 x 8 of the product, as two 8 x 8 matrices. Lane 4g + q holds columns 2q and
// 2q + 1 of row g of each. Swapped, those are two rows of D, so lanes trade with the next row's.
class FragmentWriter
{
  public:
    // From the product's row and column where the fragments' places count from.
    FragmentWriter(const gemm_output &output, int batch, int row, int column, int end_row = 0)
        : epilogue(output, batch, end_row)
    {
        int g = int(threadIdx.x % WARP / 4);
        int q = int(threadIdx.x % 4);
        first_row = SWAP ? column + 2 * q + g % 2 : row + g;
        first_column = SWAP ? row + g / 2 * 2 : column + 2 * q;
    }

    // COUNT fragments side by side. The whole warp calls this. Loads do not pass stores, so all of
    // them come first.
    template <int COUNT>
    void store(const Sum *sums, int row, int column) const
    {
        Run<Out, 2 / FOLD> results[2 * COUNT];
#pragma unroll
        for (int i = 0; i < 2 * COUNT; i++) {
            int2 at = place(row, column, i);
            results[i] = epilogue.apply(orient(sums[2 * i], sums[2 * i + 1]), at.y, at.x, IN_PAIRS);
        }
#pragma unroll
        for (int i = 0; i < 2 * COUNT; i++) {
            int2 at = place(row, column, i);
            epilogue.store(results[i], at.y, at.x, IN_PAIRS);
        }
    }

  private:
    int2 place(int row, int column, int matrix) const
    {
        row += matrix % 2 * 8;
        column += matrix / 2 * 8;
        return {first_column + (SWAP ? row : column), first_row + (SWAP ? column : row)};
    }

    static Run<Sum, 2> orient(Sum first, Sum second)
    {
        if (!SWAP)
            return {first, second};
        bool odd = threadIdx.x & 4;
        Sum traded = __shfl_xor_sync(ALL_LANES, odd ? first : second, 4);
        return {odd ? traded : first, odd ? second : traded};
    }

    Epilogue epilogue;
    int first_row, first_column;
};
