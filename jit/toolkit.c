#include "jit/toolkit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jit/numbers.h"

void toolkit_find_headers(const char *nvrtc_path, struct toolkit_options *options)
{
    const char *slash = strrchr(nvrtc_path, '/');
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%.*s", slash ? (int)(slash - nvrtc_path) : 0, nvrtc_path);
    /* The second is where NVIDIA's wheels for CUDA 12 have them. */
    const char *const folders[][2] = {
        {beside, "../include"},         {beside, "../../cuda_runtime/include"},
        {JITGEMM_CUDA_ROOT, "include"}, {secure_getenv("CUDA_HOME"), "include"},
        {"/usr/local/cuda", "include"},
    };
    options->count = 0;
    for (int i = 0; i < COUNT_OF(folders) && options->count == 0; i++) {
        const char *root = folders[i][0];
        if (!root || !root[0])
            continue;
        snprintf(options->texts[0], sizeof options->texts[0], "%s/%s/cuda_fp16.h", root,
                 folders[i][1]);
        if (access(options->texts[0], R_OK) != 0)
            continue;
        /* CUDA 13 has its C++ library in a folder of its own. */
        for (; options->count < TOOLKIT_OPTIONS; options->count++)
            snprintf(options->texts[options->count], sizeof options->texts[0], "-I%s/%s%s", root,
                     folders[i][1], options->count ? "/cccl" : "");
    }
}
