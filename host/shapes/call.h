/* A GEMM call that another library logged. It goes through jit_gemm_ex's own reading of its
 * arguments, so its problem is the one that the same call would have here. */
#ifndef HOST_SHAPES_CALL_H
#define HOST_SHAPES_CALL_H

#include "host/shapes/reader.h"
#include "jitgemm.h"

/* Stands for an address that the file does not give. It is as aligned as any. */
extern const void *const call_some_address;
extern const void *const call_other_address; /* for a bias or a scale, which may not be D */

/* A column-major product of single matrices, with alpha 1 and beta 0. */
jit_gemm_args call_blank(void);

/* A cudaDataType's name, with or without its CUDA_. False for a type that is not offered. */
bool call_type(const char *name, jit_dtype *dtype);

/* Whether a cublasComputeType_t's name, with or without its CUBLAS_, lets f32 inputs be rounded. */
bool call_allows_tf32(const char *compute_type);

/* The hexadecimal address at the start of the text, after any number of 0x. */
void *call_address(const char *text);

/* Reads the decimal number at `*at`, and moves past it. */
bool call_number(const char **at, int64_t *number);

static inline bool call_is_fp8(jit_dtype dtype)
{
    return dtype == JIT_E4M3 || dtype == JIT_E5M2;
}

/* An operand's scales. Those of blocks are taken to have packed rows. */
jit_input call_scale(jit_per per, int64_t k);

/* Adds the call's problem, or counts the call as unserved. */
status call_add(struct reader *reader, const jit_gemm_args *args);

/* Likewise where the file does not tell beta: the options do. */
status call_add_without_beta(struct reader *reader, jit_gemm_args args);

#endif
