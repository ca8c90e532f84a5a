#include "gpu.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "settings.h"

enum { WATCHED_SIZE = 2048 };

struct gpu gpu;

static PFN_cuGetProcAddress_v12000 get_address;
static char watched[WATCHED_SIZE];

bool gpu_find(const char *name, int version, void *function)
{
    void *address = NULL;
    CUresult result = get_address(name, &address, version, CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
    memcpy(function, (const void *)&address, sizeof address);
    return result == CUDA_SUCCESS && address;
}

static bool load(void)
{
#define GPU_ROW(name, version) {"cu" #name, version, (void *)&gpu.name},
    static const struct {
        const char *name;
        int version;
        void *member;
    } symbols[] = {GPU_SYMBOLS(GPU_ROW)};

    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    void *address = library ? dlsym(library, "cuGetProcAddress_v2") : NULL;
    if (!address)
        return false;
    memcpy((void *)&get_address, (const void *)&address, sizeof address);
    for (size_t i = 0; i < sizeof symbols / sizeof symbols[0]; i++) {
        if (!gpu_find(symbols[i].name, symbols[i].version, symbols[i].member)) {
            print_error("the driver lacks %s\n", symbols[i].name);
            return false;
        }
    }
    return gpu.Init(0) == CUDA_SUCCESS && gpu.DeviceGet(&gpu.device, 0) == CUDA_SUCCESS;
}

bool gpu_open(void)
{
    if (!gpu.primary) {
        if (!load())
            return false;
        GPU(DevicePrimaryCtxRetain, &gpu.primary, gpu.device);
    }
    GPU(CtxSetCurrent, gpu.primary);
    return true;
}

void gpu_require(void)
{
    if (!gpu_open())
        skip();
    gpu_watch("the test's set-up");
}

static void give_up(int signal_number)
{
    static const char before[] = "\nHUNG in ";
    (void)signal_number;
    bool said = write(STDERR_FILENO, before, sizeof before - 1) > 0 &&
                write(STDERR_FILENO, watched, strlen(watched)) > 0 &&
                write(STDERR_FILENO, "\n", 1) > 0;
    (void)said;
    _exit(EXIT_FAILURE);
}

void gpu_watch(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(watched, sizeof watched, format, arguments);
    va_end(arguments);
    struct sigaction action = {.sa_handler = give_up};
    sigaction(SIGALRM, &action, NULL);
    alarm(settings_timeout());
}

const char *gpu_watched(void)
{
    return watched;
}

void gpu_check(CUresult result, const char *call, const char *file, int line)
{
    if (result == CUDA_SUCCESS)
        return;
    const char *name = NULL;
    gpu.GetErrorName(result, &name);
    print_error("%s:%d: %s gave %s in %s\n", file, line, call, name ? name : "an unknown error",
                watched);
    fail();
}

int gpu_attribute(CUdevice_attribute attribute)
{
    int value = 0;
    GPU(DeviceGetAttribute, &value, attribute, gpu.device);
    return value;
}

CUstream gpu_stream(void)
{
    CUstream stream = NULL;
    GPU(StreamCreate, &stream, CU_STREAM_NON_BLOCKING);
    return stream;
}

void *host_allocate(int64_t count, size_t size)
{
    void *memory = calloc(count > 0 ? (size_t)count : 1, size);
    if (!memory) {
        print_error("out of host memory\n");
        abort();
    }
    return memory;
}
