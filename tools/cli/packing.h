/* A bundle in the making: the members so far, and the kernels still to be compiled for it. */
#ifndef TOOLS_CLI_PACKING_H
#define TOOLS_CLI_PACKING_H

#include <jansson.h>

#include "jit/binary.h"

/* Starts zeroed. Adding fails only for want of memory, which packing_finish reports. */
struct packing {
    json_t *members; /* name -> bytes */
    json_t *seen;    /* the digests of `wanted`, as a set */
    struct recipe *wanted;
    int wanted_count;
    int records, cubins;
    bool out_of_memory;
};

void packing_add_bytes(struct packing *packing, const char *name, const char *data, size_t size);

/* The cache's cubin or record of that name, if it has a sound one. Says whether it has. */
bool packing_add_stored(struct packing *packing, const char *name);

/* The recipe's cubin, by that compiler for choice (NULL for any), if it is cached. */
bool packing_add_cached(struct packing *packing, const struct recipe *recipe, const char *compiler);

/* The same, but one that is not cached is compiled in packing_finish. */
void packing_add_kernel(struct packing *packing, const struct recipe *recipe, const char *compiler);

/* Compiles what is wanted, on all cores, and gives the bundle for the caller to free. */
status packing_finish(struct packing *packing, char **data, size_t *size);

void packing_free(struct packing *packing);

#endif
