/* Logs, starting from those of cuBLAS. */
#include "tests/fuzz/problems.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_shapes(&shapes_log, data, size);
}
