/* Read as column-major, a row-major matrix is its own transpose. So cuBLAS computes
 * D' = op(B)' op(A)': the operands change places, each with its own flag, and a vector for our
 * columns is one for its rows. */
#include "tools/peers/cublas_terms.h"

#include "jit/numbers.h"

/* Split precision competes with ordinary f32. */
static const struct {
    cudaDataType storage;
    cublasComputeType_t compute;
} types[] = {
    [GEMM_F32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [GEMM_TF32] = {CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32},
    [GEMM_F16] = {CUDA_R_16F, CUBLAS_COMPUTE_32F},
    [GEMM_BF16] = {CUDA_R_16BF, CUBLAS_COMPUTE_32F},
    [GEMM_F64] = {CUDA_R_64F, CUBLAS_COMPUTE_64F},
    [GEMM_TF32X3] = {CUDA_R_32F, CUBLAS_COMPUTE_32F},
    [GEMM_E4M3] = {CUDA_R_8F_E4M3, CUBLAS_COMPUTE_32F},
    [GEMM_E5M2] = {CUDA_R_8F_E5M2, CUBLAS_COMPUTE_32F},
    [GEMM_I8] = {CUDA_R_8I, CUBLAS_COMPUTE_32I},
    [GEMM_I32] = {CUDA_R_32I, CUBLAS_COMPUTE_32I},
};

/* cuBLASLt reads block scales in rows of whole 16 bytes. */
enum { SCALE_MULTIPLE = 4 };

/* C is added before the activation, and only as a matrix of D's type. */
static bool residual_can_be_c(const struct gemm *g)
{
    struct gemm_input residual = gemm_input_of(g, INPUT_RESIDUAL);
    return residual.per == PER_ELEMENT && residual.dtype == gemm_out_type(g) && !g->reads_c &&
           g->activation == ACTIVATION_NONE;
}

static const char *missing_quantised_feature(const struct gemm *g)
{
    if (gemm_is_packed(g))
        return "4-bit weights";
    if (g->grouped)
        return "grouped product of 8-bit types";
    if (g->dtype == GEMM_I8 && gemm_out_type(g) != GEMM_I32)
        return "scaled output of i8";
    if (g->batch > 1 && (g->scales[0] || g->scales[1]))
        return "scales for each matrix of a batch";
    if (gemm_has_block_scales(g) && (g->m % SCALE_MULTIPLE != 0 || g->n % SCALE_MULTIPLE != 0))
        return "block scales unless m and n are multiples of 4";
    return NULL;
}

/* What the problem asks for that cuBLAS lacks, or NULL. */
static const char *missing_feature(const struct gemm *g)
{
    bool own_epilogue = g->epilogue;
    for (int i = INPUT_EXTRA; i < EPILOGUE_INPUTS; i++)
        own_epilogue |= g->inputs[i] != 0;
    if (own_epilogue)
        return "epilogue of the caller's own";
    if (g->gated)
        return "gated epilogue";
    if (g->activation != ACTIVATION_NONE && g->activation != ACTIVATION_RELU &&
        g->activation != ACTIVATION_GELU_TANH)
        return "activation but relu and gelu_tanh";
    if (g->inputs[INPUT_BIAS] && gemm_input_of(g, INPUT_BIAS).per != PER_COLUMN)
        return "bias but one for each column of a row-major D";
    if (g->inputs[INPUT_RESIDUAL] && !residual_can_be_c(g))
        return "residual but a matrix of D's type, with no activation and no C";
    if (gemm_is_quantised(g))
        return missing_quantised_feature(g);
    if (g->scales[0] || g->scales[1])
        return "scales but FP8's";
    if (gemm_out_type(g) != gemm_storage(g->dtype) && gemm_out_type(g) != GEMM_F32)
        return "output type but the inputs' and f32";
    return NULL;
}

static cublasLtEpilogue_t epilogue_of(const struct gemm *g)
{
    bool bias = g->inputs[INPUT_BIAS];
    if (g->activation == ACTIVATION_RELU)
        return bias ? CUBLASLT_EPILOGUE_RELU_BIAS : CUBLASLT_EPILOGUE_RELU;
    if (g->activation == ACTIVATION_GELU_TANH)
        return bias ? CUBLASLT_EPILOGUE_GELU_BIAS : CUBLASLT_EPILOGUE_GELU;
    return bias ? CUBLASLT_EPILOGUE_BIAS : CUBLASLT_EPILOGUE_DEFAULT;
}

static struct blas_matrix matrix_of(struct gemm_matrix matrix, struct extent extent, int64_t dtype,
                                    bool transpose)
{
    return (struct blas_matrix){
        .data = matrix.data,
        .transpose = transpose ? CUBLAS_OP_T : CUBLAS_OP_N,
        .type = types[dtype].storage,
        .element_bytes = gemm_element_bytes(dtype),
        .rows = extent.columns,
        .columns = extent.rows,
        .ld = max64(matrix.ld, 1),
        .stride = matrix.stride,
    };
}

static void set_matrices(const struct gemm *g, const struct gemm_operands *operands,
                         struct blas_gemm *call)
{
    struct gemm_matrix a = {operands->a, operands->lda, operands->stride_a};
    struct gemm_matrix b = {operands->b, operands->ldb, operands->stride_b};
    struct gemm_matrix d = {operands->d, operands->ldd, operands->stride_d};
    struct gemm_matrix c = d;
    if (g->reads_c)
        c = (struct gemm_matrix){operands->c, operands->ldc, operands->stride_c};
    else if (g->inputs[INPUT_RESIDUAL])
        c = operands->inputs[INPUT_RESIDUAL];
    call->a = matrix_of(b, gemm_extent_b(g), gemm_b_type(g), g->trans & GEMM_TRANS_B);
    call->b = matrix_of(a, gemm_extent_a(g), g->dtype, g->trans & GEMM_TRANS_A);
    call->c = matrix_of(c, (struct extent){g->m, g->n}, gemm_out_type(g), false);
    call->d = matrix_of(d, (struct extent){g->m, g->n}, gemm_out_type(g), false);
    if (g->inputs[INPUT_BIAS])
        call->bias = matrix_of(operands->inputs[INPUT_BIAS], (struct extent){1, g->n},
                               gemm_input_of(g, INPUT_BIAS).dtype, false);
}

static struct blas_scales scales_of(const struct gemm *g, const struct gemm_operands *operands,
                                    int side)
{
    static const cublasLtMatmulMatrixScale_t modes[] = {
        [SCALE_TENSOR] = CUBLASLT_MATMUL_MATRIX_SCALE_SCALAR_32F,
        [SCALE_LINE] = CUBLASLT_MATMUL_MATRIX_SCALE_OUTER_VEC_32F,
        [SCALE_1X128] = CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F,
        [SCALE_128X128] = CUBLASLT_MATMUL_MATRIX_SCALE_BLK128x128_32F,
    };
    if (!g->scales[side])
        return (struct blas_scales){0};
    return (struct blas_scales){operands->scales[side].data, modes[g->scales[side]],
                                gemm_extent_scales(g, side), operands->scales[side].ld};
}

static struct blas_scalar scalar_of(const void *device, double value, int64_t dtype)
{
    if (dtype == GEMM_I8)
        return (struct blas_scalar){device, {.i32 = (int32_t)value}};
    return dtype == GEMM_F64 ? (struct blas_scalar){device, {.f64 = value}}
                             : (struct blas_scalar){device, {.f32 = (float)value}};
}

static status set_scalars(const struct gemm *g, const struct gemm_operands *operands,
                          const void *device_zero, struct blas_gemm *call)
{
    call->alpha = scalar_of(operands->device_alpha, operands->alpha, g->dtype);
    if (g->reads_c)
        call->beta = scalar_of(operands->device_beta, operands->beta, g->dtype);
    else if (g->inputs[INPUT_RESIDUAL])
        call->beta = scalar_of(NULL, 1, g->dtype);
    else
        call->beta = scalar_of(call->alpha.device ? device_zero : NULL, 0, g->dtype);
    if (!call->alpha.device != !call->beta.device)
        return FAIL(STATUS_UNSUPPORTED, "it takes both alpha and beta from the device, or neither");
    return STATUS_OK;
}

status blas_gemm_of(const struct problem *problem, const struct gemm_operands *operands,
                    const void *device_zero, struct blas_gemm *call)
{
    struct gemm g = gemm_of(problem);
    const char *missing = missing_feature(&g);
    if (missing)
        return FAIL(STATUS_UNSUPPORTED, "it has no %s", missing);
    if (g.batch > INT32_MAX)
        return FAIL(STATUS_UNSUPPORTED, "it takes no batch over %d", INT32_MAX);
    *call = (struct blas_gemm){
        .m = g.n,
        .n = g.m,
        .k = g.k,
        .batch = g.batch,
        .epilogue = epilogue_of(&g),
        .scales = {scales_of(&g, operands, 1), scales_of(&g, operands, 0)},
        .fast_sums = g.fast_sums,
        .scalar_type = g.dtype == GEMM_F64  ? CUDA_R_64F
                       : g.dtype == GEMM_I8 ? CUDA_R_32I
                                            : CUDA_R_32F,
        .compute = types[g.dtype].compute,
    };
    set_matrices(&g, operands, call);
    return set_scalars(&g, operands, device_zero, call);
}

static void advance(struct blas_matrix *matrix, int64_t elements)
{
    matrix->data = (const char *)matrix->data + elements * matrix->element_bytes;
}

struct blas_gemm blas_gemm_of_group(const struct blas_gemm *whole, struct blas_group group)
{
    struct blas_gemm call = *whole;
    call.batch = 1;
    call.n = group.rows;
    advance(&call.a, group.index * call.a.stride);
    struct blas_matrix *const shared[] = {&call.b, &call.c, &call.d};
    for (int i = 0; i < COUNT_OF(shared); i++) {
        advance(shared[i], group.first_row * shared[i]->ld);
        shared[i]->columns = group.rows;
    }
    return call;
}

int64_t blas_scales_count(const struct blas_scales *scales)
{
    if (scales->mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F)
        return scales->extent.rows * scales->extent.columns;
    return scales->extent.rows * round_up(scales->extent.columns, SCALE_MULTIPLE);
}

/* Scales of 1x128 are transposed, and those of 128x128 get longer rows. */
void blas_scales_arrange(const struct blas_scales *scales, const float *ours, float *theirs)
{
    bool transposed = scales->mode == CUBLASLT_MATMUL_MATRIX_SCALE_VEC128_32F;
    int64_t row_step = transposed ? 1 : round_up(scales->extent.columns, SCALE_MULTIPLE);
    int64_t column_step = transposed ? scales->extent.rows : 1;
    for (int64_t row = 0; row < scales->extent.rows; row++)
        for (int64_t column = 0; column < scales->extent.columns; column++)
            theirs[row * row_step + column * column_step] = ours[row * scales->ld + column];
}
