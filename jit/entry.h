/* The file that holds one compile: a checksummed header, the cubin, the PTX and the log. */
#ifndef JIT_ENTRY_H
#define JIT_ENTRY_H

#include "jit/compiler.h"
#include "jit/names.h"

struct name entry_name(const struct digest *recipe, const char *compiler);

/* For the caller to free; NULL if memory is short. */
char *entry_pack(const struct digest *recipe, const struct compilation *parts, size_t *size);

/* A store_judge for a cubin's name. `parts` is NULL, or a struct compilation that is made to point
 * into the data. */
const char *entry_unpack(const char *name, const char *data, size_t size, void *parts);

/* The architecture that it was compiled for; empty if its PTX does not say. */
void entry_arch(const struct compilation *parts, char arch[ARCH_NAME_SIZE]);

#endif
