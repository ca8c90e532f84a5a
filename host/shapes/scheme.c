#include "host/shapes/scheme.h"

#include <stdbool.h>
#include <strings.h>

#include "kernels_src/gemm/output.h"
#include "kernels_src/gemm/packed.h"

static const struct scheme fp8_blocks = {"e4m3", "e4m3", "1x128", "128x128"};

static bool says(const json_t *object, const char *key, const char *word)
{
    const char *value = json_string_value(json_object_get(object, key));
    return value && strcasecmp(value, word) == 0;
}

static bool is_set(const json_t *object, const char *key)
{
    return json_object_get(object, key) && !json_is_null(json_object_get(object, key));
}

/* 0 unless the key has a whole number. */
static int64_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static bool is_square_block(const json_t *sides)
{
    return json_array_size(sides) == 2 &&
           json_integer_value(json_array_get(sides, 0)) == SCALE_BLOCK &&
           json_integer_value(json_array_get(sides, 1)) == SCALE_BLOCK;
}

/* Each of these gives what it objects to, or NULL. A group of -1 is a whole line. */
static const char *read_int4(int64_t group, struct scheme *scheme)
{
    *scheme = (struct scheme){"int4", NULL, "none", "none", group == -1 ? PACKED_DEPTH : group};
    bool offered =
        group == -1 || group == 32 || group == 64 || (group > 0 && group % PACKED_DEPTH == 0);
    return offered ? NULL : "group_size is not 32, 64, a multiple of 128 or -1";
}

static const char *read_fp8(const json_t *config, struct scheme *scheme)
{
    if (is_set(config, "fmt") && !says(config, "fmt", "e4m3"))
        return "fmt is not e4m3";
    bool is_static = says(config, "activation_scheme", "static");
    if (is_set(config, "weight_block_size")) {
        *scheme = fp8_blocks;
        return is_square_block(json_object_get(config, "weight_block_size")) && !is_static
                   ? NULL
                   : "weight_block_size is not 128 by 128 with dynamic activations";
    }
    *scheme = (struct scheme){"e4m3", "e4m3", "tensor", "tensor"};
    return is_static ? NULL : "dynamic activations may be scaled by tensor or by token";
}

static const char *read_weights_alone(const json_t *weights, struct scheme *scheme)
{
    int64_t group = says(weights, "strategy", "channel") ? -1 : number_at(weights, "group_size");
    if (number_at(weights, "num_bits") != 4)
        return "only the weights are quantised, and not to 4 bits";
    if (says(weights, "type", "int"))
        return read_int4(group, scheme);
    *scheme = group == NVFP4_GROUP ? (struct scheme){"nvfp4", NULL, "none", "tensor"}
                                   : (struct scheme){"mxfp4", NULL, "none", "none"};
    return says(weights, "type", "float") && (group == NVFP4_GROUP || group == MXFP4_GROUP)
               ? NULL
               : "4-bit weights are neither INT4, NVFP4 nor MXFP4";
}

/* `line` is the strategy that has a scale for each line, and `word` is ours for it. */
static const char *scale_of(const json_t *operand, const char *line, const char *word)
{
    return says(operand, "strategy", "tensor") ? "tensor"
           : says(operand, "strategy", line)   ? word
                                               : NULL;
}

static const char *read_8_bit(const json_t *weights, const json_t *inputs, struct scheme *scheme)
{
    bool is_fp8 = says(weights, "type", "float");
    if (number_at(weights, "num_bits") != 8 || number_at(inputs, "num_bits") != 8 ||
        !says(inputs, "type", is_fp8 ? "float" : "int"))
        return "weights and activations are not both FP8 or both INT8";
    if (json_is_false(json_object_get(weights, "symmetric")) ||
        json_is_false(json_object_get(inputs, "symmetric")))
        return "8-bit values have zero points";
    if (is_fp8 && says(weights, "strategy", "block") &&
        is_square_block(json_object_get(weights, "block_structure")) &&
        number_at(inputs, "group_size") == SCALE_BLOCK) {
        *scheme = fp8_blocks;
        return NULL;
    }
    const char *type = is_fp8 ? "e4m3" : "i8";
    *scheme = (struct scheme){type, type, scale_of(inputs, "token", "row"),
                              scale_of(weights, "channel", "column")};
    return scheme->scale_a && scheme->scale_b ? NULL : "a strategy of scaling is not offered";
}

static const char *read_compressed_tensors(const json_t *config, struct scheme *scheme)
{
    json_t *groups = json_object_get(config, "config_groups");
    if (json_object_size(groups) != 1)
        return "config_groups does not have exactly one group";
    const json_t *group = json_object_iter_value(json_object_iter(groups));
    const json_t *weights = json_object_get(group, "weights");
    return is_set(group, "input_activations")
               ? read_8_bit(weights, json_object_get(group, "input_activations"), scheme)
               : read_weights_alone(weights, scheme);
}

static const char *read_method(const json_t *config, struct scheme *scheme)
{
    if (says(config, "quant_method", "fp8"))
        return read_fp8(config, scheme);
    if (says(config, "quant_method", "compressed-tensors"))
        return read_compressed_tensors(config, scheme);
    if (!says(config, "quant_method", "awq") && !says(config, "quant_method", "gptq"))
        return "quant_method is not fp8, awq, gptq or compressed-tensors";
    return number_at(config, "bits") == 4 ? read_int4(number_at(config, "group_size"), scheme)
                                          : "bits is not 4";
}

status scheme_read(const json_t *config, struct scheme *scheme)
{
    const char *objection = read_method(config, scheme);
    if (!objection)
        return STATUS_OK;
    return FAIL(STATUS_UNSUPPORTED,
                "in quantization_config, %s: give --dtype, or record a run with JITGEMM_RECORD",
                objection);
}
