/* The words and cells that explain's table and page have in common. */
#ifndef TOOLS_INSPECT_WORDING_H
#define TOOLS_INSPECT_WORDING_H

#include "autotune/variant.h"
#include "tools/inspect/members.h"

struct phrase {
    char text[FAILURE_TEXT_SIZE];
};

/* One of a candidate's figures. The table ends with a NULL title. */
struct column {
    const char *title;
    const char *key; /* of the candidate, or of its resources */
    int decimals;
    double scale; /* 0 for 1 */
    const char *unit;
};
extern const struct column candidate_columns[];

/* "-" for a figure that is not known. */
struct phrase wording_cell(const json_t *candidate, const struct column *column);

/* Whether any candidate has the figure. */
bool wording_has_column(const json_t *candidates, const struct column *column);

/* The whole variant for the first of each family, and for the others how they differ from it. */
struct phrase wording_variant(const json_t *candidates, size_t index);

/* "12 variants: the stages do not fit". */
struct phrase wording_objection(const json_t *objection);

/* "NVIDIA H100", or "a typical sm_90a card". */
struct phrase wording_card(const json_t *explanation);

/* What there is to say of the chosen kernel. */
struct fact {
    const char *label;
    struct phrase phrase;
};
enum { FACTS = 7 };
void wording_facts(const json_t *explanation, struct fact facts[FACTS]);

#endif
