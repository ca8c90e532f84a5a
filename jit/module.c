#include "jit/module.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "jit/counters.h"
#include "jit/numbers.h"
#include "jit/span.h"

/* Both lists are read with no lock: an item is whole before it is linked in. */
struct function {
    CUfunction handle;
    struct function *next;
    char name[];
};

struct module {
    struct digest recipe;
    char compiler[COMPILER_VERSION_SIZE];
    CUmodule handle;
    _Atomic(struct function *) functions;
    struct module *next;
};

static struct module *find_module(struct context *context, const struct binary *binary)
{
    struct module *module = context->modules;
    while (module && (strcmp(module->recipe.hex, binary->recipe.hex) != 0 ||
                      strcmp(module->compiler, binary->compiler) != 0))
        module = module->next;
    return module;
}

CUfunction module_find(struct context *context, const struct binary *binary, const char *name)
{
    struct module *module = find_module(context, binary);
    const struct function *function = module ? module->functions : NULL;
    while (function && strcmp(function->name, name) != 0)
        function = function->next;
    return function ? function->handle : NULL;
}

static status load_ptx(const struct binary *binary, CUmodule *handle)
{
    char *ptx = binary_stored_ptx(binary);
    if (!ptx)
        return FAIL(STATUS_NOT_CACHED, "JITGEMM_ARCH needs a kernel's PTX, which has left the "
                                       "cache: after jit_release it is compiled again");
    CUresult result = cu.ModuleLoadData(handle, ptx);
    free(ptx);
    if (result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
        return FAIL(STATUS_DRIVER,
                    "JITGEMM_ARCH loads PTX, and this driver is too old for that of NVRTC %s: name "
                    "an older one in JITGEMM_NVRTC, and use a new cache",
                    binary->compiler);
    return driver_check(result, "cuModuleLoadData");
}

static status add_module(struct context *context, const struct binary *binary,
                         struct module **added)
{
    struct module *module = malloc(sizeof *module);
    if (!module)
        return FAIL_MEMORY();
    *module = (struct module){.recipe = binary->recipe, .next = context->modules};
    memcpy(module->compiler, binary->compiler, sizeof module->compiler);
    status outcome = context->target.through_ptx
                         ? load_ptx(binary, &module->handle)
                         : CU(ModuleLoadData, &module->handle, binary->cubin);
    if (outcome != STATUS_OK) {
        free(module);
        return outcome;
    }
    context->modules = *added = module;
    counter_add(COUNTER_LOADED);
    return STATUS_OK;
}

/* The module lock is held. */
static status add_function(struct context *context, const struct binary *binary, const char *name,
                           CUfunction *handle)
{
    struct module *module = find_module(context, binary);
    if (!module)
        TRY(add_module(context, binary, &module));
    /* Under lazy loading it is this call that loads the code. */
    TRY(CU(ModuleGetFunction, handle, module->handle, name));
    size_t name_size = strlen(name) + 1;
    struct function *function = malloc(sizeof *function + name_size);
    if (!function)
        return FAIL_MEMORY();
    *function = (struct function){*handle, module->functions};
    memcpy(function->name, name, name_size);
    module->functions = function;
    return STATUS_OK;
}

status module_load(struct context *context, const struct binary *binary, const char *name,
                   CUfunction *function)
{
    struct span span = span_begin("load", binary->recipe.hex);
    pthread_mutex_lock(&context->module_lock);
    *function = module_find(context, binary, name);
    status outcome = *function ? STATUS_OK : add_function(context, binary, name, function);
    pthread_mutex_unlock(&context->module_lock);
    span_end(span);
    return outcome;
}

status module_reserve_stack(struct context *context)
{
    int64_t most = 0;
    for (struct module *module = context->modules; module; module = module->next) {
        for (struct function *function = module->functions; function; function = function->next) {
            int bytes = 0;
            TRY(CU(FuncGetAttribute, &bytes, CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES, function->handle));
            most = max64(most, bytes);
        }
    }
    size_t limit = 0;
    TRY(CU(CtxGetLimit, &limit, CU_LIMIT_STACK_SIZE));
    return (size_t)most > limit ? CU(CtxSetLimit, CU_LIMIT_STACK_SIZE, (size_t)most) : STATUS_OK;
}

void module_release_all(struct context *context, bool unloads)
{
    for (struct module *module = context->modules, *next; module; module = next) {
        next = module->next;
        for (struct function *function = module->functions, *after; function; function = after) {
            after = function->next;
            free(function);
        }
        if (unloads)
            cu.ModuleUnload(module->handle);
        free(module);
    }
    context->modules = NULL;
}
