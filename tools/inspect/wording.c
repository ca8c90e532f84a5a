#include "tools/inspect/wording.h"

#include "jit/text.h"
#include "tools/cli/checkup.h"
#include "tools/inspect/anatomy.h"
#include "tools/inspect/mix.h"
#include "tools/inspect/standings.h"

#define ADD(phrase, ...) text_append((phrase).text, sizeof(phrase).text, __VA_ARGS__)

const struct column candidate_columns[] = {
    {"us", "us", 2},
    {"round", "round"},
    {"screen", "screen_us", 2},
    {"model", "model_us", 2},
    {"regs", "registers"},
    {"spill", "spill_bytes"},
    {"shared", "shared_bytes"},
    {"threads", "threads"},
    {"blocks", "blocks_per_sm"},
    {"occupancy", "occupancy", 0, 100, "%"},
    {NULL},
};

static const json_t *figure_of(const json_t *candidate, const struct column *column)
{
    const json_t *figure = json_object_get(candidate, column->key);
    if (!figure)
        figure = json_object_get(json_object_get(candidate, "resources"), column->key);
    return json_is_null(figure) ? NULL : figure;
}

struct phrase wording_cell(const json_t *candidate, const struct column *column)
{
    const json_t *figure = figure_of(candidate, column);
    struct phrase cell = {""};
    if (json_is_number(figure))
        ADD(cell, "%.*f%s", column->decimals,
            json_number_value(figure) * (column->scale > 0 ? column->scale : 1),
            column->unit ? column->unit : "");
    else
        ADD(cell, "%s", json_is_string(figure) ? json_string_value(figure) : "-");
    return cell;
}

bool wording_has_column(const json_t *candidates, const struct column *column)
{
    for (size_t i = 0; i < json_array_size(candidates); i++)
        if (figure_of(json_array_get(candidates, i), column))
            return true;
    return false;
}

static bool has_parameters(const json_t *candidate)
{
    return json_is_object(json_object_get(candidate, "parameters"));
}

struct phrase wording_variant(const json_t *candidates, size_t index)
{
    const json_t *candidate = json_array_get(candidates, index);
    const char *family = text_in(candidate, "family");
    struct phrase phrase = {""};
    for (size_t i = 0; i < index && has_parameters(candidate); i++) {
        const json_t *first = json_array_get(candidates, i);
        if (strcmp(text_in(first, "family"), family) == 0 && has_parameters(first)) {
            ADD(phrase, "%s #%zu with %s", family, i + 1, standings_changes(candidate, first).text);
            return phrase;
        }
    }
    ADD(phrase, "%s", text_in(candidate, "variant"));
    return phrase;
}

struct phrase wording_objection(const json_t *objection)
{
    struct phrase phrase = {""};
    double count = number_in(objection, "count");
    const char *reason = text_in(objection, "reason");
    if (!isnan(count))
        ADD(phrase, "%.0f variant%s: %s", count, count == 1 ? "" : "s", reason);
    else if (reason[0])
        ADD(phrase, "none offered; its default variant: %s", reason);
    else
        ADD(phrase, "none offered for this shape");
    return phrase;
}

struct phrase wording_card(const json_t *explanation)
{
    struct phrase card = {""};
    if (!text_in(explanation, "gpu")[0])
        ADD(card, "a typical %s card", text_in(explanation, "arch"));
    ADD(card, "%s", text_in(explanation, "gpu"));
    if (text_in(explanation, "runs_as")[0])
        ADD(card, " as %s", text_in(explanation, "runs_as"));
    return card;
}

static struct phrase describe_time(const json_t *explanation)
{
    struct phrase phrase = {""};
    const char *check = text_in(explanation, "check");
    if (strcmp(check, "not_run") == 0) {
        ADD(phrase, "Not measured.");
        return phrase;
    }
    struct speed_text speed =
        checkup_speed(number_in(explanation, "us"), number_in(explanation, "tflops"),
                      number_in(explanation, "gb_per_second"));
    ADD(phrase, "%s. %s, with an error of %.2e.", speed.text,
        strcmp(check, "ok") == 0 ? "It passed its check" : "It FAILED its check",
        number_in(explanation, "error"));
    return phrase;
}

static struct phrase describe_resources(const json_t *resources)
{
    struct phrase phrase = {""};
    double blocks = number_in(resources, "blocks_per_sm");
    ADD(phrase, "%.0f registers", number_in(resources, "registers"));
    if (isnan(blocks))
        ADD(phrase, ". Its family does not state its block, so occupancy is unknown.");
    else
        ADD(phrase,
            ", %.0f threads, %.0f bytes of shared memory. An SM holds %.0f block%s, limited by %s: "
            "%.0f%% of its warps.",
            number_in(resources, "threads"), number_in(resources, "shared_bytes"), blocks,
            blocks == 1 ? "" : "s", text_in(resources, "limited_by"),
            100 * number_in(resources, "occupancy"));
    return phrase;
}

static struct phrase describe_mix(const json_t *explanation)
{
    const char *language = NULL;
    const json_t *mix = anatomy_best_mix(explanation, &language);
    struct phrase phrase = {""};
    ADD(phrase, "%d %s instructions", mix_count(mix, ""), language);
    const char *joint = ":";
    double count = 0;
    for (size_t i = 0; i < json_array_size(mix); i++) {
        const char *kind = text_in(json_array_get(mix, i), "kind");
        count += number_in(json_array_get(mix, i), "count");
        if (strcmp(kind, text_in(json_array_get(mix, i + 1), "kind")) != 0) {
            ADD(phrase, "%s %.0f %s", joint, count, kind);
            joint = ",";
            count = 0;
        }
    }
    ADD(phrase, ".");
    return phrase;
}

static struct phrase quote(const json_t *object, const char *key)
{
    struct phrase phrase = {""};
    ADD(phrase, "%s", text_in(object, key));
    return phrase;
}

void wording_facts(const json_t *explanation, struct fact facts[FACTS])
{
    const struct fact all[FACTS] = {
        {"variant", quote(explanation, "variant")},
        {"why", quote(explanation, "why")},
        {"time", describe_time(explanation)},
        {"resources", describe_resources(json_object_get(explanation, "resources"))},
        {"code", describe_mix(explanation)},
        {"path", quote(json_object_get(explanation, "path"), "verdict")},
        {"roofline", quote(json_object_get(explanation, "roofline"), "summary")},
    };
    memcpy(facts, all, sizeof all);
}
