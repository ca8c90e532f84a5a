#include "autotune/untimed.h"

#include <string.h>

#include "autotune/cached.h"
#include "autotune/nearest.h"
#include "jit/build.h"

status untimed_binary(const struct recipe *recipe, const char *compiler, bool may_compile,
                      const struct binary **binary)
{
    *binary = binary_find(recipe, compiler);
    if (!*binary && may_compile)
        TRY(build_one(recipe, binary));
    if (!*binary)
        return FAIL(STATUS_NOT_CACHED, "the kernel is not in the cache");
    if ((*binary)->degraded)
        return FAIL(STATUS_COMPILE, BINARY_DEGRADED);
    return STATUS_OK;
}

static bool compiles_to(const struct model_search *search, const struct variant *variant,
                        const struct recipe *recipe)
{
    struct recipe own = variant_recipe(variant, search->problem, search->target);
    return recipe_equal(&own, recipe);
}

static bool known_wrong(const struct model_search *search, const struct recipe *recipe)
{
    for (int i = 0; search->raced && i < search->raced->count; i++) {
        const struct candidate *candidate = &search->raced->items[i];
        if (candidate->wrong && compiles_to(search, &candidate->variant, recipe))
            return true;
    }
    return search->wrong && compiles_to(search, search->wrong, recipe);
}

static status try_candidate(const struct model_search *search, struct candidate *candidate)
{
    struct recipe recipe = variant_recipe(&candidate->variant, search->problem, search->target);
    if (known_wrong(search, &recipe))
        return FAIL(STATUS_UNSUPPORTED, "the only kernel left failed its check");
    TRY(untimed_binary(&recipe, NULL, search->may_compile, &candidate->binary));
    if (!search->plan)
        return STATUS_OK;
    return plan_make(search->plan->context, search->problem, &candidate->variant, candidate->binary,
                     search->plan);
}

/* A user's variant runs unchecked only in the mode that asks for that. There the reference must not
 * hide that none compiles. */
static void keep_trusted(const struct model_search *search, struct candidates *candidates)
{
    const struct family *reference = operation_plain_family(search->problem->operation);
    bool only_reference =
        search->raced || !search->may_compile || candidates->items[0].variant.family == reference;
    int kept = 0;
    for (int i = 0; i < candidates->count; i++)
        if ((candidates->items[i].variant.family == reference) == only_reference)
            candidates->items[kept++] = candidates->items[i];
    candidates->count = kept;
}

status untimed_choose(const struct model_search *search, struct candidate *chosen)
{
    /* After this many bad compiles the fault is hardly a tile's: only the plain family is tried. */
    enum { MOST_BAD_COMPILES = 4 };
    const struct family *plain = operation_plain_family(search->problem->operation);
    struct candidates candidates;
    TRY((search->lacks_workspace ? candidates_rank_spares
                                 : candidates_rank)(search->problem, search->target, &candidates));
    if (search->problem->operation->custom)
        keep_trusted(search, &candidates);
    status outcome = STATUS_NOT_CACHED;
    for (int i = 0, bad_compiles = 0; i < candidates.count; i++) {
        *chosen = candidates.items[i];
        if (chosen->variant.family == plain ? search->shuns_plain
                                            : bad_compiles >= MOST_BAD_COMPILES)
            continue;
        if (search->lacks_workspace && variant_needs_workspace(&chosen->variant, search->problem))
            continue;
        outcome = try_candidate(search, chosen);
        bad_compiles += outcome == STATUS_COMPILE;
        /* Any other failure would meet the next candidate too. */
        if (outcome != STATUS_NOT_CACHED && outcome != STATUS_UNSUPPORTED &&
            outcome != STATUS_COMPILE)
            break;
    }
    candidates_free(&candidates);
    return outcome;
}

static bool take_recorded(const struct cached *offer, void *user)
{
    const struct model_search *search = user;
    const struct variant *winner = &offer->record.winner;
    struct recipe recipe = variant_recipe(winner, search->problem, search->target);
    return !known_wrong(search, &recipe) &&
           !(search->lacks_workspace && variant_needs_workspace(winner, search->problem)) &&
           (!search->plan || plan_make(search->plan->context, search->problem, winner,
                                       offer->binary, search->plan) == STATUS_OK);
}

bool untimed_recorded(struct model_search search)
{
    return cached_offer(search.problem, search.target, take_recorded, &search);
}

static status advise_warming(const struct problem *problem)
{
    struct problem_text shown = problem_format(problem);
    const char *quote = strpbrk(shown.text, "\" ") ? "'" : "";
    return FAIL(
        STATUS_NOT_CACHED,
        "JITGEMM_TUNE is cached, or the call's tune is, and no cached kernel serves this call: run "
        "`jitgemm warmup %s%s%s`",
        quote, shown.text, quote);
}

status untimed_plan(struct model_search search)
{
    struct candidate chosen;
    status outcome = untimed_choose(&search, &chosen);
    if (outcome == STATUS_NOT_CACHED)
        return advise_warming(search.problem);
    if (outcome != STATUS_NO_COMPILER)
        return outcome;
    /* With no compiler a cached kernel will do. With neither, the compiler is what is missing. */
    char reason[FAILURE_TEXT_SIZE];
    failure_save(reason);
    search.may_compile = false;
    if (untimed_recorded(search))
        return STATUS_OK;
    return untimed_choose(&search, &chosen) == STATUS_OK ? STATUS_OK : FAIL(outcome, "%s", reason);
}

static bool take_raced_spare(const struct model_search *search)
{
    struct record record;
    struct candidate raced = {0};
    return search->target->gpu[0] &&
           record_find_current(search->problem, search->target, &record) &&
           record_find_spare(&record, search->problem, search->target, &raced.variant) &&
           try_candidate(search, &raced) == STATUS_OK;
}

status untimed_spare(struct model_search search)
{
    search.lacks_workspace = true;
    struct model_search compiled = search;
    struct candidate chosen;
    compiled.may_compile = false;
    compiled.shuns_plain = true;
    if (take_raced_spare(&search) || untimed_choose(&compiled, &chosen) == STATUS_OK)
        return STATUS_OK;
    return untimed_plan(search);
}
