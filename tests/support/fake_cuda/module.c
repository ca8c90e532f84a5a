/* Modules and their functions. */
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

enum { DEFAULT_SHARED_BYTES = 48 * 1024, MOST_THREADS = 1024 };

struct CUmod_st {
    struct object object;
};

static void destroy_functions(void *module)
{
    for (CUfunction function = NULL; (function = object_next(FAKE_FUNCTION, function));)
        if (function->module == module)
            object_destroy(function, FAKE_FUNCTION);
}

CUresult fake_ModuleLoadData(CUmodule *module, const void *image)
{
    ENTER();
    CUcontext context = NULL;
    CHECK(context_require(&context));
    context_wait();
    bool specific = false;
    int ptx = ptx_capability(image, &specific);
    int built = ptx ? ptx : cubin_capability(image);
    int present = fake_gpu(context->device)->capability;
    if (built == 0)
        return misuse(CUDA_ERROR_INVALID_IMAGE, "the image is neither a cubin nor PTX");
    if (built > present || (ptx ? specific && built != present : built / 10 != present / 10))
        return misuse(CUDA_ERROR_NO_BINARY_FOR_GPU, "sm_%d code on sm_%d", built, present);

    *module = object_create(FAKE_MODULE, sizeof **module, context, destroy_functions);
    struct kernel_facts facts;
    for (int i = 0; ptx ? ptx_kernel(image, i, &facts) : cubin_kernel(image, i, &facts); i++) {
        CUfunction function = object_create(FAKE_FUNCTION, sizeof *function, context, NULL);
        function->module = *module;
        function->facts = facts;
        function->capability = built;
        function->dynamic_shared_limit = DEFAULT_SHARED_BYTES - facts.static_shared_bytes;
    }
    return CUDA_SUCCESS;
}

CUresult fake_ModuleUnload(CUmodule module)
{
    ENTER();
    CHECK(capture_check_unsafe());
    return object_destroy(module, FAKE_MODULE);
}

CUresult fake_ModuleGetFunction(CUfunction *function, CUmodule module, const char *name)
{
    ENTER();
    CHECK(object_check(module, FAKE_MODULE));
    context_wait(); /* under lazy loading */
    for (*function = NULL; (*function = object_next(FAKE_FUNCTION, *function));)
        if ((*function)->module == module && strcmp((*function)->facts.name, name) == 0)
            return CUDA_SUCCESS;
    return misuse(CUDA_ERROR_NOT_FOUND, "the module has no kernel named %s", name);
}

CUresult fake_FuncGetAttribute(int *value, CUfunction_attribute attribute, CUfunction function)
{
    ENTER();
    CHECK(object_check(function, FAKE_FUNCTION));
    const struct kernel_facts *facts = &function->facts;
    if (attribute == CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES)
        *value = fake_gpu(function->object.context->device)->local_bytes;
    else if (attribute == CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        *value = (int)facts->static_shared_bytes;
    else if (attribute == CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK)
        *value = facts->most_threads ? (int)facts->most_threads : MOST_THREADS;
    else
        return misuse(CUDA_ERROR_INVALID_VALUE, "the double lacks attribute %d", (int)attribute);
    return CUDA_SUCCESS;
}

CUresult fake_FuncSetAttribute(CUfunction function, CUfunction_attribute attribute, int value)
{
    ENTER();
    CHECK(object_check(function, FAKE_FUNCTION));
    if (attribute == CU_FUNC_ATTRIBUTE_NON_PORTABLE_CLUSTER_SIZE_ALLOWED) {
        function->large_clusters = value != 0;
        return CUDA_SUCCESS;
    }
    if (attribute != CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES)
        return misuse(CUDA_ERROR_INVALID_VALUE, "the double lacks attribute %d", (int)attribute);
    int room = fake_gpu(function->object.context->device)->shared_bytes -
               (int)function->facts.static_shared_bytes;
    if (value < 0 || value > room)
        return misuse(CUDA_ERROR_INVALID_VALUE, "%s has room for %d shared bytes, not %d",
                      function->facts.name, room, value);
    function->dynamic_shared_limit = (unsigned)value;
    return CUDA_SUCCESS;
}
