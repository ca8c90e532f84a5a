/* Reads the documents that the inspecting verbs build. A member that is absent or null gives an
 * empty text, or NaN. */
#ifndef TOOLS_INSPECT_MEMBERS_H
#define TOOLS_INSPECT_MEMBERS_H

#include <jansson.h>
#include <math.h>
#include <stdbool.h>

static inline const char *text_in(const json_t *object, const char *key)
{
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static inline double number_in(const json_t *object, const char *key)
{
    const json_t *number = json_object_get(object, key);
    return json_is_number(number) ? json_number_value(number) : NAN;
}

static inline bool flag_in(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}

#endif
