#include "tools/inspect/disassembler.h"

#include <stdlib.h>
#include <string.h>

#include "jit/numbers.h"
#include "tools/inspect/program.h"

static status run_tool(const char *tool, const struct compilation *parts, enum sass_detail detail,
                       char **sass)
{
    static const char *const details[][2] = {
        [SASS_LINES] = {"--print-line-info-inline"},
        [SASS_REGISTERS] = {"--print-life-ranges", "--life-range-mode=narrow"},
    };
    const char *const for_nvdisasm[] = {
        tool, PROGRAM_FIRST_INPUT, "--print-code", details[detail][0], details[detail][1], NULL};
    const char *const for_cuobjdump[] = {tool, PROGRAM_FIRST_INPUT, "--dump-sass", NULL};
    bool is_cuobjdump = strstr(basename(tool), "cuobjdump");
    if (is_cuobjdump && detail != SASS_PLAIN)
        return FAIL(STATUS_UNSUPPORTED, "cuobjdump prints neither lines nor registers' uses");
    return program_run(&(struct program){is_cuobjdump ? for_cuobjdump : for_nvdisasm,
                                         {{parts->cubin, parts->cubin_size}}},
                       sass);
}

status disassemble(const struct compilation *parts, enum sass_detail detail, char **sass)
{
    const char *named = getenv("JITGEMM_DISASSEMBLER");
    if (named && named[0]) {
        status outcome = run_tool(named, parts, detail, sass);
        return outcome == STATUS_OK ? outcome
                                    : FAIL(outcome, "JITGEMM_DISASSEMBLER: %s", failure_text());
    }
    static const char *const tools[] = {"nvdisasm", "cuobjdump"};
    const char *roots[] = {getenv("CUDA_HOME"), JITGEMM_CUDA_ROOT, "/usr/local/cuda"};
    status outcome = STATUS_UNSUPPORTED;
    for (int i = 0; i < COUNT_OF(tools) && outcome == STATUS_UNSUPPORTED; i++) {
        outcome = run_tool(tools[i], parts, detail, sass);
        for (int j = 0; j < COUNT_OF(roots) && outcome == STATUS_UNSUPPORTED; j++) {
            if (!roots[j] || !roots[j][0])
                continue;
            char path[PATH_MAX];
            snprintf(path, sizeof path, "%s/bin/%s", roots[j], tools[i]);
            outcome = run_tool(path, parts, detail, sass);
        }
    }
    if (outcome != STATUS_UNSUPPORTED)
        return outcome;
    return FAIL(
        outcome,
        "%s is in PATH or in a CUDA toolkit. Install nvdisasm (conda-forge's cuda-nvdisasm, "
        "or the wheel nvidia-cuda-nvdisasm), or name it in JITGEMM_DISASSEMBLER",
        detail == SASS_PLAIN ? "neither nvdisasm nor cuobjdump" : "no nvdisasm");
}
