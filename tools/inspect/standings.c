#include "tools/inspect/standings.h"

#include <stdlib.h>

#include "autotune/record.h"
#include "jit/build.h"
#include "jit/text.h"
#include "tools/cli/output.h"
#include "tools/inspect/families.h"
#include "tools/inspect/members.h"

struct survey {
    const struct subject *subject;
    const struct target *target;
    struct candidates legal; /* in the model's order */
    json_t *record;          /* NULL if there has been no race */
    json_t *entries;         /* as a record lists its candidates */
};

json_t *standings_parameters(const struct variant *variant)
{
    json_t *parameters = json_object();
    for (int i = 0; i < variant->family->knob_count; i++) {
        const struct knob *knob = &variant->family->knobs[i];
        if (knob->lowest < knob->highest)
            json_object_set_new(parameters, knob->name, json_integer(variant->knobs[i]));
    }
    return parameters;
}

struct variant_text standings_changes(const json_t *candidate, const json_t *other)
{
    struct variant_text changes = {""};
    const char *name = NULL;
    const json_t *value = NULL;
    json_object_foreach (json_object_get(candidate, "parameters"), name, value) {
        if (!json_equal(value, json_object_get(json_object_get(other, "parameters"), name)))
            text_append(changes.text, sizeof changes.text, "%s%s=%.0f", changes.text[0] ? "," : "",
                        name, json_number_value(value));
    }
    return changes;
}

/* A record from another release may name a variant that is gone, or no longer legal. */
static bool read_variant(const struct survey *survey, const json_t *entry, struct variant *variant)
{
    const struct problem *problem = survey->subject->problem;
    return variant_parse(problem->operation, text_in(entry, "variant"), variant) == STATUS_OK &&
           !variant_objection(variant, problem, survey->target);
}

static void add_entry(struct survey *survey, const struct variant *variant)
{
    double ns = variant->family->cost(survey->subject->problem, survey->target, variant);
    json_array_append_new(survey->entries,
                          json_pack("{ss so}", "variant", variant_format(variant).text, "model_ns",
                                    output_number(ns)));
}

static status list_entries(struct survey *survey)
{
    const struct subject *subject = survey->subject;
    survey->record = survey->target->gpu[0] ? record_load(subject->problem, survey->target) : NULL;
    survey->entries = json_array();
    json_array_extend(survey->entries, json_object_get(survey->record, "candidates"));
    if (!survey->record) {
        struct candidates likely;
        TRY(candidates_rank(subject->problem, survey->target, &likely));
        if (subject->planning->request.mode != TUNE_EXHAUSTIVE)
            candidates_shortlist(&likely);
        for (int i = 0; i < likely.count; i++)
            add_entry(survey, &likely.items[i].variant);
        candidates_free(&likely);
    }
    struct variant variant;
    for (size_t i = 0; i < json_array_size(survey->entries); i++)
        if (read_variant(survey, json_array_get(survey->entries, i), &variant) &&
            variant_equal(&variant, &subject->variant))
            return STATUS_OK;
    add_entry(survey, &subject->variant);
    return survey->entries ? STATUS_OK : FAIL_MEMORY();
}

/* What a race did not get to, or could not compile, is left alone. */
static bool deserves_compile(const struct survey *survey, const json_t *entry)
{
    return tune_mode_races(survey->subject->planning->request.mode) &&
           (!survey->record || json_object_get(entry, "round"));
}

/* Only for speed: a failure is met again by the candidate that it belongs to. */
static void compile_together(const struct survey *survey)
{
    const struct problem *problem = survey->subject->problem;
    struct candidates wanted = {.problem = problem, .target = survey->target};
    struct variant variant;
    for (size_t i = 0; i < json_array_size(survey->entries); i++) {
        const json_t *entry = json_array_get(survey->entries, i);
        if (deserves_compile(survey, entry) && read_variant(survey, entry, &variant))
            candidates_offer(&wanted, &variant);
    }
    struct recipe *recipes = NULL;
    struct build *build = NULL;
    int count = 0;
    if (wanted.count > 0 && candidates_recipes(&wanted, &recipes, &count, NULL) == STATUS_OK) {
        int missing = 0;
        for (int i = 0; i < count; i++)
            missing += !binary_find(&recipes[i], NULL);
        if (missing > 1)
            output_note("compiling %d kernels to see their resources; --tune estimate does not",
                        missing);
        if (build_start(recipes, count, &build) == STATUS_OK) {
            for (struct built built; build_next(build, &built);)
                continue;
            build_finish(build);
        }
    }
    free(recipes);
    candidates_free(&wanted);
}

/* Sets the candidate's resources, and a rejection that no race has given it. */
static void add_code(const struct survey *survey, const json_t *entry,
                     const struct variant *variant, json_t *candidate)
{
    const struct problem *problem = survey->subject->problem;
    struct recipe recipe = variant_recipe(variant, problem, survey->target);
    const struct binary *binary = binary_find(&recipe, survey->subject->binary->compiler);
    if (!binary)
        binary = binary_find(&recipe, NULL);
    if (!binary && deserves_compile(survey, entry) && build_one(&recipe, &binary) == STATUS_COMPILE)
        json_object_set_new(candidate, "rejected", output_text(failure_text()));
    if (binary && binary->degraded)
        json_object_set_new(candidate, "rejected", json_string(BINARY_DEGRADED));
    struct compilation parts;
    if (!binary || !binary_stored_parts(binary, &parts))
        return;
    struct resources resources = resources_of(variant, problem, survey->target, parts.log);
    json_object_set_new(candidate, "resources", resources_json(&resources, survey->target));
    compilation_free(&parts);
}

