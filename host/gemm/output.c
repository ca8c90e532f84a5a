/* The host's side of kernels_src/gemm/epilogue.cuh. */
#include "host/gemm/gemm.h"

void gemm_define_epilogue(const struct gemm *g, struct recipe *recipe)
{
    recipe_define(recipe, "DTYPE", (int)g->dtype);
}
