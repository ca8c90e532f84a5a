/* The tensor maps of Q, K and V, as kernels_src/attention/hopper.h describes them. */
#ifndef HOST_ATTENTION_HOPPER_MAPS_H
#define HOST_ATTENTION_HOPPER_MAPS_H

#include "host/attention/attention.h"
#include "kernels_src/attention/hopper.h"

/* From arguments->call. A box has so many rows of Q, and of K or V. */
status hopper_maps_make(const struct attention *attention, int query_rows, int key_rows,
                        struct hopper_attention *arguments);

#endif
