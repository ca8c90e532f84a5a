#include "jit/target.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "jit/binary.h"
#include "jit/log.h"
#include "jit/native.h"
#include "jit/numbers.h"
#include "jit/text.h"

enum { OLDEST_CAPABILITY = 75, HOPPER = 90, KIB = 1024 };

/* A common card of each architecture, for planning without one. */
static const struct {
    int capability, sm_count, shared_kib, l2_mib, bytes_per_ns;
} typical_cards[] = {
    {75, 40, 64, 4, 320},       {80, 108, 163, 40, 2039},   {86, 82, 99, 6, 936},
    {87, 16, 163, 4, 205},      {89, 128, 99, 72, 1008},    {90, 132, 227, 50, 3352},
    {100, 148, 227, 126, 8000}, {103, 148, 227, 126, 8000}, {110, 20, 227, 32, 273},
    {120, 170, 99, 96, 1792},   {121, 48, 99, 24, 273},
};

static void name_architecture(struct target *target, int capability)
{
    target->capability = capability;
    target->wgmma = capability == HOPPER;
    snprintf(target->arch, sizeof target->arch, "sm_%d%s", capability, target->wgmma ? "a" : "");
}

status target_from_device(CUdevice device, struct target *target)
{
    *target = (struct target){0};
    int major = 0;
    int minor = 0;
    int l2_bytes = 0;
    int memory_khz = 0;
    int bus_bits = 0;
    const struct {
        CUdevice_attribute attribute;
        int *value;
    } queries[] = {
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR, &major},
        {CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR, &minor},
        {CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT, &target->sm_count},
        {CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN, &target->shared_bytes},
        {CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE, &l2_bytes},
        {CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE, &memory_khz},
        {CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH, &bus_bits},
    };
    for (int i = 0; i < COUNT_OF(queries); i++)
        TRY(CU(DeviceGetAttribute, queries[i].value, queries[i].attribute, device));
    TRY(CU(DeviceGetName, target->gpu, sizeof target->gpu, device));

    name_architecture(target, 10 * major + minor);
    target->l2_bytes = l2_bytes;
    /* Two transfers a clock. The cost model divides by this, and a driver may report 0. */
    target->memory_bytes_per_ns = (double)max64(100, 2LL * memory_khz * (bus_bits / 8) / 1000000);
    if (target->capability < OLDEST_CAPABILITY)
        return FAIL(STATUS_UNSUPPORTED, "%s is %s, but jitgemm needs sm_%d or later", target->gpu,
                    target->arch, OLDEST_CAPABILITY);
    return STATUS_OK;
}

static struct target typical_target(int card)
{
    struct target target = {
        .sm_count = typical_cards[card].sm_count,
        .shared_bytes = typical_cards[card].shared_kib * KIB,
        .l2_bytes = (int64_t)typical_cards[card].l2_mib * KIB * KIB,
        .memory_bytes_per_ns = typical_cards[card].bytes_per_ns,
    };
    name_architecture(&target, typical_cards[card].capability);
    return target;
}

bool target_resembling(const char *arch, struct target *target)
{
    enum { LARGEST_CAPABILITY = 9999 };
    long capability = strncmp(arch, "sm_", 3) == 0 ? strtol(arch + 3, NULL, 10) : 0;
    if (capability < OLDEST_CAPABILITY || capability > LARGEST_CAPABILITY)
        return false;
    int card = COUNT_OF(typical_cards) - 1;
    while (card > 0 && typical_cards[card].capability > capability)
        card--;
    *target = typical_target(card);
    name_architecture(target, (int)capability);
    return strcmp(target->arch, arch) == 0;
}

status target_from_arch(const char *arch, struct target *target)
{
    char known[COUNT_OF(typical_cards) * (ARCH_NAME_SIZE + 2)] = "";
    for (int i = 0; i < COUNT_OF(typical_cards); i++) {
        *target = typical_target(i);

        /* With or without the suffix, the name means the same cards. */
        char name[ARCH_NAME_SIZE];
        size_t length = (size_t)snprintf(name, sizeof name, "sm_%da", target->capability);
        if (strcmp(arch, name) == 0 && target->capability >= HOPPER)
            return STATUS_OK;
        name[length - 1] = '\0';
        if (strcmp(arch, name) == 0)
            return STATUS_OK;

        text_append(known, sizeof known, "%s%s", i ? ", " : "", target->arch);
    }
    return FAIL(STATUS_INVALID, "unknown architecture '%s': use one of %s", arch, known);
}

static void run_as(struct target *target, const struct target *older)
{
    name_architecture(target, older->capability);
    target->shared_bytes = (int)min64(target->shared_bytes, older->shared_bytes);
    target->through_ptx = true;
    binary_keep_ptx();
}

/* The driver compiles an older architecture's PTX for any later GPU, unless it is Hopper's own. */
static void fall_back_if_unknown(struct target *target)
{
    if (native_is_available(target->arch))
        return;
    for (int card = COUNT_OF(typical_cards) - 1; card >= 0; card--) {
        struct target older = typical_target(card);
        if (older.capability < target->capability && !older.wgmma &&
            compiler_knows(older.capability)) {
            log_event(EVENT_FALLBACK, "NVRTC does not know %s, so %s runs %s's kernels as PTX",
                      target->arch, target->gpu, older.arch);
            run_as(target, &older);
            return;
        }
    }
}

status target_apply_environment(struct target *target)
{
    const char *arch = getenv("JITGEMM_ARCH");
    if (!arch || !arch[0]) {
        fall_back_if_unknown(target);
        return STATUS_OK;
    }
    if (strcmp(arch, target->arch) == 0)
        return STATUS_OK;
    struct target named;
    if (target_from_arch(arch, &named) != STATUS_OK)
        return FAIL(STATUS_INVALID, "JITGEMM_ARCH: %s", failure_text());
    if (named.capability == target->capability)
        return STATUS_OK;
    if (named.capability > target->capability || named.wgmma)
        return FAIL(STATUS_UNSUPPORTED, "JITGEMM_ARCH is %s, but %s is %s and cannot run %s", arch,
                    target->gpu, target->arch,
                    named.wgmma ? "Hopper's own instructions" : "a newer architecture's code");
    run_as(target, &named);
    return STATUS_OK;
}
