/* What a run of the command printed. */
#ifndef TESTS_SUPPORT_PRINTED_H
#define TESTS_SUPPORT_PRINTED_H

#include <jansson.h>

#include "tests/support/process.h"
#include "tests/support/scratch.h"

/* The one JSON value that the command printed. It lasts until the next call. */
static inline json_t *printed(struct outcome outcome)
{
    static json_t *document;
    json_decref(document);
    document = json_loads(outcome.out, JSON_REJECT_DUPLICATES, NULL);
    assert_that(document, "not JSON: %.500s\n%s", outcome.out, outcome.err);
    return document;
}

static inline json_t *succeeded(struct outcome outcome)
{
    assert_succeeded(outcome);
    return printed(outcome);
}

static inline json_t *member(const json_t *object, const char *key)
{
    json_t *value = json_object_get(object, key);
    assert_that(value, "the JSON has no %s", key);
    return value;
}

static inline const char *text(const json_t *object, const char *key)
{
    const char *value = json_string_value(member(object, key));
    assert_present(value);
    return value;
}

static inline json_int_t count(const json_t *object, const char *key)
{
    return json_integer_value(member(object, key));
}

static inline void assert_fails(struct outcome outcome, const char *words)
{
    assert_int_not_equal(outcome.exit_code, 0);
    assert_contains(outcome.err, words);
    assert_string_equal(outcome.out, "");
}

#endif
