/* The operands on which attention kernels are checked and timed. */
#include "autotune/race.h"
#include "host/attention/tensor.h"
#include "kernels_src/attention/trial.h"
#include "tests/support/attention_calls.h"
#include "tests/support/device.h"
#include "tests/support/problems.h"

static void assert_table_fits(const int *table, bool wanted, int64_t entries)
{
    assert_int_equal(table != NULL, wanted);
    if (table)
        assert_non_null(fake_memory((uintptr_t)table, (size_t)entries * sizeof *table));
}

/* Its tensors lie in allocations, one after another, and a caller could have passed them. */
static void assert_set_suits(const struct attention *a, struct attention_call call)
{
    uintptr_t end = 0;
    for (enum tensor_role role = 0; role < TENSORS; role++) {
        struct tensor_shape shape = attention_shape(a, role);
        const struct attention_tensor *tensor = attention_tensor_in(&call, role);
        assert_int_equal(tensor->data != NULL, shape.columns > 0);
        if (!tensor->data)
            continue;
        int64_t reach = (shape.batches - 1) * tensor->batch_stride +
                        (shape.heads - 1) * tensor->head_stride +
                        (shape.rows - 1) * tensor->row_stride + shape.columns;
        assert_true((uintptr_t)tensor->data > end);
        end = (uintptr_t)tensor->data + (size_t)(reach * shape.element_bytes);
        assert_non_null(fake_memory((uintptr_t)tensor->data, end - (uintptr_t)tensor->data));
        assert_ok(tensor_check(&call, role, &shape));
        if (role != TENSOR_MASK && role != TENSOR_LSE)
            assert_int_equal(tensor_is_aligned(tensor), !a->unaligned);
    }
    assert_table_fits(call.queries.counts, a->q_lengths != LENGTHS_FIXED, a->batch);
    assert_table_fits(call.queries.starts, a->q_lengths == LENGTHS_PACKED, a->batch + 1);
    assert_table_fits(call.keys.counts, a->kv_lengths != LENGTHS_FIXED, a->batch);
    assert_table_fits(call.keys.starts, a->kv_lengths == LENGTHS_PACKED, a->batch + 1);
    assert_table_fits(call.pages, a->page > 0, a->batch * call.pages_stride);
    assert_int_equal(call.softcap > 0, a->softcap);
}

TEST(every_set_has_the_problems_features_and_alignment)
{
    struct random random = {1};
    for (int i = 0; i < 500; i++) {
        jit_attention_args args = random_attention_call(&random);
        struct problem problem = problem_of_attention_call(&args, NULL);
        struct attention a = attention_of(&problem);
        struct trial trial;
        assert_ok(trial_open(device_context(), &problem, &trial));
        const struct attention_call *checked = trial_operands(&trial, 0);
        const struct attention_call *last =
            trial_operands(&trial, trial.first_timed + trial.set_count - 1);
        assert_set_suits(&a, *checked);
        assert_set_suits(&a, *last);
        /* Uneven lengths and their NaN stay out of the timed calls. */
        assert_int_equal(trial.first_timed, a.q_lengths || a.kv_lengths);
        assert_true(!trial.first_timed || checked->q.data != last->q.data);
        assert_true(!a.kv_lengths || checked->keys.counts != last->keys.counts);
        trial_close(&trial);
    }
}

static struct attention_tally findings;
static unsigned compared_rows;

static double stand_in(const struct fake_run *run)
{
    const struct attention_trial *arguments = run->arguments;
    if (strcmp(run->kernel, "refer") == 0)
        compared_rows = run->blocks[0];
    if (strcmp(run->kernel, "judge") == 0)
        memcpy(fake_memory((uintptr_t)arguments->tally, sizeof findings), &findings,
               sizeof findings);
    return FAKE_KERNEL_NS;
}

static bool passes(const char *text, struct attention_tally tally)
{
    struct problem problem = problem_from(text);
    struct trial trial;
    struct verdict verdict;
    findings = tally;
    fake_set_kernel(stand_in);
    assert_ok(trial_open(device_context(), &problem, &trial));
    assert_ok(attention_operation.trial_judge(&trial, &verdict));
    trial_close(&trial);
    return verdict.passed;
}

TEST(a_wrong_element_a_stray_write_or_too_large_a_norm_fails_the_check)
{
    static const char bf16[] = "attention:q_len=64,kv_len=64,dim=64";
    static const char f16[] = "attention:q_len=64,kv_len=64,dim=64,dtype=f16";
    const struct attention_tally rounded = {{2.5e-3 * 2.5e-3, 1}, 4096};
    assert_true(passes(bf16, rounded));
    assert_false(passes(f16, rounded));
    assert_false(passes(bf16, (struct attention_tally){{NAN, 1}, 4096}));
    assert_false(passes(bf16, (struct attention_tally){{0, 1, .wrong = 1}, 4096}));
    assert_false(passes(bf16, (struct attention_tally){{0, 1}, 4096, .strays = 1}));
}

TEST(a_small_problem_is_compared_whole_and_a_huge_one_by_a_sample)
{
    const struct attention_tally clean = {0};
    assert_true(passes("attention:batch=2,heads=4,q_len=512,kv_len=512,dim=128", clean));
    assert_int_equal(compared_rows, 2 * 4 * 512);
    assert_true(passes("attention:heads=6,q_len=131072,kv_len=131072,dim=128,mask=f32", clean));
    assert_in_range(compared_rows, 6 * 16, 512);
}

TEST(operands_that_no_gpu_holds_are_short_memory)
{
    static const char *const texts[] = {
        "attention:batch=536870912,heads=2,kv_len=536870912,dim=1024",
        "attention:batch=536870912,kv_len=536870912,dim=8,page_rows=1",
        "attention:batch=4096,kv_len=1048576,dim=8,kv_lengths=packed",
        "attention:heads=4096,kv_len=1048576,dim=1024",
    };
    for (int i = 0; i < COUNT_OF(texts); i++) {
        struct problem problem = problem_from(texts[i]);
        struct trial trial;
        assert_int_equal(trial_open(device_context(), &problem, &trial), STATUS_NO_MEMORY);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(every_set_has_the_problems_features_and_alignment),
        compiling_test(a_wrong_element_a_stray_write_or_too_large_a_norm_fails_the_check),
        compiling_test(a_small_problem_is_compared_whole_and_a_huge_one_by_a_sample),
        compiling_test(operands_that_no_gpu_holds_are_short_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
