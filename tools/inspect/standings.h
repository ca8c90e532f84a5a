/* The subject among its rivals. */
#ifndef TOOLS_INSPECT_STANDINGS_H
#define TOOLS_INSPECT_STANDINGS_H

#include "tools/inspect/subject.h"

/* why, candidates and families. The candidates are those of the problem's own race or, if there has
 * been none, those that the mode would race; the subject is always among them. The modes that race
 * compile what the cache lacks. */
status standings_of(const struct subject *subject, json_t **standings);

/* "tile_n=128,stages=5": the parameters in which a candidate differs from another of its family. */
struct variant_text standings_changes(const json_t *candidate, const json_t *other);

/* Each knob's value by its name, without those that have only one. */
json_t *standings_parameters(const struct variant *variant);

#endif
