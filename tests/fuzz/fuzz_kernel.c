/* A user's kernel file, up to the variants that it offers. */
#include "host/kernel/kernel.h"
#include "tests/fuzz/fuzz.h"

/* Enumerating more takes a fuzzer too long. */
enum { MOST_COMBINATIONS = 64 };

static void try_variants(const struct kernel *kernel, const struct problem *problem)
{
    struct target target;
    struct candidates candidates;
    double combinations = 1;
    for (int i = 0; i < kernel->variants.knob_count; i++)
        combinations *= kernel->knobs[i].value_count;
    REQUIRE(target_from_arch("sm_90", &target) == STATUS_OK);
    if (combinations > MOST_COMBINATIONS ||
        candidates_rank(problem, &target, &candidates) != STATUS_OK)
        return;
    for (int i = 0; i < candidates.count; i++) {
        const struct variant *variant = &candidates.items[i].variant;
        struct variant again;
        REQUIRE(variant_parse(&kernel->operation, variant_format(variant).text, &again) ==
                STATUS_OK);
        REQUIRE(variant_equal(variant, &again));
        REQUIRE(variant_recipe(variant, problem, &target).define_count < RECIPE_DEFINES);
    }
    candidates_free(&candidates);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = fuzz_string(data, size);
    struct kernel *kernel = calloc(1, sizeof *kernel);
    REQUIRE(kernel);
    if (sources_read("/dev/null/k.cu", text, &kernel->file) == STATUS_OK &&
        kernel_assemble(kernel) == STATUS_OK) {
        struct problem problem = {&kernel->operation};
        for (int i = 0; i < kernel->operation.field_count; i++)
            problem.values[i] = kernel->fields[i].fallback;
        if (kernel->operation.settle(&problem) == STATUS_OK) {
            REQUIRE(kernel->operation.flops(&problem) >= 0);
            try_variants(kernel, &problem);
        }
    }
    sources_free(&kernel->file);
    free(kernel);
    free(text);
    return 0;
}
