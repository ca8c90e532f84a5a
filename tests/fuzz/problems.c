#include "tests/fuzz/problems.h"

static status require_equal(const struct problem *problem, void *original)
{
    REQUIRE(problem_equal(problem, original));
    return STATUS_OK;
}

status fuzz_visit(const struct problem *problem, void *count)
{
    enum { ENOUGH = 16 };
    struct pattern pattern;
    struct problem original = *problem;
    REQUIRE(pattern_parse(problem_format(problem).text, &pattern) == STATUS_OK);
    REQUIRE(pattern_expand(&pattern, require_equal, &original) == STATUS_OK);
    return ++*(int *)count < ENOUGH ? STATUS_OK : FAIL(STATUS_INVALID, "enough problems");
}

int fuzz_shapes(const struct format *format, const uint8_t *data, size_t size)
{
    const struct shapes_options options = {
        .tokens = "37", .tensor_parallel = size % 2 ? 2 : 1, .with_attention = true};
    struct shapes_tally tally;
    int count = 0;
    FILE *file = fmemopen((void *)data, size, "r");
    REQUIRE(file);
    status outcome = shapes_read_as(
        format, file, "input",
        (struct reader){.options = &options, .tally = &tally, .visit = fuzz_visit, .user = &count});
    REQUIRE(outcome == STATUS_OK || strncmp(failure_text(), "input", strlen("input")) == 0);
    (void)fclose(file);
    return 0;
}
