/* The cuBLASLt log, in which a call is one line. */
#ifndef HOST_SHAPES_CUBLASLT_H
#define HOST_SHAPES_CUBLASLT_H

#include "host/shapes/reader.h"

extern const char cublaslt_mark[]; /* follows each line's time */

/* Takes any line, and changes it only if it has the mark. */
status cublaslt_read_line(struct reader *reader, char *line);

#endif
