#include "autotune/variant.h"

#include <stdlib.h>

#include "jit/text.h"

int knob_place(const struct knob *knob, int value)
{
    for (int i = 0; i < knob->value_count; i++)
        if (knob->values[i] == value)
            return i;
    return -1;
}

struct variant variant_default(const struct family *family)
{
    struct variant variant = {.family = family};
    for (int i = 0; i < family->knob_count; i++)
        variant.knobs[i] = family->knobs[i].fallback;
    return variant;
}

bool variant_equal(const struct variant *a, const struct variant *b)
{
    return a->family == b->family && memcmp(a->knobs, b->knobs, sizeof a->knobs) == 0;
}

struct variant_text variant_format(const struct variant *variant)
{
    const struct family *family = variant->family;
    struct variant_text out;
    snprintf(out.text, sizeof out.text, "%s", family->name);
    for (int i = 0; i < family->knob_count; i++)
        if (family->knobs[i].lowest < family->knobs[i].highest)
            text_append(out.text, sizeof out.text, "%c%s=%d", strchr(out.text, ':') ? ',' : ':',
                        family->knobs[i].name, variant->knobs[i]);
    return out;
}

static bool is_named(const char *name, const char *text, size_t length)
{
    return strlen(name) == length && strncmp(name, text, length) == 0;
}

/* Reads one "knob=value" that ends at a comma or at the end. */
static status parse_knob(const char *text, struct variant *variant)
{
    const struct family *family = variant->family;
    size_t length = strcspn(text, "=,");
    for (int i = 0; i < family->knob_count; i++) {
        const struct knob *knob = &family->knobs[i];
        if (!is_named(knob->name, text, length))
            continue;
        const char *digits = text + length + (text[length] == '=');
        char *end = NULL;
        long value = strtol(digits, &end, 10);
        if (end == digits || (*end && *end != ',') || value < knob->lowest || value > knob->highest)
            return FAIL(STATUS_INVALID, "%s takes a whole number from %d to %d, not '%.*s'",
                        knob->name, knob->lowest, knob->highest, (int)strcspn(digits, ","), digits);
        variant->knobs[i] = (int)value;
        return STATUS_OK;
    }
    char known[VARIANT_TEXT_SIZE] = "";
    for (int i = 0; i < family->knob_count; i++)
        text_append(known, sizeof known, "%s%s", i ? ", " : "", family->knobs[i].name);
    return FAIL(STATUS_INVALID, "family %s has no parameter '%.*s': it has %s", family->name,
                (int)length, text, known);
}

status variant_parse(const struct operation *operation, const char *text, struct variant *variant)
{
    size_t length = strcspn(text, ":");
    char known[VARIANT_TEXT_SIZE] = "";
    for (int i = 0; i < operation->family_count; i++) {
        const struct family *family = operation->families[i];
        text_append(known, sizeof known, "%s%s", i ? ", " : "", family->name);
        if (!is_named(family->name, text, length))
            continue;
        *variant = variant_default(family);
        for (const char *at = text + length; *at; at += 1 + strcspn(at + 1, ","))
            TRY(parse_knob(at + 1, variant));
        return STATUS_OK;
    }
    return FAIL(STATUS_INVALID, "%s has no family '%.*s': it has %s", operation->name, (int)length,
                text, known);
}

const char *variant_objection(const struct variant *variant, const struct problem *problem,
                              const struct target *target)
{
    const struct family *family = variant->family;
    for (int i = 0; i < family->knob_count; i++)
        if (variant->knobs[i] < family->knobs[i].lowest ||
            variant->knobs[i] > family->knobs[i].highest)
            return "a parameter is out of range";
    return family->objection(problem, target, variant);
}

bool variant_needs_workspace(const struct variant *variant, const struct problem *problem)
{
    return variant->family->needs_workspace && variant->family->needs_workspace(problem, variant);
}

struct recipe variant_recipe(const struct variant *variant, const struct problem *problem,
                             const struct target *target)
{
    struct recipe recipe = recipe_for(variant->family->file, target);
    variant->family->define(problem, target, variant, &recipe);
    return recipe;
}
