/* What a kernel is compiled and tuned for: a GPU that is present, or one named by architecture. */
#ifndef JIT_TARGET_H
#define JIT_TARGET_H

#include <stdbool.h>
#include <stdint.h>

#include "jit/driver.h"

enum { ARCH_NAME_SIZE = 16, GPU_NAME_SIZE = 96 };

struct target {
    char gpu[GPU_NAME_SIZE];   /* the model; empty when only the architecture is known */
    char arch[ARCH_NAME_SIZE]; /* as NVRTC spells it: sm_80, sm_90a */
    int capability;            /* 10 * major + minor */
    bool wgmma;                /* Hopper alone has it */
    int sm_count;
    int shared_bytes; /* the most that one block may have */
    int64_t l2_bytes;
    double memory_bytes_per_ns; /* the bus's peak */
    /* An older architecture stands above in place of the GPU's own, because JITGEMM_ARCH named it
     * or NVRTC does not know the GPU. Its code is loaded as PTX. */
    bool through_ptx;
};

/* How many SMs a call may use if it is limited to so many, where 0 stands for all. */
static inline int target_sms(const struct target *target, int64_t limit)
{
    return limit > 0 && limit < target->sm_count ? (int)limit : target->sm_count;
}

/* The GPU as it is. */
status target_from_device(CUdevice device, struct target *target);

/* Makes a GPU's target that of the architecture in JITGEMM_ARCH, if that is set. Otherwise a GPU
 * that NVRTC does not know gets the newest portable architecture that it does. */
status target_apply_environment(struct target *target);

/* A typical card of the architecture: "sm_80", "sm_90" or "sm_90a". Needs no driver. */
status target_from_arch(const char *arch, struct target *target);

/* The same for a name exactly as a target spells it, even if no typical card is known: then the
 * figures are those of the next older one. */
bool target_resembling(const char *arch, struct target *target);

#endif
