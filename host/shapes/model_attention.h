/* The calls of attention that a program makes to serve a model. */
#ifndef HOST_SHAPES_MODEL_ATTENTION_H
#define HOST_SHAPES_MODEL_ATTENTION_H

#include "host/shapes/model.h"
#include "host/shapes/reader.h"

/* The heads are one GPU's. `dtypes` is a list of GEMM's types, and those that attention lacks are
 * passed over. If that or the model leaves nothing, the tally's note says why. */
status model_add_attention(struct reader *reader, const struct model *model, int64_t heads,
                           int64_t kv_heads, const char *dtypes);

#endif
