/* The classic cuBLAS log, in which a call is a header, a line for each argument, and a trailer. */
#ifndef HOST_SHAPES_CUBLAS_H
#define HOST_SHAPES_CUBLAS_H

#include "host/shapes/reader.h"

enum { CUBLAS_ARGUMENTS = 20, CUBLAS_WORD_SIZE = 64, CUBLAS_HANDLES = 256 };

/* One GEMM call's lines. */
struct cublas_record {
    int64_t line;                                    /* of the header */
    char function[CUBLAS_WORD_SIZE];                 /* after "cublas"; empty for no record */
    char values[CUBLAS_ARGUMENTS][CUBLAS_WORD_SIZE]; /* empty until read */
    bool mixed;                                      /* with another call's lines */
    bool has_trailer, has_own_trailer;
    bool tf32_mode, device_scalars;
};

/* Starts zeroed. */
struct cublas_log {
    struct cublas_record record;
    const void *handle; /* the last to be named */
    bool has_header, destroying;
    /* Those whose alpha and beta are in device memory. */
    const void *device_handles[CUBLAS_HANDLES];
    int device_handle_count;
};

extern const char cublas_mark[]; /* opens a header */

/* Takes any line, and may change it. */
status cublas_read_line(struct reader *reader, struct cublas_log *log, struct line line);
status cublas_finish(struct reader *reader, struct cublas_log *log);

#endif
