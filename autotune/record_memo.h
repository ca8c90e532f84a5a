/* The last few records that were parsed, by the digest of their bytes, so that none can go stale.
 * Each new size in a bucket consults the same record, and parsing is most of what that costs. */
#ifndef AUTOTUNE_RECORD_MEMO_H
#define AUTOTUNE_RECORD_MEMO_H

#include <jansson.h>

#include "jit/digest.h"

/* A copy for the caller to decref; NULL if there is none. */
json_t *record_memo_find(const struct digest *bytes);

/* Keeps a copy, in place of the oldest. */
void record_memo_keep(const struct digest *bytes, const json_t *document);

void record_memo_release(void);

#endif
