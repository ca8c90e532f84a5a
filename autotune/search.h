/* Chooses what to try where there is no cost model, and too many variants to try them all. It fits
 * a Gaussian process to the times so far, and takes what may be fastest. */
#ifndef AUTOTUNE_SEARCH_H
#define AUTOTUNE_SEARCH_H

#include "autotune/variant.h"

/* In variants tried. */
enum { USUAL_BUDGET = 256, LARGEST_BUDGET = 4096 };

struct search {
    struct candidates untried; /* of one family, whose knobs list their values */
    int budget;
    unsigned short seed[3]; /* the same seed and times give the same choices */
};

/* Takes over what candidates_rank gave, but for the last family's, and leaves that list empty. The
 * caller frees search.untried. */
struct search search_begin(struct candidates *ranked, int budget);

/* Appends the next batch to `tried`, or nothing if the search is over. Those in `tried` have their
 * screen_ns, or none if they were rejected. */
status search_extend(struct search *search, struct candidates *tried);

#endif
