/* The problems that a Hugging Face config.json stands for. */
#include "tests/support/listing.h"

/* Its head_dim is not the hidden size over the heads. */
static const char qwen3[] =
    "{\"model_type\": \"qwen3\", \"torch_dtype\": \"bfloat16\", \"hidden_size\": 5120,\n"
    " \"intermediate_size\": 25600, \"num_attention_heads\": 64, \"num_key_value_heads\": 8,\n"
    " \"head_dim\": 128, \"vocab_size\": 151936, \"sliding_window\": null}\n";

#define BF16(sizes) sizes ",dtype=bf16,trans=nt\n"

static const struct shapes_options fused = {.tokens = "1", .only_fused = true};

TEST(a_real_configuration_gives_fused_and_separate_projections)
{
    assert_ok(listing_read(DATA_FOLDER "/config.json", &(struct shapes_options){.tokens = "37"}));
    assert_string_equal(listing.text,
                        BF16("37x960x576") BF16("37x576x576") BF16("37x192x576") BF16("37x3072x576")
                            BF16("37x1536x576") BF16("37x576x1536") BF16("37x49152x576"));
    assert_contains(listing.tally.note, "taken as bf16");
    assert_ok(listing_read(DATA_FOLDER "/config.json",
                           &(struct shapes_options){.tokens = "1..32,100", .only_separate = true}));
    assert_int_equal(listing.count, 4 * 5);
    assert_lacks(listing.text, "x960x");
}

TEST(tensor_parallelism_divides_each_layer_and_keeps_a_key_head)
{
    struct shapes_options options = fused;
    assert_ok(listing_read_text(qwen3, &options));
    assert_string_equal(listing.text, BF16("1x10240x5120") BF16("1x5120x8192") BF16("1x51200x5120")
                                          BF16("1x5120x25600") BF16("1x151936x5120"));
    options.tensor_parallel = 4;
    assert_ok(listing_read_text(replaced(qwen3, "5120", "5120.0"), &options));
    assert_string_equal(listing.text, BF16("1x2560x5120") BF16("1x5120x2048") BF16("1x12800x5120")
                                          BF16("1x5120x6400") BF16("1x37984x5120"));
    options.tensor_parallel = 16;
    assert_ok(listing_read_text(qwen3, &options));
    assert_contains(listing.text, BF16("1x768x5120"));
    options.tensor_parallel = 3;
    assert_refused(listing_read_text(qwen3, &options), STATUS_INVALID, "64 attention heads");
}

TEST(the_type_is_the_options_or_else_the_files)
{
    assert_ok(listing_read_text(replaced(qwen3, "torch_dtype\": \"b", "dtype\": \""), &fused));
    assert_contains(listing.text, "dtype=f16");
    const char *quantized = replaced(qwen3, "{", "{\"quantization_config\": {},");
    assert_refused(listing_read_text(quantized, &fused), STATUS_UNSUPPORTED, "quantization_config");
    assert_ok(
        listing_read_text(quantized, &(struct shapes_options){.tokens = "1", .dtype = "f16"}));
    assert_lacks(listing.text, "bf16");
}

TEST(the_model_type_decides_on_gates_biases_and_the_weights_order)
{
    assert_ok(listing_read_text(replaced(qwen3, "qwen3", "qwen2"), &fused));
    assert_contains(listing.text,
                    "1x10240x5120,dtype=bf16,trans=nt,bias=column\n" BF16("1x5120x8192"));
    assert_ok(listing_read_text("{\"model_type\": \"gpt2\", \"n_embd\": 768, \"n_head\": 12,"
                                " \"n_inner\": null, \"vocab_size\": 50257}",
                                &fused));
    assert_string_equal(listing.text, "1x2304x768,dtype=bf16,trans=nn,bias=column\n"
                                      "1x768x768,dtype=bf16,trans=nn,bias=column\n"
                                      "1x3072x768,dtype=bf16,trans=nn,bias=column\n"
                                      "1x768x3072,dtype=bf16,trans=nn,bias=column\n"
                                      "1x50257x768,dtype=bf16,trans=nt\n");
}

