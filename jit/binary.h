/* Compiled kernels. They belong to the process, and are kept in the store as
 * cubins/<recipe digest>/<compiler version>.cubin, so that finding one needs no compiler. */
#ifndef JIT_BINARY_H
#define JIT_BINARY_H

#include "jit/compiler.h"

#define BINARY_DEGRADED "ptxas serialised wgmma or ignored setmaxnreg"

/* Immutable, and valid until binary_release_all. */
struct binary {
    struct digest recipe;
    char compiler[COMPILER_VERSION_SIZE];
    char *cubin;
    size_t cubin_size;
    const char *ptx; /* NULL before binary_keep_ptx */
    int registers;   /* of the hungriest kernel in it */
    int spill_bytes; /* likewise */
    bool degraded;   /* as BINARY_DEGRADED says; only the log shows it */
    struct binary *next;
};

/* Looks in memory, then in the store; never loads NVRTC. With a NULL `compiler`, the newest whose
 * code the driver can run will do. Returns NULL on a miss. */
const struct binary *binary_find(const struct recipe *recipe, const char *compiler);

/* Finds any usable binary, or compiles and stores it on this thread. See jit/build.h. */
status binary_make(const struct recipe *recipe, const struct binary **binary);

/* From now on binaries carry their PTX: it is what a GPU will load, and the store may evict it. */
void binary_keep_ptx(void);

/* The binary's PTX, for the caller to free; NULL if the store has lost it. */
char *binary_stored_ptx(const struct binary *binary);

/* A copy of all that its compile gave, for compilation_free; false if the store has lost it. */
bool binary_stored_parts(const struct binary *binary, struct compilation *copy);

/* Fills in registers, spill_bytes and degraded from a compile's log. */
void binary_read_log(struct binary *binary, const char *log);

void binary_release_all(void);

#endif
