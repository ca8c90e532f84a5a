/* The CUDA driver, opened on first need. */
#ifndef JIT_DRIVER_H
#define JIT_DRIVER_H

#include <cuda.h>
#include <cudaTypedefs.h>
#include <stdbool.h>

#include "jit/status.h"

/* Their header is a package of its own. */
typedef CUresult (*PFN_cuProfilerStart_v4000)(void);
typedef CUresult (*PFN_cuProfilerStop_v4000)(void);

/* Each entry point with the version of its signature, so that the header we build against cannot
 * choose one that a 12.0 driver lacks. */
#define DRIVER_SYMBOLS(X)                                                                          \
    X(Init, 2000)                                                                                  \
    X(DriverGetVersion, 2020)                                                                      \
    X(GetErrorName, 6000)                                                                          \
    X(GetErrorString, 6000)                                                                        \
    X(DeviceGet, 2000)                                                                             \
    X(DeviceGetCount, 2000)                                                                        \
    X(DeviceGetName, 2000)                                                                         \
    X(DeviceGetAttribute, 2000)                                                                    \
    X(DevicePrimaryCtxRetain, 7000)                                                                \
    X(CtxGetCurrent, 4000)                                                                         \
    X(CtxSetCurrent, 4000)                                                                         \
    X(CtxPushCurrent, 4000)                                                                        \
    X(CtxPopCurrent, 4000)                                                                         \
    X(CtxGetDevice, 2000)                                                                          \
    X(CtxGetId, 12000)                                                                             \
    X(CtxSynchronize, 2000)                                                                        \
    X(CtxGetLimit, 3010)                                                                           \
    X(CtxSetLimit, 3010)                                                                           \
    X(ProfilerStart, 4000)                                                                         \
    X(ProfilerStop, 4000)                                                                          \
    X(ModuleLoadData, 2000)                                                                        \
    X(ModuleUnload, 2000)                                                                          \
    X(ModuleGetFunction, 2000)                                                                     \
    X(FuncGetAttribute, 2020)                                                                      \
    X(FuncSetAttribute, 9000)                                                                      \
    X(OccupancyMaxActiveBlocksPerMultiprocessor, 6050)                                             \
    X(OccupancyMaxActiveClusters, 11070)                                                           \
    X(LaunchKernelEx, 11060)                                                                       \
    X(TensorMapEncodeTiled, 12000)                                                                 \
    X(TensorMapReplaceAddress, 12000)                                                              \
    X(MemGetInfo, 3020)                                                                            \
    X(MemAlloc, 3020)                                                                              \
    X(MemFree, 3020)                                                                               \
    X(PointerGetAttribute, 4000)                                                                   \
    X(MemPoolCreate, 11020)                                                                        \
    X(MemPoolDestroy, 11020)                                                                       \
    X(MemPoolSetAttribute, 11020)                                                                  \
    X(MemAllocFromPoolAsync, 11020)                                                                \
    X(MemFreeAsync, 11020)                                                                         \
    X(MemsetD8Async, 3020)                                                                         \
    X(MemcpyDtoDAsync, 3020)                                                                       \
    X(MemcpyDtoHAsync, 3020)                                                                       \
    X(MemcpyHtoDAsync, 3020)                                                                       \
    X(MemHostAlloc, 2020)                                                                          \
    X(MemFreeHost, 2000)                                                                           \
    X(StreamCreate, 2000)                                                                          \
    X(StreamDestroy, 4000)                                                                         \
    X(StreamQuery, 2000)                                                                           \
    X(StreamSynchronize, 2000)                                                                     \
    X(StreamGetId, 12000)                                                                          \
    X(StreamGetCtx, 9020)                                                                          \
    X(StreamBeginCapture, 10010)                                                                   \
    X(StreamEndCapture, 10000)                                                                     \
    X(StreamIsCapturing, 10000)                                                                    \
    X(StreamGetCaptureInfo, 11030)                                                                 \
    X(ThreadExchangeStreamCaptureMode, 10010)                                                      \
    X(GraphInstantiateWithFlags, 11040)                                                            \
    X(GraphGetNodes, 10000)                                                                        \
    X(GraphNodeGetType, 10000)                                                                     \
    X(GraphUpload, 11010)                                                                          \
    X(GraphLaunch, 10000)                                                                          \
    X(GraphExecDestroy, 10000)                                                                     \
    X(GraphDestroy, 10000)                                                                         \
    X(UserObjectCreate, 11030)                                                                     \
    X(UserObjectRelease, 11030)                                                                    \
    X(GraphRetainUserObject, 11030)                                                                \
    X(EventCreate, 2000)                                                                           \
    X(EventDestroy, 4000)                                                                          \
    X(EventRecord, 2000)                                                                           \
    X(EventElapsedTime, 2000)

#define DRIVER_MEMBER(name, version) PFN_cu##name##_v##version name;
struct driver {
    DRIVER_SYMBOLS(DRIVER_MEMBER)
};

/* Filled once driver_load has succeeded. */
extern struct driver cu;

/* Opens and initialises the driver. The outcome is kept, and asking again is cheap. */
status driver_load(void);

/* Fails in a process that was forked after the driver's loading began. CUDA does not work there,
 * and any of our locks may belong to a thread that is gone. */
status driver_check_fork(void);

/* Whether driver_load has been called, whatever came of it. */
bool driver_was_wanted(void);

/* 1000 * major + 10 * minor of the newest CUDA that the driver runs; 0 unless it is loaded. */
int driver_version(void);

status driver_failure(CUresult result, const char *call);

static inline status driver_check(CUresult result, const char *call)
{
    return result == CUDA_SUCCESS ? STATUS_OK : driver_failure(result, call);
}

#define CU(name, ...) driver_check(cu.name(__VA_ARGS__), "cu" #name)

/* Between these two, the thread may allocate and wait without breaking anybody's graph capture. */
CUstreamCaptureMode capture_relax(void);
void capture_restore(CUstreamCaptureMode mode);

#endif
