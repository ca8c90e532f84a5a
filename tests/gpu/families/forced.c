#include "forced.h"

#include <stdlib.h>

#include "jit/build.h"
#include "jit/workspace.h"
#include "support/settings.h"
#include "tests/support/random.h"

void assert_ok(status outcome)
{
    if (outcome != STATUS_OK)
        fail_msg("%s, in %s", failure_text(), gpu_watched());
}

struct context *forced_require(void)
{
    gpu_require();
    settings_use_shared_cache("estimate");
    struct scope scope;
    assert_ok(context_enter(NULL, &scope));
    context_leave(&scope);
    assert_ok(driver_check(cu.CtxSynchronize(), "cuCtxSynchronize"));
    workspace_release_all(scope.context);
    return scope.context;
}

/* Makes the call row-major, as jit_gemm would for matrices at these addresses. */
static void make_canonical(const struct call *call, const void *a, const void *b, void *c,
                           struct problem *problem, struct gemm_operands *operands)
{
    struct matrix_shape shapes[] = {call_shape_a(call), call_shape_b(call), call_shape_c(call)};
    struct gemm_call given = {
        .layout = call->column_major ? JIT_COL_MAJOR : JIT_ROW_MAJOR,
        .trans_a = call->trans_a ? JIT_TRANS : JIT_NO_TRANS,
        .trans_b = call->trans_b ? JIT_TRANS : JIT_NO_TRANS,
        .m = call->m,
        .n = call->n,
        .k = call->k,
        .dtype = call->dtype,
        .operands = {a, b, c, matrix_leading_dimension(&shapes[0]),
                     matrix_leading_dimension(&shapes[1]), matrix_leading_dimension(&shapes[2]),
                     call->alpha, call->beta},
    };
    bool needed = false;
    assert_ok(gemm_canonical(&given, problem, operands, &needed));
    assert_true(needed);
}

struct problem problem_of(const struct call *call)
{
    /* Only the alignment of an address is part of a problem. */
    const CUdeviceptr far = 1ULL << 40;
    int64_t bytes = element_bytes(call->dtype);
    struct problem problem;
    struct gemm_operands operands;
    make_canonical(call, gpu_pointer(far + call->a.offset * bytes),
                   gpu_pointer(2 * far + call->b.offset * bytes),
                   gpu_pointer(3 * far + call->c.offset * bytes), &problem, &operands);
    return problem;
}

struct gemm_operands operands_of(const struct product *product)
{
    struct problem problem;
    struct gemm_operands operands;
    make_canonical(&product->call, matrix_at(&product->a, 0, 0), matrix_at(&product->b, 0, 0),
                   matrix_at(&product->c, 0, 0), &problem, &operands);
    return operands;
}

static void move_to_front(struct candidate *items, int64_t index)
{
    struct candidate chosen = items[index];
    items[index] = items[0];
    items[0] = chosen;
}

struct candidates family_candidates(const struct family *family, const struct problem *problem,
                                    const struct target *target)
{
    struct candidates candidates = {.problem = problem, .target = target};
    family->enumerate(&candidates);
    assert_false(candidates.out_of_memory);
    for (int i = 0; i < candidates.count; i++) {
        struct candidate *item = &candidates.items[i];
        item->model_ns = family->cost(problem, target, &item->variant);
        if (item->model_ns < candidates.items[0].model_ns)
            move_to_front(candidates.items, i);
    }
    return candidates;
}

static void skip_unless_meant_for(const struct family *family, const struct target *target)
{
    if (!target->wgmma && family != gemm_operation.families[gemm_operation.family_count - 1])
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
    for (int i = 0; i < family->knob_count; i++)
        if (strcmp(family->knobs[i].name, name) == 0)
            return i;
    fail_msg("the family %s has no knob %s", family->name, name);
    return 0;
}

/* Compiles the variants together and drops those that the tuner would. Returns how many remain. */
static int keep_sound(const struct problem *problem, const struct target *target,
                      struct variant *variants, int count)
{
    struct recipe *recipes = host_allocate(count, sizeof *recipes);
    for (int i = 0; i < count; i++)
        recipes[i] = variant_recipe(&variants[i], problem, target);
    struct build *build = NULL;
    assert_ok(build_start(recipes, count, &build));
    for (struct built built; build_next(build, &built);)
        if (built.status == STATUS_OK && built.binary->degraded)
            variants[built.index].family = NULL;
    build_finish(build);
    free(recipes);

    int kept = 0;
    for (int i = 0; i < count; i++)
        if (variants[i].family)
            variants[kept++] = variants[i];
    return kept;
}

int variants_sample(const struct family *family, const struct problem *problem,
                    const struct target *target, int most, struct variant *variants)
{
    struct candidates candidates = family_candidates(family, problem, target);
    struct variant fallback = variant_default(family);
    if (candidates.count == 0)
        candidates_offer(&candidates, &fallback);
    struct random random = {settings_seed()};
    int count = 0;
    for (int i = 0; i < candidates.count && count < most && count < settings_scaled(most); i++) {
        if (i > 0)
            move_to_front(&candidates.items[i],
                          random_between(&random, 0, candidates.count - i - 1));
        variants[count++] = candidates.items[i].variant;
    }
    candidates_free(&candidates);
    return count > 0 ? keep_sound(problem, target, variants, count) : 0;
}

bool force(struct context *context, const struct call *call, const struct variant *variant,
           struct plan *plan)
{
    struct problem problem = problem_of(call);
    gpu_watch("%s\n    problem %s\n    variant %s", call_format(call).text,
              problem_format(&problem).text, variant_format(variant).text);
    status outcome = plan_force(context, &problem, variant, plan);
    if (outcome != STATUS_OK)
        print_error("NO PLAN for %s\n    %s\n", gpu_watched(), failure_text());
    return outcome == STATUS_OK;
}

bool forced_queue(const struct plan *plan, const struct product *product, CUstream stream)
{
    struct gemm_operands operands = operands_of(product);
    status outcome = plan_launch(plan, &operands, stream);
    if (outcome != STATUS_OK)
        print_error("FAILED LAUNCH of %s\n    %s\n", gpu_watched(), failure_text());
    return outcome == STATUS_OK;
}

bool forced_is_right(struct context *context, const struct variant *variant,
                     struct product *product, CUstream stream)
{
    struct plan plan;
    if (!force(context, &product->call, variant, &plan))
        return false;
    matrix_reset(&product->c);
    if (!forced_queue(&plan, product, stream) || !product_is_right(product, stream))
        return false;
    matrix_reset(&product->c);
    if (!forced_queue(&plan, product, stream))
        return false;
    GPU(StreamSynchronize, stream);
    return matrix_repeats(&product->c);
}
