#include "offers.h"

enum { FEW_ROWS = 3 };

bool family_takes(const struct family *family, const struct call *call, const struct target *target)
{
    struct problem problem = problem_of(call);
    struct variant fallback = variant_default(family);
    if (!variant_objection(&fallback, &problem, target))
        return true;
    struct candidates candidates = family_candidates(family, &problem, target);
    bool offers = candidates.count > 0;
    candidates_free(&candidates);
    return offers;
}

bool family_takes_type(const struct family *family, jit_dtype dtype, const struct target *target)
{
    struct call calls[] = {call_linear(512, 512, 512), call_linear(FEW_ROWS, 512, 512)};
    calls[0].dtype = calls[1].dtype = dtype;
    return family_takes(family, &calls[0], target) || family_takes(family, &calls[1], target);
}

struct call family_adapt(const struct family *family, struct call call, const struct target *target)
{
    if (!family_takes_type(family, call.dtype, target))
        call.dtype = JIT_F32;
    if (!family_takes(family, &call, target))
        call.m = FEW_ROWS;
    return call;
}

/* Every family is meant for Hopper. */
static void skip_unless_meant_for(const struct family *family, const struct target *target)
{
    bool meant = target->wgmma;
    for (jit_dtype dtype = JIT_F32; dtype <= DTYPE_TF32X3 && !meant; dtype++)
        meant = family_takes_type(family, dtype, target);
    if (!meant)
        skip();
}

void family_was_not_run(const struct family *family, const struct target *target)
{
    skip_unless_meant_for(family, target);
    fail_msg("no variant of the family %s was run", family->name);
}

struct variant variant_from(const char *text, const struct target *target)
{
    struct variant variant = {0};
    assert_ok(variant_parse(&gemm_operation, text, &variant));
    skip_unless_meant_for(variant.family, target);
    return variant;
}

int family_knob(const struct family *family, const char *name)
{
    int knob = family_find_knob(family, name);
    if (knob >= 0)
        return knob;
    fail_msg("the family %s has no knob %s", family->name, name);
    return 0;
}

bool variant_set_groups(struct variant *variant, const struct problem *problem,
                        const struct target *target, int most)
{
    int knob = family_find_knob(variant->family, "groups");
    for (int groups = most; knob >= 0 && groups > 1; groups--) {
        variant->knobs[knob] = groups;
        if (!variant_objection(variant, problem, target))
            return true;
    }
    return false;
}
