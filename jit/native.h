/* Whether code can be had for a GPU's own architecture. Every NVRTC knows those up to Hopper. For
 * a later one a mark in the store answers, so that a warm process need not load NVRTC to ask. */
#ifndef JIT_NATIVE_H
#define JIT_NATIVE_H

#include <stdbool.h>

/* False only if NVRTC is at hand and does not know it, and the store has no mark for it. */
bool native_is_available(const char *arch);

/* Notes that there is code for the architecture. */
void native_mark(const char *arch);

#endif
