#include "host/shapes/model.h"

#include <math.h>

#include "jit/numbers.h"
#include "jit/text.h"

/* What a model_type implies, and its configuration does not say. */
enum trait {
    UNGATED = 1 << 0,
    QKV_BIAS = 1 << 1,
    BIASES = 1 << 2, /* in every layer, unless a key says otherwise */
    HEAD_BIAS = 1 << 3,
    WEIGHTS_ACROSS = 1 << 4,
    OWN_HEAD_SIZE = 1 << 5, /* its default is not the hidden size over the heads */
    EXPERTS = 1 << 6,
    ENCODER = 1 << 7,
    /* Other types heed sliding_window only under use_sliding_window. */
    ALL_SLIDE = 1 << 8,
    SOME_SLIDE = 1 << 9,
    USUAL_WINDOW = 1 << 10, /* if the key is absent, and not null */
    SOFTCAP = 1 << 11,      /* likewise */
};

static const struct {
    const char *name;
    int traits;
} architectures[] = {
    {"bert", UNGATED | BIASES | ENCODER},
    {"cohere"},
    {"gemma", OWN_HEAD_SIZE},
    {"gemma2", OWN_HEAD_SIZE | SOME_SLIDE | USUAL_WINDOW | SOFTCAP},
    {"gemma3_text", OWN_HEAD_SIZE | SOME_SLIDE | USUAL_WINDOW},
    {"gpt2", UNGATED | BIASES | WEIGHTS_ACROSS},
    {"gpt_neox", UNGATED | BIASES},
    {"granite"},
    {"llama"},
    {"mistral", ALL_SLIDE | USUAL_WINDOW},
    {"mixtral", EXPERTS | ALL_SLIDE},
    {"olmo"},
    {"olmo2"},
    {"phi", UNGATED | BIASES | HEAD_BIAS},
    {"phi3", ALL_SLIDE},
    {"qwen2", QKV_BIAS},
    {"qwen2_5_vl", QKV_BIAS},
    {"qwen2_5_vl_text", QKV_BIAS},
    {"qwen2_vl", QKV_BIAS},
    {"qwen2_vl_text", QKV_BIAS},
    {"qwen3", OWN_HEAD_SIZE},
    {"qwen3_moe", EXPERTS},
    {"qwen3_vl_text", OWN_HEAD_SIZE},
    {"roberta", UNGATED | BIASES | ENCODER},
    {"smollm3"},
    {"starcoder2", UNGATED | BIASES | ALL_SLIDE},
    {"xlm-roberta", UNGATED | BIASES | ENCODER},
};

static const char advice[] = "Log a run of the model instead, with CUBLASLT_LOG_LEVEL=2";

/* NULL for a null too. */
static const json_t *member(const json_t *config, const char *key)
{
    const json_t *value = json_object_get(config, key);
    return json_is_null(value) ? NULL : value;
}

static const json_t *either(const json_t *config, const char *key, const char *other_key)
{
    return member(config, key) || !other_key ? member(config, key) : member(config, other_key);
}

/* The other key is another spelling, or NULL. A fallback of 0 makes the key required. */
static status read_size(const json_t *config, const char *key, const char *other_key,
                        int64_t fallback, int64_t *size)
{
    enum { LARGEST = (1 << 24) - 1 };
    const json_t *value = either(config, key, other_key);
    if (!value && !fallback)
        return FAIL(STATUS_INVALID, "%s is missing", key);
    double number = value ? json_number_value(value) : (double)fallback;
    if (number < 1 || number > LARGEST || number != floor(number))
        return FAIL(STATUS_INVALID, "%s must be a whole number from 1 to %d", key, LARGEST);
    *size = (int64_t)number;
    return STATUS_OK;
}

static bool read_flag(const json_t *config, const char *key, bool fallback)
{
    const json_t *value = either(config, key, "use_bias");
    return value ? json_is_true(value) : fallback;
}

static status check_attention(const json_t *config)
{
    static const char *const keys[] = {"kv_lora_rank", "attn_output_gate"};
    for (int i = 0; i < COUNT_OF(keys); i++)
        if (member(config, keys[i]) && !json_is_false(member(config, keys[i])))
            return FAIL(STATUS_UNSUPPORTED, "the shapes of attention with %s cannot be derived. %s",
                        keys[i], advice);
    const json_t *types = member(config, "layer_types");
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *type = json_string_value(json_array_get(types, i));
        if (type && strcmp(type, "full_attention") != 0 && strcmp(type, "sliding_attention") != 0)
            return FAIL(
                STATUS_UNSUPPORTED,
                "layer_types has '%.40s', a hybrid layer whose shapes cannot be derived. %s", type,
                advice);
    }
    return STATUS_OK;
}

static status read_traits(const json_t *config, int *traits)
{
    const char *name = json_string_value(member(config, "model_type"));
    if (!name)
        return FAIL(STATUS_INVALID, "this JSON has no model_type, so is not a model's config.json");
    char known[FAILURE_TEXT_SIZE / 2] = "";
    for (int i = 0; i < COUNT_OF(architectures); i++) {
        *traits = architectures[i].traits;
        if (strcmp(name, architectures[i].name) == 0)
            return STATUS_OK;
        text_append(known, sizeof known, "%s%s", i ? ", " : "", architectures[i].name);
    }
    return FAIL(STATUS_UNSUPPORTED,
                "the shapes of model_type '%.40s' cannot be derived, only those of %s. %s", name,
                known, advice);
}

