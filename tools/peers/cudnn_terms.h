/* Attention in cuDNN's terms. */
#ifndef TOOLS_PEERS_CUDNN_TERMS_H
#define TOOLS_PEERS_CUDNN_TERMS_H

#include "host/attention/attention.h"
#include "tools/peers/cudnn_graph.h"

/* STATUS_UNSUPPORTED if the problem has a feature that cuDNN lacks. A paged cache is taken to hold
 * just the pages of full sequences, as a trial's does. */
status sdpa_form_of(const struct problem *problem, const struct attention_call *call,
                    struct sdpa_form *form);

/* cuDNN wants the counts of both queries and keys or of neither, and a packed tensor's offsets in
 * elements. So a call that has any lengths needs a table of them. For other calls this is 0. */
size_t sdpa_table_bytes(const struct sdpa_form *form);

/* Here the call's lengths, like the table, are in host memory. */
void sdpa_table_fill(const struct sdpa_form *form, const struct attention_call *call, char *table);

void sdpa_addresses(const struct sdpa_form *form, const struct attention_call *call, char *table,
                    void *addresses[SDPA_SLOTS]);

#endif
