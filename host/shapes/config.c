/* A Hugging Face config.json: the layers that one GPU runs, for the options' tokens. */
#include <inttypes.h>
#include <string.h>

#include "host/gemm/gemm.h"
#include "host/shapes/model_attention.h"
#include "jit/numbers.h"

struct layers {
    struct reader *reader;
    struct model model;
    int64_t ranks;
    int64_t heads, kv_heads; /* of one rank */
    const char *dtype;
    const char *tokens;
    bool weights_across;
};

static bool recognises(const struct lines *start)
{
    static const char spaces[] = " \t\n";
    const char *text = start->next + strspn(start->next, spaces);
    return *text == '{' && strchr("\"}", text[1 + strspn(text + 1, spaces)]);
}

static status set(struct pattern *pattern, const char *name, const char *text)
{
    return pattern_set(pattern, pattern_field(&gemm_operation, name), text);
}

static status set_size(struct pattern *pattern, const char *name, int64_t size)
{
    char text[sizeof "-9223372036854775808"];
    snprintf(text, sizeof text, "%" PRId64, size);
    return set(pattern, name, text);
}

static status add_linear(const struct layers *layers, int64_t outputs, int64_t inputs, bool bias)
{
    struct pattern pattern;
    pattern_init(&pattern, &gemm_operation);
    TRY(set(&pattern, "m", layers->tokens));
    TRY(set_size(&pattern, "n", outputs));
    TRY(set_size(&pattern, "k", inputs));
    TRY(set(&pattern, "dtype", layers->dtype));
    TRY(set(&pattern, "bias", bias ? "column" : "none"));
    if (layers->weights_across)
        TRY(set(&pattern, "trans", "nn"));
    return reader_add_pattern(layers->reader, &pattern);
}

/* A layer whose inputs are divided among the ranks. Only one of them may add the bias. */
static status add_summed(const struct layers *layers, int64_t inputs, bool bias)
{
    if (bias)
        TRY(add_linear(layers, layers->model.hidden, inputs, true));
    return bias && layers->ranks == 1 ? STATUS_OK
                                      : add_linear(layers, layers->model.hidden, inputs, false);
}

static status divide(const struct layers *layers, const char *what, int64_t whole, int64_t *share)
{
    *share = whole / layers->ranks;
    if (whole % layers->ranks == 0)
        return STATUS_OK;
    return FAIL(STATUS_INVALID, "--tp is %" PRId64 ", which does not divide the %" PRId64 " %s",
                layers->ranks, whole, what);
}

static status divide_heads(struct layers *layers)
{
    const struct model *model = &layers->model;
    TRY(divide(layers, "attention heads", model->heads, &layers->heads));
    layers->kv_heads = 1; /* ranks share a head where there are too few */
    return layers->ranks % model->kv_heads == 0
               ? STATUS_OK
               : divide(layers, "key/value heads", model->kv_heads, &layers->kv_heads);
}

static status add_projections(const struct layers *layers)
{
    const struct model *model = &layers->model;
    const struct shapes_options *options = layers->reader->options;
    int64_t queries = layers->heads * model->head_size;
    int64_t keys = layers->kv_heads * model->head_size;
    if (!options->only_separate)
        TRY(add_linear(layers, queries + 2 * keys, model->hidden, model->qkv_bias));
    if (!options->only_fused) {
        TRY(add_linear(layers, queries, model->hidden, model->qkv_bias));
        TRY(add_linear(layers, keys, model->hidden, model->qkv_bias));
    }
    return add_summed(layers, queries, model->output_bias);
}

static status add_mlp(const struct layers *layers, int64_t whole_width)
{
    const struct model *model = &layers->model;
    const struct shapes_options *options = layers->reader->options;
    int64_t width = 0;
    TRY(divide(layers, "features of the MLP", whole_width, &width));
    if (model->gated && !options->only_separate)
        TRY(add_linear(layers, 2 * width, model->hidden, model->mlp_bias));
    if (!model->gated || !options->only_fused)
        TRY(add_linear(layers, width, model->hidden, model->mlp_bias));
    return add_summed(layers, width, model->mlp_bias);
}

