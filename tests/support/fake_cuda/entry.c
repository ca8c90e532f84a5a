/* The double's front door: symbol look-up, call counts, injected failures and misuses. */
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tests/support/fake_cuda/internal.h"

#define ENTRY_ROW(name, version) {#name, version, (void (*)(void))fake_##name},
static const struct {
    const char *name;
    int version;
    void (*function)(void);
} entries[] = {DRIVER_SYMBOLS(ENTRY_ROW)};

static pthread_mutex_t lock = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
static long calls[COUNT_OF(entries)];
static const char *current_call = "";
static int misuses;

static struct injection {
    const char *call;
    long successes;
    CUresult result;
    bool happened;
    CUresult fault;
} injection;

int lock_take(void)
{
    return pthread_mutex_lock(&lock);
}

void lock_release(const int *locked)
{
    (void)locked;
    pthread_mutex_unlock(&lock);
}

static int entry_index(const char *name)
{
    for (int i = 0; i < COUNT_OF(entries); i++)
        if (strcmp(entries[i].name, name) == 0)
            return i;
    return -1;
}

static bool can_fail(const char *call)
{
    static const char *const never[] = {"Destroy", "Free", "Unload", "Release", "Pop", "Exchange"};
    for (int i = 0; i < COUNT_OF(never); i++)
        if (strstr(call, never[i]))
            return false;
    return true;
}

CUresult call_begin(const char *function)
{
    current_call = function + strlen("fake_");
    calls[entry_index(current_call)]++;
    if (injection.fault && strstr(current_call, "Synchronize"))
        return injection.fault;
    if (injection.result == CUDA_SUCCESS || injection.happened)
        return CUDA_SUCCESS;
    bool meant =
        injection.call ? strcmp(injection.call, current_call) == 0 : can_fail(current_call);
    injection.happened = meant && injection.successes-- == 0;
    return injection.happened ? injection.result : CUDA_SUCCESS;
}

CUresult misuse(CUresult result, const char *format, ...)
{
    char reason[256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(reason, sizeof reason, format, arguments);
    va_end(arguments);
    fprintf(stderr, "driver misuse in cu%s: %s\n", current_call, reason);
    misuses++;
    return result;
}

void fake_restart(int capability)
{
    LOCK();
    objects_destroy_all(NULL);
    contexts_restart();
    devices_restart(capability);
    fake_set_kernel(NULL);
    memset(calls, 0, sizeof calls);
    injection = (struct injection){0};
    misuses = 0;
}

void fake_fail(const char *call, long successes, CUresult result)
{
    LOCK();
    injection = (struct injection){.call = call, .successes = successes, .result = result};
}

void fake_fault(CUresult result)
{
    LOCK();
    injection.fault = result;
}

bool fake_stop_failing(void)
{
    LOCK();
    injection.result = CUDA_SUCCESS;
    return injection.happened;
}

long fake_calls(const char *call)
{
    LOCK();
    long total = 0;
    for (int i = 0; i < COUNT_OF(entries); i++)
        if (!call || strcmp(call, entries[i].name) == 0)
            total += calls[i];
    return total;
}

int fake_take_misuses(void)
{
    LOCK();
    int taken = misuses;
    misuses = 0;
    return taken;
}

CUresult fake_GetErrorName(CUresult result, const char **name)
{
#define ERROR_ROW(error)                                                                           \
    {                                                                                              \
        error, #error                                                                              \
    }
    static const struct {
        CUresult result;
        const char *name;
    } errors[] = {
        ERROR_ROW(CUDA_ERROR_INVALID_VALUE),   ERROR_ROW(CUDA_ERROR_OUT_OF_MEMORY),
        ERROR_ROW(CUDA_ERROR_NO_DEVICE),       ERROR_ROW(CUDA_ERROR_INVALID_CONTEXT),
        ERROR_ROW(CUDA_ERROR_INVALID_HANDLE),  ERROR_ROW(CUDA_ERROR_NO_BINARY_FOR_GPU),
        ERROR_ROW(CUDA_ERROR_ILLEGAL_ADDRESS), ERROR_ROW(CUDA_ERROR_UNKNOWN),
    };
    *name = NULL;
    for (int i = 0; i < COUNT_OF(errors); i++)
        if (errors[i].result == result)
            *name = errors[i].name;
    return *name ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

CUresult fake_GetErrorString(CUresult result, const char **meaning)
{
    CHECK(fake_GetErrorName(result, meaning));
    *meaning = "the driver double refused";
    return CUDA_SUCCESS;
}

/* cuda.h names this cuGetProcAddress_v2. */
__attribute__((visibility("default"))) CUresult
cuGetProcAddress(const char *symbol, void **pfn, int cudaVersion, cuuint64_t flags,
                 CUdriverProcAddressQueryResult *symbolStatus)
{
    int driver = 0;
    fake_DriverGetVersion(&driver);
    int index = strncmp(symbol, "cu", 2) == 0 ? entry_index(symbol + 2) : -1;
    *pfn = NULL;
    if (cudaVersion > driver || flags > CU_GET_PROC_ADDRESS_LEGACY_STREAM)
        return CUDA_ERROR_INVALID_VALUE;
    if (index >= 0 && cudaVersion >= entries[index].version)
        memcpy((void *)pfn, (const void *)&entries[index].function, sizeof *pfn);
    if (symbolStatus)
        *symbolStatus = *pfn ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    return CUDA_SUCCESS;
}
