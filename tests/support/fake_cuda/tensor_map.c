/* The rules that cuda.h gives for cuTensorMapEncodeTiled, without interleaving or packed types. */
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

enum { MOST_RANK = 5, MOST_BOX = 256, MOST_STEP = 8, MAP_ALIGNMENT = 64, DATA_ALIGNMENT = 16 };

static unsigned element_bytes(CUtensorMapDataType type)
{
    static const unsigned bytes[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};
    return (int)type < COUNT_OF(bytes) ? bytes[type] : 0;
}

static const char *broken_dimension(cuuint64_t size, cuuint32_t box, cuuint32_t step)
{
    if (size == 0 || size > 1ULL << 32)
        return "a size is 0 or above 2^32";
    if (box == 0 || box > MOST_BOX)
        return "a side of the box is 0 or above 256";
    return step == 0 || step > MOST_STEP ? "an element stride is 0 or above 8" : NULL;
}

static const char *broken_box_row(unsigned bytes, CUtensorMapSwizzle swizzle)
{
    if (bytes % DATA_ALIGNMENT != 0)
        return "a row of the box is not a multiple of 16 bytes";
    if (swizzle > CU_TENSOR_MAP_SWIZZLE_128B)
        return "Hopper lacks that swizzle";
    if (swizzle != CU_TENSOR_MAP_SWIZZLE_NONE && bytes > 16U << swizzle)
        return "a row of the box is wider than the swizzle";
    return NULL;
}

static CUresult check_span(const void *address, size_t span)
{
    return span == SIZE_MAX ? CUDA_SUCCESS : memory_check((uintptr_t)address, span);
}

CUresult fake_TensorMapEncodeTiled(CUtensorMap *map, CUtensorMapDataType type, cuuint32_t rank,
                                   void *address, const cuuint64_t *sizes,
                                   const cuuint64_t *strides, const cuuint32_t *box,
                                   const cuuint32_t *steps, CUtensorMapInterleave interleave,
                                   CUtensorMapSwizzle swizzle, CUtensorMapL2promotion promotion,
                                   CUtensorMapFloatOOBfill fill)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    const struct fake_gpu *gpu = fake_gpu(context->device);
    unsigned element = element_bytes(type);
    if (gpu->capability < 90)
        return misuse(CUDA_ERROR_NOT_SUPPORTED, "this GPU has no TMA");
    if ((uintptr_t)map % MAP_ALIGNMENT != 0 || (uintptr_t)address % DATA_ALIGNMENT != 0)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the map or its data is misaligned");
    if (element == 0 || rank == 0 || rank > MOST_RANK ||
        interleave != CU_TENSOR_MAP_INTERLEAVE_NONE ||
        promotion > CU_TENSOR_MAP_L2_PROMOTION_L2_256B ||
        fill > CU_TENSOR_MAP_FLOAT_OOB_FILL_NAN_REQUEST_ZERO_FMA)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the type, the rank or a mode is out of range");

    const char *broken = broken_box_row(box[0] * element, swizzle);
    size_t box_bytes = element;
    size_t span = sizes[0] * element;
    for (unsigned i = 0; i < rank && !broken; i++) {
        broken = broken_dimension(sizes[i], box[i], steps[i]);
        box_bytes *= box[i];
        if (i > 0 && (strides[i - 1] % DATA_ALIGNMENT != 0 || strides[i - 1] >= 1ULL << 40))
            broken = "a stride is not a multiple of 16 below 2^40";
        span += i > 0 ? (sizes[i] - 1) * strides[i - 1] : 0;
    }
    if (!broken && box_bytes > (size_t)gpu->shared_bytes)
        broken = "the box is larger than shared memory";
    if (broken)
        return misuse(CUDA_ERROR_INVALID_VALUE, "%s", broken);
    /* A side of 2^31 is one whose extent only the kernel knows, so the memory cannot be checked. */
    for (unsigned i = 0; i < rank; i++)
        span = sizes[i] == 1ULL << 31 && rank > 3 ? SIZE_MAX : span;
    memset(map, 0, sizeof *map);
    memcpy(map, &span, sizeof span);
    return check_span(address, span);
}

CUresult fake_TensorMapReplaceAddress(CUtensorMap *map, void *address)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    size_t span = 0;
    memcpy(&span, map, sizeof span);
    if ((uintptr_t)map % MAP_ALIGNMENT != 0 || (uintptr_t)address % DATA_ALIGNMENT != 0 ||
        span == 0)
        return misuse(CUDA_ERROR_INVALID_VALUE,
                      "the map is not encoded, or it or its data is misaligned");
    return check_span(address, span);
}
