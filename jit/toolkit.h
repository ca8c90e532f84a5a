/* CUDA's own headers, which only a user's kernel file includes. */
#ifndef JIT_TOOLKIT_H
#define JIT_TOOLKIT_H

#include <limits.h>

enum { TOOLKIT_OPTIONS = 2 };

struct toolkit_options {
    char texts[TOOLKIT_OPTIONS][PATH_MAX + 64];
    int count; /* 0 if no headers were found */
};

/* NVRTC's -I options. Headers that came with the NVRTC at this path, which may be empty, go first.
 */
void toolkit_find_headers(const char *nvrtc_path, struct toolkit_options *options);

#endif
