/* Reads a kernel file and all that it includes, once. NVRTC gets these copies, so what is compiled
 * is what was hashed, whatever happens on the disk meanwhile. */
#ifndef HOST_KERNEL_SOURCES_H
#define HOST_KERNEL_SOURCES_H

#include "host/kernel/declarations.h"

/* The macro that is defined when the reference is compiled. */
#define REFERENCE_MACRO "JIT_REFERENCE"

struct kernel_file {
    struct source_set sources; /* without the declared values, so that those can change alone */
    struct declarations declarations;
    struct digest key; /* of both; it does not depend on where the files are */
};

/* The name that a file goes by: its whole path, whether it exists or not. The caller frees it. */
status sources_name(const char *path, char **name);

/* `text`, if not NULL, stands in for the file's own. `file` must be zeros before, and is freed with
 * sources_free even after a failure. */
status sources_read(const char *name, const char *text, struct kernel_file *file);
void sources_free(struct kernel_file *file);

/* Code that has the compiler check the entry point's parameters against the declared arguments,
 * and makes it if it is a template. It is one line, and needs kernel/signature.cuh. */
void signature_write(const struct declarations *declarations, const struct entry_point *entry,
                     FILE *code);

#endif
