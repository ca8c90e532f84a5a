#include "jit/driver.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>

enum { OLDEST_DRIVER = 12000 };

struct driver cu;

static pthread_once_t load_once = PTHREAD_ONCE_INIT;
static status load_status;
static char load_failure[FAILURE_TEXT_SIZE];
static atomic_int loaded_version;
static atomic_bool wanted, unusable;
static bool forked; /* written only while the process has one thread */

static void note_fork(void)
{
    forked = wanted && !unusable;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, note_fork);
}

static status find_symbols(void *library)
{
#define SYMBOL_ROW(name, version) {"cu" #name, version, &cu.name},
    static const struct {
        const char *name;
        int version;
        void *member;
    } symbols[] = {DRIVER_SYMBOLS(SYMBOL_ROW)};

    PFN_cuGetProcAddress_v12000 find;
    void *address = dlsym(library, "cuGetProcAddress_v2");
    if (!address)
        return FAIL(STATUS_NO_DEVICE,
                    "the NVIDIA driver is too old: jitgemm needs CUDA %d or later",
                    OLDEST_DRIVER / 1000);
    memcpy(&find, &address, sizeof find);

    for (size_t i = 0; i < sizeof symbols / sizeof symbols[0]; i++) {
        CUresult result = find(symbols[i].name, &address, symbols[i].version,
                               CU_GET_PROC_ADDRESS_LEGACY_STREAM, NULL);
        if (result != CUDA_SUCCESS || !address)
            return FAIL(STATUS_NO_DEVICE, "the NVIDIA driver lacks %s (error %d)", symbols[i].name,
                        (int)result);
        memcpy(symbols[i].member, &address, sizeof address);
    }
    return STATUS_OK;
}

static status open_driver(void)
{
    void *library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
    if (!library)
        return FAIL(STATUS_NO_DEVICE, "no NVIDIA driver: %s", dlerror());
    TRY(find_symbols(library));
    int version = 0;
    CUresult started = cu.Init(0);
    if (driver_check(started, "cuInit") != STATUS_OK || CU(DriverGetVersion, &version) != STATUS_OK)
        return FAIL(STATUS_NO_DEVICE, "no usable GPU: %s%s", failure_text(),
                    started == CUDA_ERROR_NOT_INITIALIZED
                        ? ". Was this process forked from one that had used CUDA?"
                        : "");
    loaded_version = version;
    return STATUS_OK;
}

static void load(void)
{
    wanted = true;
    load_status = open_driver();
    unusable = load_status != STATUS_OK;
    snprintf(load_failure, sizeof load_failure, "%s", failure_text());
}

status driver_check_fork(void)
{
    if (!forked)
        return STATUS_OK;
    return FAIL(STATUS_NO_DEVICE,
                "this process was forked after its parent had used the GPU, and CUDA does not work "
                "in such a child: fork before the first call, or start the child with exec");
}

bool driver_was_wanted(void)
{
    return wanted;
}

status driver_load(void)
{
    TRY(driver_check_fork());
    pthread_once(&load_once, load);
    return load_status == STATUS_OK ? STATUS_OK : FAIL(load_status, "%s", load_failure);
}

int driver_version(void)
{
    return loaded_version;
}

status driver_failure(CUresult result, const char *call)
{
    const char *name = NULL;
    const char *meaning = NULL;
    cu.GetErrorName(result, &name);
    cu.GetErrorString(result, &meaning);
    return FAIL(result == CUDA_ERROR_OUT_OF_MEMORY ? STATUS_NO_MEMORY : STATUS_DRIVER,
                "%s failed with %s: %s", call, name ? name : "an unknown error",
                meaning ? meaning : "the driver gives no reason");
}

CUstreamCaptureMode capture_relax(void)
{
    CUstreamCaptureMode mode = CU_STREAM_CAPTURE_MODE_RELAXED;
    cu.ThreadExchangeStreamCaptureMode(&mode);
    return mode;
}

void capture_restore(CUstreamCaptureMode mode)
{
    cu.ThreadExchangeStreamCaptureMode(&mode);
}
