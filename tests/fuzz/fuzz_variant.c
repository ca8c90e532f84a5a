/* A variant's text form. */
#include "autotune/variant.h"
#include "host/operations.h"
#include "tests/fuzz/fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_string(data, size);
    for (int i = 0; operations[i]; i++) {
        struct variant variant;
        struct variant again;
        if (variant_parse(operations[i], text, &variant) != STATUS_OK)
            continue;
        REQUIRE(variant_parse(operations[i], variant_format(&variant).text, &again) == STATUS_OK);
        REQUIRE(variant_equal(&variant, &again));
    }
    free(text);
    return 0;
}
