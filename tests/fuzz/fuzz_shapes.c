/* Any shape file: its encoding, and the recognition of its format. */
#include "tests/fuzz/problems.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return fuzz_shapes(NULL, data, size);
}
