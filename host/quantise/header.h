/* The header of a packed matrix. */
#ifndef HOST_QUANTISE_HEADER_H
#define HOST_QUANTISE_HEADER_H

#include "host/quantise/quantise.h"

status header_check_format(const char *name, int64_t format);

struct packed_header header_for(const struct quantise *quantise);

/* Refuses all that header_for cannot have written. It leaves packed->size alone. */
status header_read(const void *copy, size_t bytes, jit_packed *packed);

#endif
