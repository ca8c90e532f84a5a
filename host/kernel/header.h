/* Finds the file that an #include means. */
#ifndef HOST_KERNEL_HEADER_H
#define HOST_KERNEL_HEADER_H

#include "host/kernel/cursor.h"

/* Reads the "name" or <name> at the cursor, and says whether there is one. `name` is for the caller
 * to free: a whole path, or a file of the library. It is NULL for what is left to the compiler, as
 * CUDA's headers are. */
status header_find(struct cursor *cursor, bool *is_named, char **name);

#endif
