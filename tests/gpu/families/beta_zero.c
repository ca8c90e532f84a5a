/* With beta 0, C starts as NaN: a kernel that read it would pass that on. */
#include "tests.h"

#include "jit/numbers.h"
#include "offers.h"

enum { SAMPLED_RECIPES = 3, MOST_GROUPS = 3 };

/* Each way in which a family finishes a sum, whether or not it is offered for so small a call. */
static const char *const endings[] = {
    "persistent",
    "persistent:pieces=3",
    "persistent:swap=1",
    "persistent:pingpong=1",
    "split:tile_m=64,tile_n=64",
    "split:tile_m=64,tile_n=64,split=3",
    "split:tile_m=64,tile_n=64,groups=4",
    "split:tile_m=64,tile_n=64,split=2,groups=3",
    "split:swap=1",
    "split:swap=1,split=2,groups=3",
    "skinny:tile_m=64,tile_n=32",
    "skinny:tile_m=64,tile_n=32,split=4",
    "skinny:tile_m=64,tile_n=32,swap=1",
    "skinny:tile_m=64,tile_n=32,swap=1,split=4",
    "tiny",
    "tiny:split=4",
    "plain",
};

/* The family's candidates, but only those of a few recipes. */
static struct candidates sample_offers(const struct family *family, const struct problem *problem,
                                       const struct target *target)
{
    struct variant samples[SAMPLED_RECIPES];
    int count = variants_sample(family, problem, target, SAMPLED_RECIPES, samples);
    struct candidates candidates = family_candidates(family, problem, target);
    int kept = 0;
    for (int i = 0; i < candidates.count; i++) {
        struct recipe recipe = variant_recipe(&candidates.items[i].variant, problem, target);
        bool sampled = false;
        for (int j = 0; j < count && !sampled; j++) {
            struct recipe sample = variant_recipe(&samples[j], problem, target);
            sampled = recipe_equal(&recipe, &sample);
        }
        if (sampled)
            candidates.items[kept++] = candidates.items[i];
    }
    candidates.count = kept;
    return candidates;
}

static void add_endings(const struct family *family, struct candidates *candidates, bool all_legal)
{
    for (int i = 0; i < COUNT_OF(endings); i++) {
        if (strncmp(endings[i], family->name, strlen(family->name)) != 0)
            continue;
        struct variant variant = variant_from(endings[i], candidates->target);
        if (!candidates_offer(candidates, &variant) && all_legal)
            fail_msg("%s cannot serve %s", endings[i], problem_format(candidates->problem).text);
    }
}

static void add_groups(struct candidates *candidates)
{
    if (candidates->count == 0)
        return;
    struct variant variant = candidates->items[0].variant;
    if (variant_set_groups(&variant, candidates->problem, candidates->target, MOST_GROUPS))
        candidates_offer(candidates, &variant);
}

void never_reads_c_when_beta_is_zero(void **state)
{
    const struct family *family = family_of(state);
    struct context *context = forced_require();
    /* The others are deep enough to split, and the last two have C aligned. Every family can store
     * the last, whose n is even. */
    struct call calls[] = {call_linear(65, 67, 64), call_linear(65, 67, 2048),
                           call_linear(65, 67, 2048), call_linear(65, 66, 2048)};
    const int last = COUNT_OF(calls) - 1;
    calls[last - 1].d.padding = 5;
    calls[last].d.padding = 6;
    int failures = 0;
    int runs = 0;
    for (int i = 0; i <= last; i++) {
        calls[i] = family_adapt(family, calls[i], &context->target);
        calls[i].data = DATA_ONES;
        struct problem problem = problem_of(&calls[i]);
        struct candidates candidates = sample_offers(family, &problem, &context->target);
        add_groups(&candidates);
        add_endings(family, &candidates, i == last);
        struct product product;
        product_open(&product, &calls[i]);
        for (int j = 0; j < candidates.count; j++)
            failures += !forced_is_right(context, &candidates.items[j].variant, &product, NULL);
        product_close(&product);
        runs += candidates.count;
        candidates_free(&candidates);
    }
    assert_int_equal(failures, 0);
    if (runs == 0)
        family_was_not_run(family, &context->target);
}
