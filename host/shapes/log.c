/* The logs of cuBLAS and cuBLASLt, which may share a file with each other and with anything else
 * that a program prints. */
#include <string.h>

#include "host/shapes/cublas.h"
#include "host/shapes/cublaslt.h"

static bool recognises(const struct lines *start)
{
    return strstr(start->next, cublas_mark) || strstr(start->next, cublaslt_mark);
}

static status read_log(struct reader *reader)
{
    struct cublas_log log = {0};
    for (;;) {
        struct line line;
        TRY(reader_next(reader, &line));
        if (!line.text)
            break;
        TRY(cublaslt_read_line(reader, line_string(line)));
        TRY(cublas_read_line(reader, &log, line));
    }
    TRY(cublas_finish(reader, &log));
    if (reader->seen.count == 0 && shapes_unserved(reader->tally) == 0)
        snprintf(reader->tally->note, SHAPES_NOTE_SIZE,
                 "the log has no GEMM call; cuBLASLt logs them with CUBLASLT_LOG_LEVEL=2");
    return STATUS_OK;
}

const struct format shapes_log = {recognises, read_log};
