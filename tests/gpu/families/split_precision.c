/* The sweep bounds each element, which leaves room for a tf32x3 that is much worse than f32. */
#include "tests.h"

#include "jit/numbers.h"
#include "offers.h"
#include "support/accuracy.h"

enum { SAMPLES = 3 };

void tf32x3_is_about_as_accurate_as_f32(void **state)
{
    static const int64_t depths[] = {64, 4096};
    const struct family *family = family_of(state);
    struct context *context = forced_require();
    int failures = 0;
    int runs = 0;
    for (int i = 0; i < COUNT_OF(depths); i++) {
        struct call call =
            family_adapt(family, accuracy_call(768, 1024, depths[i]), &context->target);
        struct problem problem = problem_of(&call);
        struct variant variants[SAMPLES];
        int count = variants_sample(family, &problem, &context->target, SAMPLES, variants);
        struct product product;
        product_open(&product, &call);
        for (int j = 0; j < count; j++)
            failures += !forced_is_right(context, &variants[j], &product, NULL) ||
                        !accuracy_is_of_f32(&product);
        product_close(&product);
        runs += count;
    }
    assert_int_equal(failures, 0);
    if (runs == 0)
        family_was_not_run(family, &context->target);
}