TEST(an_expert_may_get_any_number_of_the_tokens)
{
    const char *config = replaced(
        qwen3, "qwen3\"", "qwen3_moe\", \"num_experts\": 128, \"moe_intermediate_size\": 768");
    assert_ok(listing_read_text(config, &(struct shapes_options){.tokens = "20"}));
    assert_contains(listing.text, BF16("20x128x5120"));
    assert_contains(listing.text, BF16("8x1536x5120") BF16("16x1536x5120") BF16("20x1536x5120"));
    assert_lacks(listing.text, "25600");
}

/* Qwen3 with this quantization_config, in which ' stands for ". */
static const char *quantised(const char *scheme)
{
    char opening[512];
    snprintf(opening, sizeof opening, "{'quantization_config': {%s},", scheme);
    for (char *quote = opening; (quote = strchr(quote, '\''));)
        *quote = '"';
    return replaced(qwen3, "{", opening);
}

#define TENSORS(weights, inputs)                                                                   \
    "'quant_method': 'compressed-tensors', 'config_groups': {'group_0': {'weights': " weights      \
    ", 'input_activations': " inputs "}}"
#define VALUES(bits, type, strategy)                                                               \
    "{'num_bits': " #bits ", 'type': '" type "', 'strategy': " strategy "}"

TEST(a_quantization_config_gives_the_layers_types_and_spares_the_head)
{
    static const char *const rows[][2] = {
        {"'quant_method': 'fp8', 'fmt': 'e4m3', 'weight_block_size': [128, 128]",
         "e4m3,trans=nt,scale_a=1x128,scale_b=128x128"},
        {"'quant_method': 'fp8', 'activation_scheme': 'static'",
         "e4m3,trans=nt,scale_a=tensor,scale_b=tensor"},
        {"'quant_method': 'awq', 'bits': 4, 'group_size': 64",
         "bf16,trans=nt,dtype_b=int4,pack_group=64"},
        {"'quant_method': 'gptq', 'bits': 4, 'group_size': -1", "bf16,trans=nt,dtype_b=int4"},
        {TENSORS(VALUES(4, "int", "'group', 'group_size': 32"), "null"),
         "bf16,trans=nt,dtype_b=int4,pack_group=32"},
        {TENSORS(VALUES(4, "float", "'tensor_group', 'group_size': 16"), "null"),
         "bf16,trans=nt,dtype_b=nvfp4,scale_b=tensor"},
        {TENSORS(VALUES(4, "float", "'group', 'group_size': 32"), "null"),
         "bf16,trans=nt,dtype_b=mxfp4"},
        {TENSORS(VALUES(8, "int", "'channel'"), VALUES(8, "int", "'token'")),
         "i8,trans=nt,out=bf16,scale_a=row,scale_b=column"},
        {TENSORS(VALUES(8, "float", "'block', 'block_structure': [128, 128]"),
                 VALUES(8, "float", "'group', 'group_size': 128")),
         "e4m3,trans=nt,scale_a=1x128,scale_b=128x128"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++) {
        char ending[256];
        snprintf(ending, sizeof ending, "1x5120x25600,dtype=%s\n" BF16("1x151936x5120"),
                 rows[i][1]);
        assert_ok(listing_read_text(quantised(rows[i][0]), &fused));
        assert_contains(listing.text, ending);
        assert_contains(listing.tally.note, "taken as quantised");
    }
}

TEST(a_quantization_config_that_does_not_settle_the_product_is_refused)
{
    static const char *const rows[][2] = {
        {"'quant_method': 'bitsandbytes'", "quant_method"},
        {"'quant_method': 'fp8', 'activation_scheme': 'dynamic'", "by tensor or by token"},
        {"'quant_method': 'fp8', 'weight_block_size': [64, 64]", "weight_block_size"},
        {"'quant_method': 'gptq', 'bits': 8, 'group_size': 128", "bits"},
        {"'quant_method': 'awq', 'bits': 4, 'group_size': 48", "group_size"},
        {"'quant_method': 'compressed-tensors', 'config_groups': []", "config_groups"},
        {TENSORS(VALUES(8, "int", "'channel'"), "null"), "only the weights"},
        {TENSORS(VALUES(4, "int", "'channel'"), VALUES(8, "int", "'token'")), "not both"},
        {TENSORS(VALUES(8, "int", "'channel'"), VALUES(8, "int", "'token', 'symmetric': false")),
         "zero points"},
    };
    for (int i = 0; i < COUNT_OF(rows); i++)
        assert_refused(listing_read_text(quantised(rows[i][0]), &fused), STATUS_UNSUPPORTED,
                       rows[i][1]);
}

TEST(a_4_bit_type_in_the_options_leaves_attention_in_bf16)
{
    assert_ok(listing_read_text(
        qwen3, &(struct shapes_options){.tokens = "1", .dtype = "int4", .with_attention = true}));
    assert_contains(listing.text, "1x5120x8192,dtype=bf16,trans=nt,dtype_b=int4\n");
    assert_contains(listing.text, "dtype=bf16,kv_lengths=device");
}

TEST(experts_are_also_grouped_with_a_row_for_each_choice_of_each_token)
{
    const char *config =
        replaced(quantised("'quant_method': 'awq', 'bits': 4, 'group_size': 128"), "qwen3\"",
                 "qwen3_moe\", \"num_experts\": 128, \"num_experts_per_tok\": 8, "
                 "\"moe_intermediate_size\": 768");
    assert_ok(listing_read_text(config,
                                &(struct shapes_options){.tokens = "1..2,20", .only_fused = true}));
    assert_contains(listing.text, BF16("20x128x5120"));
#define GROUPED(sizes) sizes ",dtype=bf16,trans=nt,batch=128,dtype_b=int4,grouped=1\n"
    assert_contains(listing.text, GROUPED("8x1536x5120") GROUPED("16x1536x5120")
                                      GROUPED("160x1536x5120") GROUPED("8x5120x768"));
}

TEST(a_multimodal_file_gives_its_language_model_and_says_so)
{
    const char *config =
        replaced(qwen3, "{", "{\"vision_config\": {\"hidden_size\": 1152}, \"text_config\": {");
    assert_ok(listing_read_text(replaced(config, "null}", "null}}"), &fused));
    assert_contains(listing.text, BF16("1x10240x5120"));
    assert_contains(listing.tally.note, "only the language model");
}

TEST(what_cannot_be_derived_is_refused_by_name)
{
    static const char *const edits[][3] = {
        {"qwen3", "mamba", "model_type 'mamba'"},
        {"model_type", "name", "no model_type"},
        {"{", "{\"kv_lora_rank\": 512,", "kv_lora_rank"},
        {"{", "{\"attn_output_gate\": true,", "attn_output_gate"},
        {"{", "{\"layer_types\": [\"full_attention\", \"linear_attention\"],", "linear_attention"},
        {"\"head_dim\": 128,", "", "head_dim is missing"},
        {"5120", "\"5120\"", "hidden_size must be"},
        {"64", "0", "num_attention_heads must be"},
        {"bfloat16", "int8", "'int8'"},
        {"25600,", "25600", "input:2: this is not JSON"},
    };
    for (int i = 0; i < COUNT_OF(edits); i++) {
        assert_int_not_equal(listing_read_text(replaced(qwen3, edits[i][0], edits[i][1]), &fused),
                             STATUS_OK);
        assert_contains(failure_text(), edits[i][2]);
        assert_int_equal(listing.count, 0);
    }
    assert_refused(listing_read_text(qwen3, NULL), STATUS_INVALID, "--tokens");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_real_configuration_gives_fused_and_separate_projections),
        scratch_test(tensor_parallelism_divides_each_layer_and_keeps_a_key_head),
        scratch_test(the_type_is_the_options_or_else_the_files),
        scratch_test(the_model_type_decides_on_gates_biases_and_the_weights_order),
        scratch_test(an_expert_may_get_any_number_of_the_tokens),
        scratch_test(a_quantization_config_gives_the_layers_types_and_spares_the_head),
        scratch_test(a_quantization_config_that_does_not_settle_the_product_is_refused),
        scratch_test(a_4_bit_type_in_the_options_leaves_attention_in_bf16),
        scratch_test(experts_are_also_grouped_with_a_row_for_each_choice_of_each_token),
        scratch_test(a_multimodal_file_gives_its_language_model_and_says_so),
        scratch_test(what_cannot_be_derived_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
