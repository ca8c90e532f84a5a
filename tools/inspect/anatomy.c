#include "tools/inspect/anatomy.h"

#include <stdlib.h>

#include "jit/text.h"
#include "tools/cli/output.h"
#include "tools/inspect/disassembler.h"
#include "tools/inspect/mix.h"

static json_t *mix_of_kernel(const struct subject *subject, const char *whole,
                             enum language language)
{
    char *listing = listing_of_kernel(whole, language, subject->resources.kernel);
    json_t *mix = mix_of(listing, language);
    free(listing);
    return mix;
}

static json_t *sass_mix(const struct subject *subject)
{
    static bool noted;
    char *sass = NULL;
    if (disassemble(&subject->parts, SASS_REGISTERS, &sass) != STATUS_OK) {
        if (!noted)
            output_note("counting PTX, not SASS: %s", failure_text());
        noted = true;
        return json_null();
    }
    json_t *mix = mix_of_kernel(subject, sass, LANGUAGE_SASS);
    free(sass);
    return mix;
}

struct path {
    bool wgmma, mma_sync, tma, cp_async, trades_registers;
};

static struct path path_of(const json_t *ptx)
{
    return (struct path){
        .wgmma = mix_count(ptx, "wgmma.mma_async"),
        .mma_sync = mix_count(ptx, "mma.") || mix_count(ptx, "wmma.mma"),
        .tma = mix_count(ptx, "cp.async.bulk.") || mix_count(ptx, "cp.reduce.async.bulk."),
        .cp_async = mix_count(ptx, "cp.async.c"),
        .trades_registers = mix_count(ptx, "setmaxnreg"),
    };
}

static void judge_memory(const struct resources *resources, char *verdict, size_t size)
{
    if (resources->spill_bytes > 0)
        text_append(verdict, size, " Registers spill to local memory: %d bytes of stores.",
                    resources->spill_bytes);
    else if (resources->stack_bytes > 0)
        text_append(verdict, size, " Nothing spills, but %d bytes a thread are in local memory.",
                    resources->stack_bytes);
    else
        text_append(verdict, size, " No local memory.");
}

static json_t *path_json(const struct subject *subject, const json_t *ptx)
{
    static const char *const products[] = {"No tensor cores", "Tensor cores through mma.sync",
                                           "Tensor cores through wgmma",
                                           "Tensor cores through wgmma and mma.sync"};
    static const char *const copies[] = {"Ordinary loads, with no TMA or cp.async",
                                         "Copies by cp.async", "Copies by TMA",
                                         "Copies by TMA and cp.async"};
    const struct resources *resources = &subject->resources;
    struct path path = path_of(ptx);
    char verdict[FAILURE_TEXT_SIZE];
    snprintf(verdict, sizeof verdict, "%s. %s.", products[2 * path.wgmma + path.mma_sync],
             copies[2 * path.tma + path.cp_async]);
    judge_memory(resources, verdict, sizeof verdict);
    if (path.trades_registers)
        text_append(verdict, sizeof verdict,
                    " Warpgroups trade registers, so some have more than %d.",
                    resources->registers);
    if (subject->binary->degraded)
        text_append(verdict, sizeof verdict, " But %s.", BINARY_DEGRADED);
    return json_pack("{sb sb sb sb sb ss}", "wgmma", path.wgmma, "mma_sync", path.mma_sync, "tma",
                     path.tma, "cp_async", path.cp_async, "local_memory",
                     resources->stack_bytes > 0 || resources->spill_bytes > 0, "verdict", verdict);
}

json_t *anatomy_of(const struct subject *subject)
{
    json_t *ptx = mix_of_kernel(subject, subject->parts.ptx, LANGUAGE_PTX);
    json_t *path = path_json(subject, ptx);
    return json_pack("{so so s{so so}}", "resources",
                     resources_json(&subject->resources, &subject->planning->target), "path", path,
                     "instructions", "ptx", ptx, "sass", sass_mix(subject));
}

const json_t *anatomy_best_mix(const json_t *anatomy, const char **language)
{
    const json_t *mixes = json_object_get(anatomy, "instructions");
    bool has_sass = json_is_array(json_object_get(mixes, "sass"));
    *language = has_sass ? "SASS" : "PTX";
    return json_object_get(mixes, has_sass ? "sass" : "ptx");
}