/* The router may give an expert any number of the tokens. */
static status add_experts(struct layers layers, int64_t most_tokens)
{
    char range[sizeof "1..9223372036854775807"];
    TRY(add_linear(&layers, layers.model.experts, layers.model.hidden, false));
    snprintf(range, sizeof range, "1..%" PRId64, most_tokens);
    layers.tokens = range;
    return add_mlp(&layers, layers.model.expert_mlp);
}

static status read_tokens(const char *tokens, int64_t *most)
{
    if (!tokens)
        return FAIL(STATUS_INVALID,
                    "a model's configuration does not say how many tokens it runs: give jitgemm "
                    "warmup or shapes the counts, as in --tokens 1..4096");
    struct pattern pattern;
    int m = pattern_field(&gemm_operation, "m");
    pattern_init(&pattern, &gemm_operation);
    if (pattern_set(&pattern, m, tokens) != STATUS_OK)
        return FAIL(STATUS_INVALID, "--tokens: %s", failure_text());
    for (int i = 0; i < pattern.counts[m]; i++)
        *most = max64(*most, pattern.values[m][i]);
    return STATUS_OK;
}

/* The file's type is only how the weights are stored, so the option overrides it. */
static status choose_dtype(struct layers *layers)
{
    const struct model *model = &layers->model;
    layers->dtype = layers->reader->options->dtype;
    if (layers->dtype)
        return STATUS_OK;
    if (model->quantized)
        return FAIL(STATUS_UNSUPPORTED, "quantization_config is set, and quantized weights are not "
                                        "offered: if they are expanded first, give --dtype");
    if (model->stated_dtype && !model->dtype)
        return FAIL(STATUS_UNSUPPORTED, "the type '%.40s' is not offered: give --dtype",
                    model->stated_dtype);
    layers->dtype = model->dtype ? model->dtype : "bf16";
    return STATUS_OK;
}

static void write_note(const struct layers *layers)
{
    struct reader *reader = layers->reader;
    if (layers->model.multimodal)
        reader_note(reader, "only the language model's layers are derived");
    if (!layers->model.dtype && !reader->options->dtype)
        reader_note(reader, "no type is stated, so it is taken as bf16: --dtype gives another");
    if (!reader->options->with_attention)
        reader_note(reader, "attention is left out: --context with a length adds it");
}

static status add_model(struct reader *reader, const json_t *config)
{
    struct layers layers = {.reader = reader,
                            .ranks = max64(reader->options->tensor_parallel, 1),
                            .tokens = reader->options->tokens};
    const struct model *model = &layers.model;
    int64_t most_tokens = 0;
    TRY(model_read(config, &layers.model));
    TRY(read_tokens(layers.tokens, &most_tokens));
    TRY(choose_dtype(&layers));
    TRY(divide_heads(&layers));
    write_note(&layers);

    layers.weights_across = model->weights_across;
    TRY(add_projections(&layers));
    if (model->mlp)
        TRY(add_mlp(&layers, model->mlp));
    if (model->experts)
        TRY(add_experts(layers, most_tokens));
    layers.weights_across = false;
    if (model->vocabulary)
        TRY(add_linear(&layers, ceil_div(model->vocabulary, layers.ranks), model->hidden,
                       model->head_bias));
    return reader->options->with_attention
               ? model_add_attention(reader, model, layers.heads, layers.kv_heads, layers.dtype)
               : STATUS_OK;
}

static status read_config(struct reader *reader)
{
    if (!reader->lines.exhausted)
        return FAIL(STATUS_INVALID, "a configuration may have at most %d MiB", LINES_WINDOW >> 20);
    json_error_t error;
    json_t *config = json_loads(reader->lines.next, 0, &error);
    if (!config) {
        reader->line = max64(error.line, 0);
        return FAIL(STATUS_INVALID, "this is not JSON: %s", error.text);
    }
    status outcome = add_model(reader, config);
    json_decref(config);
    return outcome;
}

const struct format shapes_config = {recognises, read_config};
