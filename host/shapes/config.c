/* A Hugging Face config.json: the layers that one GPU runs, for the options' tokens. */
#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "host/gemm/gemm.h"
#include "host/shapes/model_attention.h"
#include "host/shapes/scheme.h"
#include "jit/numbers.h"

struct layers {
    struct reader *reader;
    struct model model;
    int64_t ranks;
    int64_t heads, kv_heads; /* of one rank */
    const char *dtype;
    struct scheme scheme; /* zeroed for layers that are not quantised */
    const char *tokens;
    bool weights_across;
    bool grouped; /* all the experts' layers in one call */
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

static status set_types(struct pattern *pattern, const struct layers *layers)
{
    const struct scheme *scheme = &layers->scheme;
    TRY(set(pattern, "dtype", scheme->activations ? scheme->activations : layers->dtype));
    if (!scheme->weights)
        return STATUS_OK;
    TRY(set(pattern, "dtype_b", scheme->weights));
    TRY(set(pattern, "out", layers->dtype));
    TRY(set(pattern, "scale_a", scheme->scale_a));
    TRY(set(pattern, "scale_b", scheme->scale_b));
    return set_size(pattern, "pack_group", scheme->pack_group);
}

static status add_linear(const struct layers *layers, int64_t outputs, int64_t inputs, bool bias)
{
    struct pattern pattern;
    pattern_init(&pattern, &gemm_operation);
    TRY(set(&pattern, "m", layers->tokens));
    TRY(set_size(&pattern, "n", outputs));
    TRY(set_size(&pattern, "k", inputs));
    TRY(set_types(&pattern, layers));
    TRY(set(&pattern, "bias", bias ? "column" : "none"));
    if (layers->grouped) {
        TRY(set(&pattern, "grouped", "1"));
        TRY(set_size(&pattern, "batch", layers->model.experts));
    }
    /* Quantised weights have k along their rows, however the model had them. */
    if (layers->weights_across && !layers->scheme.weights)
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

/* A list of sizes and ranges, each multiplied by a factor below 2^24. The caller frees it. */
static char *multiply_sizes(const char *sizes, int64_t factor)
{
    char *products = malloc(strlen(sizes) * sizeof "16777216" + 1);
    char *end = products;
    while (products && *sizes) {
        char *rest = NULL;
        if (isdigit((unsigned char)*sizes))
            end += sprintf(end, "%lld", strtoll(sizes, &rest, 10) * factor);
        else
            *end++ = *sizes;
        sizes = rest ? rest : sizes + 1;
    }
    if (products)
        *end = '\0';
    return products;
}

/* Each token has a row in each expert that it is routed to. */
static status add_grouped_experts(struct layers layers, int64_t most_tokens)
{
    const char *trans = layers.reader->options->trans;
    int64_t per_token = layers.model.experts_per_token;
    bool may_transpose_a = trans && strcasecmp(trans, "nt") != 0 && strcasecmp(trans, "nn") != 0;
    if (!per_token || most_tokens > INT32_MAX / per_token || may_transpose_a)
        return STATUS_OK;
    char *rows = multiply_sizes(layers.tokens, per_token);
    if (!rows)
        return FAIL_MEMORY();
    layers.tokens = rows;
    layers.grouped = true;
    status outcome = add_mlp(&layers, layers.model.expert_mlp);
    free(rows);
    return outcome;
}

/* A program calls the experts one by one, with any number of the tokens, or all as one. */
static status add_experts(const struct layers *layers, int64_t most_tokens)
{
    struct layers router = *layers;
    router.scheme = (struct scheme){0};
    TRY(add_linear(&router, layers->model.experts, layers->model.hidden, false));

    char range[sizeof "1..9223372036854775807"];
    snprintf(range, sizeof range, "1..%" PRId64, most_tokens);
    struct layers expert = *layers;
    expert.tokens = range;
    TRY(add_mlp(&expert, layers->model.expert_mlp));
    return add_grouped_experts(*layers, most_tokens);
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
    if (model->quantization)
        TRY(scheme_read(model->quantization, &layers->scheme));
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
    if (layers->scheme.weights)
        reader_note(reader,
                    "all layers but routers and the vocabulary head are taken as quantised");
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
        TRY(add_experts(&layers, most_tokens));
    layers.weights_across = false;
    layers.scheme = (struct scheme){0};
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
