#include "host/shapes/model_attention.h"

#include "host/attention/problem.h"
#include "host/gemm/gemm.h"
#include "jit/numbers.h"

/* Larger steps are prefills. */
enum { MOST_SEQUENCES = 256 };
/* The least that is assumed: the longest that a model allows may not even fit in memory. */
enum { USUAL_CONTEXT = 4096 };
/* No GPU has more for one layer's keys and values. */
static const double most_cache_bytes = 4.0 * (1 << 30);

struct serving {
    struct reader *reader;
    const struct model *model;
    /* The counts of tokens as m and as the batch, whose small buckets are finer, and the types. */
    struct pattern asked;
    int64_t context;
};

struct values {
    const int64_t *items;
    int count;
};

static struct values values_of(const struct serving *serving, const char *name)
{
    int field = pattern_field(&gemm_operation, name);
    return (struct values){serving->asked.values[field], serving->asked.counts[field]};
}

static status add(const struct serving *serving, struct attention attention)
{
    struct problem problem = attention_problem(&attention);
    if (attention_operation.settle(&problem) == STATUS_OK)
        return reader_add(serving->reader, &problem);
    char note[SHAPES_NOTE_SIZE];
    snprintf(note, sizeof note, "attention is left out: %s", failure_text());
    reader_note(serving->reader, note);
    return STATUS_OK;
}

static status add_prefills(const struct serving *serving, struct attention layer)
{
    struct values tokens = values_of(serving, "m");
    layer.batch = 1;
    for (int i = 0; i < tokens.count; i++) {
        layer.q_len = layer.kv_len = min64(tokens.items[i], serving->context);
        TRY(add(serving, layer));
    }
    return STATUS_OK;
}

static status add_decodes(const struct serving *serving, struct attention layer)
{
    struct values batches = values_of(serving, "batch");
    double sequence_bytes = 2.0 * ATTENTION_ELEMENT_BYTES * (double)serving->context *
                            (double)(layer.kv_heads * layer.dim);
    layer.batch = layer.q_len = 1;
    layer.kv_len = serving->context;
    layer.kv_lengths = LENGTHS_DEVICE;
    TRY(add(serving, layer));
    for (int i = 0; i < batches.count; i++) {
        layer.batch = batches.items[i];
        if (layer.batch <= MOST_SEQUENCES &&
            (double)layer.batch * sequence_bytes <= most_cache_bytes)
            TRY(add(serving, layer));
    }
    return STATUS_OK;
}

static status add_layer(const struct serving *serving, struct attention layer, int64_t window)
{
    bool encoder = serving->model->encoder;
    layer.causal = !encoder || window;
    layer.window = window;
    layer.ahead = encoder && window ? window - 1 : 0;
    TRY(add_prefills(serving, layer));
    return encoder ? STATUS_OK : add_decodes(serving, layer);
}

static int64_t context_of(const struct serving *serving)
{
    if (serving->reader->options->context)
        return serving->reader->options->context;
    struct values tokens = values_of(serving, "m");
    int64_t context = USUAL_CONTEXT;
    for (int i = 0; i < tokens.count; i++)
        context = max64(context, tokens.items[i]);
    return serving->model->positions ? min64(context, serving->model->positions) : context;
}

static status ask(struct serving *serving, const char *name, const char *text)
{
    return pattern_set(&serving->asked, pattern_field(&gemm_operation, name), text);
}

status model_add_attention(struct reader *reader, const struct model *model, int64_t heads,
                           int64_t kv_heads, const char *dtypes)
{
    struct serving serving = {.reader = reader, .model = model};
    pattern_init(&serving.asked, &gemm_operation);
    TRY(ask(&serving, "m", reader->options->tokens));
    TRY(ask(&serving, "batch", reader->options->tokens));
    TRY(ask(&serving, "dtype", dtypes));
    serving.context = context_of(&serving);

    struct attention layer = {
        .heads = heads, .kv_heads = kv_heads, .dim = model->head_size, .softcap = model->softcap};
    struct values types = values_of(&serving, "dtype");
    for (int i = 0; i < types.count; i++) {
        /* A 4-bit type stands for such weights beside bf16. */
        int64_t dtype = gemm_is_4_bit(types.items[i]) ? GEMM_BF16 : types.items[i];
        if (dtype != GEMM_F16 && dtype != GEMM_BF16) {
            reader_note(reader, "attention is derived only for f16 and bf16");
            continue;
        }
        layer.dtype = dtype == GEMM_F16 ? ATTENTION_F16 : ATTENTION_BF16;
        if (model->full_layers)
            TRY(add_layer(&serving, layer, 0));
        if (model->window)
            TRY(add_layer(&serving, layer, model->window));
    }
    return STATUS_OK;
}
