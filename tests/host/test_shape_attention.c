/* The calls of attention that a Hugging Face config.json stands for. */
#include <unistd.h>

#include "host/attention/attention.h"
#include "jit/text.h"
#include "tests/support/listing.h"

static struct shapes_tally tally;
static char found[1 << 14];
static int found_count;

static status list_attention(const struct problem *problem, void *user)
{
    (void)user;
    if (problem->operation != &attention_operation)
        return STATUS_OK;
    text_append(found, sizeof found, "%s\n", strchr(problem_format(problem).text, ':') + 1);
    found_count++;
    return STATUS_OK;
}

/* `keys` follow those of a model with 32 heads of 128 in groups of 4, and may replace them. */
static const char *derive(const char *type, const char *keys, struct shapes_options options)
{
    char config[1024];
    snprintf(config, sizeof config,
             "{\"model_type\": \"%s\", \"dtype\": \"float16\", \"hidden_size\": 4096, "
             "\"intermediate_size\": 64, \"vocab_size\": 64, \"num_attention_heads\": 32, "
             "\"num_key_value_heads\": 8, \"head_dim\": 128%s%s}",
             type, keys[0] ? ", " : "", keys);
    options.with_attention = true;
    options.tokens = options.tokens ? options.tokens : "300";
    found[0] = '\0';
    found_count = 0;
    unlink(scratch_path("config.json").text);
    assert_ok(shapes_read(scratch_write("config.json", config).text, &options, list_attention, NULL,
                          &tally));
    return found;
}

static const struct shapes_options usual;

TEST(a_decoder_has_prefills_and_decodes_with_one_ranks_heads)
{
    assert_string_equal(
        derive("llama", "", (struct shapes_options){.tokens = "300,4", .tensor_parallel = 16}),
        "batch=1,heads=2,kv_heads=1,q_len=300,kv_len=300,dim=128,dtype=f16,causal=1\n"
        "batch=1,heads=2,kv_heads=1,q_len=4,kv_len=4,dim=128,dtype=f16,causal=1\n"
        "batch=1,heads=2,kv_heads=1,q_len=1,kv_len=4096,dim=128,dtype=f16,"
        "kv_lengths=device\n"
        "batch=4,heads=2,kv_heads=1,q_len=1,kv_len=4096,dim=128,dtype=f16,"
        "kv_lengths=device\n");
    derive("llama", "", (struct shapes_options){.tokens = "1..4096"});
    assert_int_equal(found_count, 25 + 12);
}

TEST(the_context_bounds_a_prefill_and_the_batches_that_fit)
{
    assert_contains(derive("llama", "\"max_position_embeddings\": 200", usual),
                    "q_len=200,kv_len=200,");
    assert_contains(found, "q_len=1,kv_len=200,");
    assert_contains(derive("llama", "", (struct shapes_options){.tokens = "9000"}),
                    "q_len=1,kv_len=9000,");
    derive("llama", "", (struct shapes_options){.tokens = "8,16", .context = 131072});
    assert_contains(found, "batch=8,");
    assert_lacks(found, "batch=16,");
}

TEST(each_kind_of_layer_has_its_window)
{
    static const struct {
        const char *type, *keys;
        int kinds;
        const char *window; /* NULL for none */
    } cases[] = {
        {"mistral", "", 1, "window=4096"},
        {"mistral", "\"sliding_window\": null", 1},
        {"phi3", "\"sliding_window\": 2047", 1, "window=2047"},
        {"phi3", "\"sliding_window\": \"wide\"", 1},
        {"qwen2", "\"sliding_window\": 99, \"use_sliding_window\": false", 1},
        {"qwen2", "\"sliding_window\": 99, \"use_sliding_window\": true", 2, "window=99"},
        {"gemma3_text", "\"sliding_window\": 512", 2, "window=512"},
        {"gemma3_text", "\"layer_types\": [\"full_attention\"]", 1},
        {"gemma2", "", 2, "window=4096,softcap=1"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        derive(cases[i].type, cases[i].keys, usual);
        assert_int_equal(found_count, 2 * cases[i].kinds);
        if (cases[i].window)
            assert_contains(found, cases[i].window);
        else
            assert_lacks(found, "window");
    }
    assert_lacks(derive("gemma2", "\"attn_logit_softcapping\": null", usual), "softcap");
}

TEST(an_encoder_sees_both_ways_and_never_decodes)
{
    assert_string_equal(derive("bert", "", usual),
                        "batch=1,heads=32,kv_heads=8,q_len=300,kv_len=300,dim=128,dtype=f16\n");
    assert_contains(derive("bert", "\"is_decoder\": true", usual), "kv_lengths=device");
    derive("gemma3_text", "\"use_bidirectional_attention\": true, \"sliding_window\": 64", usual);
    assert_int_equal(found_count, 2);
    assert_contains(found, "window=33,ahead=32\n");
}

TEST(attention_that_is_not_offered_leaves_the_linear_layers_and_a_note)
{
    assert_string_equal(derive("llama", "\"dtype\": \"float32\"", usual), "");
    assert_contains(tally.note, "only for f16 and bf16");
    assert_string_equal(derive("llama", "\"head_dim\": 100", usual), "");
    assert_contains(tally.note, "attention is left out: dim is 100");
    assert_contains(derive("llama", "", (struct shapes_options){.dtype = "f32,bf16"}), "=bf16");
    assert_int_equal(found_count, 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        scratch_test(a_decoder_has_prefills_and_decodes_with_one_ranks_heads),
        scratch_test(the_context_bounds_a_prefill_and_the_batches_that_fit),
        scratch_test(each_kind_of_layer_has_its_window),
        scratch_test(an_encoder_sees_both_ways_and_never_decodes),
        scratch_test(attention_that_is_not_offered_leaves_the_linear_layers_and_a_note),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
