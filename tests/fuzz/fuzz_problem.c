/* A problem's text form. */
#include "tests/fuzz/problems.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_string(data, size);
    struct pattern pattern;
    int count = 0;
    if (pattern_parse(text, &pattern) == STATUS_OK)
        pattern_expand(&pattern, fuzz_visit, &count);
    free(text);
    return 0;
}