static json_t *microseconds(const json_t *entry, const char *key)
{
    return output_number(number_in(entry, key) / 1e3);
}

static json_t *describe(const struct survey *survey, const json_t *entry)
{
    const char *text = text_in(entry, "variant");
    struct variant variant;
    bool legal = read_variant(survey, entry, &variant);
    bool modelled = families_have_model(survey->subject->problem);
    int rank = 0;
    while (legal && rank < survey->legal.count &&
           !variant_equal(&survey->legal.items[rank].variant, &variant))
        rank++;
    json_t *candidate = json_pack(
        "{ss ss% so sb so sO? so so so? sO? sn}", "variant", text, "family", text,
        strcspn(text, ":"), "parameters", legal ? standings_parameters(&variant) : json_null(),
        "chosen", legal && variant_equal(&variant, &survey->subject->variant), "us",
        microseconds(entry, "ns"), "round", json_object_get(entry, "round"), "screen_us",
        microseconds(entry, "screen_ns"), "model_us",
        modelled ? microseconds(entry, "model_ns") : json_null(), "model_rank",
        modelled && legal && rank < survey->legal.count ? json_integer(rank + 1) : NULL, "rejected",
        json_object_get(entry, "rejected"), "resources");
    if (legal)
        add_code(survey, entry, &variant, candidate);
    return candidate;
}

static double percent_slower(const json_t *loser, const json_t *winner, const char *key)
{
    return 100 * (number_in(loser, key) / number_in(winner, key) - 1);
}

static void explain_win(const json_t *candidates, char *why, size_t size)
{
    const json_t *winner = json_array_get(candidates, 0);
    const json_t *second = json_array_get(candidates, 1);
    const char *round = text_in(winner, "round");
    if (strcmp(round, text_in(second, "round")) != 0) {
        text_append(why, size, "No other candidate reached the %s round.", round);
    } else {
        bool kin = strcmp(text_in(winner, "family"), text_in(second, "family")) == 0;
        text_append(why, size, "It won the %s round, where #2 (%s) took %.1f%% longer.", round,
                    kin ? standings_changes(second, winner).text : text_in(second, "family"),
                    percent_slower(second, winner, "us"));
    }
    for (size_t i = 1; i < json_array_size(candidates); i++) {
        const json_t *other = json_array_get(candidates, i);
        if (strcmp(text_in(other, "family"), text_in(winner, "family")) == 0)
            continue;
        if (i > 1 && text_in(other, "round")[0])
            text_append(why, size, " The best of another family is #%zu (%s).", i + 1,
                        text_in(other, "family"));
        break;
    }
}

static json_t *explain_choice(const struct survey *survey, const json_t *candidates)
{
    const struct subject *subject = survey->subject;
    size_t place = 0;
    while (place + 1 < json_array_size(candidates) &&
           !flag_in(json_array_get(candidates, place), "chosen"))
        place++;
    const json_t *chosen = json_array_get(candidates, place);
    char why[FAILURE_TEXT_SIZE] = "";
    if (subject->origin == planning_forced)
        text_append(why, sizeof why, "It was named by --variant.");
    else if (place == 0 && text_in(chosen, "round")[0])
        explain_win(candidates, why, sizeof why);
    else if (!families_have_model(subject->problem) && survey->legal.count == 1)
        text_append(why, sizeof why, "No variant is legal, so the reference runs.");
    else if (subject->origin == planning_origin_name(ORIGIN_MODEL))
        text_append(why, sizeof why, "No race chose it: it is the %s first that is usable.",
                    families_have_model(subject->problem) ? "model's" : "file's");
    else
        text_append(why, sizeof why, "It comes from the race of a near shape or another card.");

    double rank = number_in(chosen, "model_rank");
    if (!isnan(rank))
        text_append(why, sizeof why, " Its rank by the model is %.0f of %d.", rank,
                    survey->legal.count);
    else if (text_in(chosen, "round")[0] && families_have_model(subject->problem))
        text_append(why, sizeof why,
                    " It is a polished form of one of the %d that the model ranks.",
                    survey->legal.count);
    if (flag_in(survey->record, "provisional"))
        text_append(why, sizeof why, " The race is provisional.");
    return json_string(why);
}

status standings_of(const struct subject *subject, json_t **standings)
{
    struct survey survey = {subject, &subject->planning->target};
    TRY(candidates_rank(subject->problem, survey.target, &survey.legal));
    status outcome = list_entries(&survey);
    if (outcome == STATUS_OK) {
        compile_together(&survey);
        json_t *candidates = json_array();
        for (size_t i = 0; i < json_array_size(survey.entries); i++)
            json_array_append_new(candidates, describe(&survey, json_array_get(survey.entries, i)));
        json_t *why = explain_choice(&survey, candidates);
        *standings = json_pack("{so so so}", "why", why, "candidates", candidates, "families",
                               families_of(subject->problem, survey.target));
        outcome = *standings ? STATUS_OK : FAIL_MEMORY();
    }
    json_decref(survey.entries);
    json_decref(survey.record);
    candidates_free(&survey.legal);
    return outcome;
}
