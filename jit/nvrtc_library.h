/* Finds and opens NVRTC's shared library. */
#ifndef JIT_NVRTC_LIBRARY_H
#define JIT_NVRTC_LIBRARY_H

#include <limits.h>
#include <nvrtc.h>
#include <stdbool.h>

#include "jit/status.h"

#define NVRTC_SYMBOLS(X)                                                                           \
    X(Version)                                                                                     \
    X(GetNumSupportedArchs)                                                                        \
    X(GetSupportedArchs)                                                                           \
    X(GetErrorString)                                                                              \
    X(CreateProgram)                                                                               \
    X(DestroyProgram)                                                                              \
    X(CompileProgram)                                                                              \
    X(GetProgramLogSize)                                                                           \
    X(GetProgramLog)                                                                               \
    X(GetPTXSize)                                                                                  \
    X(GetPTX)                                                                                      \
    X(GetCUBINSize)                                                                                \
    X(GetCUBIN)

#define NVRTC_MEMBER(name) __typeof__(nvrtc##name) *(name);
struct nvrtc {
    NVRTC_SYMBOLS(NVRTC_MEMBER)
    int major, minor;
};

/* The library stays open for good: closing it leaks. */
status nvrtc_open(struct nvrtc *nvrtc, char path[PATH_MAX]);

/* Whether the driver, if one is loaded, runs cubins from this major version of NVRTC. */
bool nvrtc_suits_driver(int major);

#endif
