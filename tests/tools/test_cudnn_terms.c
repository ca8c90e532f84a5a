/* What the peer asks of cuDNN for a trial's operands. */
#include "host/attention/trial_sets.h"
#include "tests/support/check.h"
#include "tests/support/problems.h"
#include "tools/peers/cudnn_terms.h"

static struct attention_call call;
static struct sdpa_form form;

static status translate(const char *fields)
{
    enum { TABLES = 1 << 20, OPERANDS = 1 << 21 };
    char text[PROBLEM_TEXT_SIZE];
    snprintf(text, sizeof text, "attention:batch=2,heads=4,kv_heads=2,%s", fields);
    struct problem problem = problem_from(text);
    struct attention attention = attention_of(&problem);
    struct attention_sets sets;
    assert_ok(attention_sets_lay_out(&attention, &sets));
    attention_sets_place_tables(&sets, TABLES);
    call = attention_sets_call(&sets, OPERANDS, false);
    return sdpa_form_of(&problem, &call, &form);
}

#define assert_axes(axes, ...) assert_memory_equal(axes, ((int64_t[]){__VA_ARGS__}), sizeof(axes))

TEST(a_dense_call_needs_no_table_and_no_stride_is_0)
{
    assert_ok(translate("q_len=1,kv_len=10,dim=8,lse=1,dtype=f16"));
    assert_int_equal(form.tensors[SDPA_Q].type, SDPA_F16);
    assert_axes(form.tensors[SDPA_Q].strides, 32, 8, 8, 1);
    assert_axes(form.tensors[SDPA_K].sizes, 2, 2, 10, 8);
    assert_axes(form.tensors[SDPA_LSE].strides, 4, 1, 1, 1);
    assert_int_equal(sdpa_table_bytes(&form), 0);

    void *addresses[SDPA_SLOTS];
    sdpa_addresses(&form, &call, NULL, addresses);
    assert_ptr_equal(addresses[SDPA_V], call.v.data);
    assert_ptr_equal(addresses[SDPA_LSE], call.lse.data);
    assert_null(addresses[SDPA_KV_COUNTS]);
}

TEST(a_causal_mask_takes_its_simplest_form)
{
    static const struct {
        const char *fields;
        bool causal, bottom_right;
    } cases[] = {
        {"q_len=9,kv_len=9,dim=8,causal=1", true, false},
        {"q_len=9,kv_len=9,dim=8,causal=1,kv_lengths=device", true, true},
        {"q_len=4,kv_len=9,dim=8,causal=1", true, true},
        {"q_len=1,kv_len=9,dim=8,causal=1", false, false},
        {"q_len=1,kv_len=9,dim=8,causal=1,diagonal=top_left", true, false},
        {"q_len=1,kv_len=9,dim=8,causal=1,window=3,ahead=2", true, true},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        assert_ok(translate(cases[i].fields));
        assert_int_equal(form.causal, cases[i].causal);
        assert_int_equal(form.bottom_right, cases[i].bottom_right);
    }
    assert_int_equal(form.window, 3);
    assert_int_equal(form.ahead, 2);
}

TEST(packed_queries_and_paged_keys_get_both_counts_and_offsets_in_elements)
{
    assert_ok(translate("q_len=5,kv_len=40,dim=8,q_lengths=packed,page_rows=16"));
    assert_axes(form.tensors[SDPA_Q].sizes, 2, 4, 5, 8);
    assert_axes(form.tensors[SDPA_K].sizes, 6, 2, 16, 8);
    assert_axes(form.tensors[SDPA_V_PAGES].sizes, 2, 1, 3, 1);

    call.queries = (struct attention_lengths){(int[]){2, 9}, (int[]){1, 4, 8}};
    char *table = malloc(sdpa_table_bytes(&form));
    assert_present(table);
    void *addresses[SDPA_SLOTS];
    sdpa_table_fill(&form, &call, table);
    sdpa_addresses(&form, &call, table, addresses);
    assert_memory_equal(addresses[SDPA_Q_COUNTS], ((int32_t[]){2, 4}), 2 * sizeof(int32_t));
    assert_memory_equal(addresses[SDPA_KV_COUNTS], ((int32_t[]){40, 40}), 2 * sizeof(int32_t));
    assert_memory_equal(addresses[SDPA_OFFSETS + SDPA_OUT], ((int64_t[]){32, 128, 256}),
                        3 * sizeof(int64_t));
    assert_null(addresses[SDPA_OFFSETS + SDPA_K]);
    assert_ptr_equal(addresses[SDPA_K_PAGES], call.pages);
    free(table);
}

TEST(what_cudnn_lacks_is_declined_by_name)
{
    assert_refused(translate("kv_len=9,dim=264"), STATUS_UNSUPPORTED, "no dim over 256");
    assert_refused(translate("kv_len=9,dim=8,softcap=1"), STATUS_UNSUPPORTED, "soft-capping");
    assert_refused(translate("kv_len=9,dim=8,unaligned=1"), STATUS_UNSUPPORTED, "aligned");
    assert_refused(translate("kv_len=0,dim=8"), STATUS_UNSUPPORTED, "one key");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_dense_call_needs_no_table_and_no_stride_is_0),
        cmocka_unit_test(a_causal_mask_takes_its_simplest_form),
        cmocka_unit_test(packed_queries_and_paged_keys_get_both_counts_and_offsets_in_elements),
        cmocka_unit_test(what_cudnn_lacks_is_declined_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