static status read_attention(const json_t *config, int traits, struct model *model)
{
    TRY(read_size(config, "hidden_size", "n_embd", 0, &model->hidden));
    TRY(read_size(config, "num_attention_heads", "n_head", 0, &model->heads));
    TRY(read_size(config, "num_key_value_heads", NULL, model->heads, &model->kv_heads));
    bool implied = !(traits & OWN_HEAD_SIZE) && model->hidden % model->heads == 0;
    TRY(read_size(config, "head_dim", NULL, implied ? model->hidden / model->heads : 0,
                  &model->head_size));
    model->output_bias = read_flag(config, "attention_bias", traits & BIASES);
    model->qkv_bias = model->output_bias || traits & QKV_BIAS;
    return STATUS_OK;
}

static bool has_layer(const json_t *types, const char *name)
{
    for (size_t i = 0; i < json_array_size(types); i++) {
        const char *type = json_string_value(json_array_get(types, i));
        if (type && strcmp(type, name) == 0)
            return true;
    }
    return false;
}

/* 0 unless the key has a size. The linear layers do not need it, so nothing is refused. */
static int64_t optional_size(const json_t *config, const char *key, const char *other_key)
{
    int64_t size = 0;
    return read_size(config, key, other_key, 0, &size) == STATUS_OK ? size : 0;
}

static void read_window(const json_t *config, int traits, struct model *model)
{
    enum { USUAL = 4096 };
    const json_t *types = member(config, "layer_types");
    bool slides =
        traits & (ALL_SLIDE | SOME_SLIDE) || json_is_true(member(config, "use_sliding_window"));
    model->full_layers = !(traits & ALL_SLIDE);
    if (json_array_size(types) > 0) {
        slides = has_layer(types, "sliding_attention");
        model->full_layers = has_layer(types, "full_attention");
    }
    if (slides)
        model->window = traits & USUAL_WINDOW && !json_object_get(config, "sliding_window")
                            ? USUAL
                            : optional_size(config, "sliding_window", NULL);
    /* An encoder's is the width of both sides together. */
    if (model->encoder && model->window)
        model->window = model->window / 2 + 1;
    model->full_layers |= !model->window;
}

static void read_scores(const json_t *config, int traits, struct model *model)
{
    const json_t *softcap = json_object_get(config, "attn_logit_softcapping");
    model->softcap = softcap ? json_number_value(softcap) > 0 : traits & SOFTCAP;
    model->positions = optional_size(config, "max_position_embeddings", "n_positions");
    model->encoder = (traits & ENCODER && !json_is_true(member(config, "is_decoder"))) ||
                     json_is_true(member(config, "use_bidirectional_attention")) ||
                     json_is_false(member(config, "is_causal"));
    read_window(config, traits, model);
}

static status read_mlp(const json_t *config, int traits, struct model *model)
{
    model->gated = !(traits & UNGATED);
    model->mlp_bias = read_flag(config, "mlp_bias", traits & BIASES);
    if (traits & EXPERTS) {
        TRY(read_size(config, "num_experts", "num_local_experts", 0, &model->experts));
        TRY(read_size(config, "moe_intermediate_size", "intermediate_size", 0, &model->expert_mlp));
        model->experts_per_token = optional_size(config, "num_experts_per_tok", NULL);
        if (json_array_size(member(config, "mlp_only_layers")) == 0 &&
            json_integer_value(member(config, "decoder_sparse_step")) <= 1)
            return STATUS_OK;
    }
    return read_size(config, "intermediate_size", "n_inner",
                     traits & WEIGHTS_ACROSS ? 4 * model->hidden : 0, &model->mlp);
}

static void read_dtype(const json_t *config, struct model *model)
{
    static const char *const names[][2] = {
        {"bfloat16", "bf16"}, {"float16", "f16"}, {"float32", "f32"}, {"float64", "f64"}};
    if (!model->quantization)
        model->quantization = member(config, "quantization_config");
    if (model->stated_dtype)
        return;
    model->stated_dtype = json_string_value(either(config, "dtype", "torch_dtype"));
    for (int i = 0; model->stated_dtype && i < COUNT_OF(names); i++)
        if (strcmp(model->stated_dtype, names[i][0]) == 0)
            model->dtype = names[i][1];
}

status model_read(const json_t *config, struct model *model)
{
    const json_t *text = member(config, "text_config") ? member(config, "text_config") : config;
    int traits = 0;
    *model = (struct model){.multimodal = text != config || member(config, "vision_config")};
    TRY(check_attention(text));
    TRY(read_traits(text, &traits));
    TRY(read_attention(text, traits, model));
    read_scores(text, traits, model);
    TRY(read_mlp(text, traits, model));
    model->head_bias = traits & HEAD_BIAS;
    model->weights_across = traits & WEIGHTS_ACROSS;
    read_dtype(config, model);
    read_dtype(text, model);
    if (traits & ENCODER && model->encoder)
        return STATUS_OK;
    /* Some multimodal files leave it outside. */
    return read_size(member(text, "vocab_size") ? text : config, "vocab_size", NULL, 0,
                     &model->vocabulary);
}
