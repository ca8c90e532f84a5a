/* The operands on which GEMM kernels are checked and timed. */
#include "autotune/race.h"
#include "tests/support/device.h"
#include "tests/support/ex_calls.h"
#include "tests/support/problems.h"

/* Fails unless it lies in an allocation. Returns the bits that decide its alignment class. */
static uint64_t locate(struct gemm_matrix matrix, struct extent extent, int64_t batch,
                       int64_t dtype)
{
    int bytes = gemm_element_bytes(dtype);
    int64_t reach = (batch - 1) * matrix.stride + (extent.rows - 1) * matrix.ld + extent.columns;
    assert_non_null(fake_memory((uintptr_t)matrix.data, (size_t)(reach * bytes)));
    assert_int_equal((uintptr_t)matrix.data % bytes, 0);
    return (uintptr_t)matrix.data | (matrix.ld | matrix.stride) * bytes;
}

static uint64_t locate_input(const struct gemm *g, const struct gemm_operands *set, int index)
{
    struct gemm_input input = gemm_input_of(g, index);
    struct extent extent = {g->m, index == INPUT_BIAS ? g->n : gemm_out_columns(g)};
    assert_int_equal(set->inputs[index].data != NULL, input.per != PER_NOTHING);
    if (input.per == PER_NOTHING)
        return 0;
    if (input.per != PER_ELEMENT)
        extent = (struct extent){1, input.per == PER_ROW      ? g->m
                                    : input.per == PER_COLUMN ? extent.columns
                                                              : 1};
    uint64_t bits = locate(set->inputs[index], extent, g->batch, input.dtype);
    return index == INPUT_RESIDUAL && input.per == PER_ELEMENT ? bits : 0;
}

static void assert_set_suits(const struct gemm *g, const struct gemm_operands *set)
{
    const struct gemm_matrix a = {set->a, set->lda, set->stride_a};
    const struct gemm_matrix b = {set->b, set->ldb, set->stride_b};
    const struct gemm_matrix c = {set->c, set->ldc, set->stride_c};
    const struct gemm_matrix d = {set->d, set->ldd, set->stride_d};
    uint64_t bits =
        locate(d, (struct extent){g->m, gemm_out_columns(g)}, g->batch, gemm_out_type(g));
    if (g->reads_c)
        bits |= locate(c, (struct extent){g->m, g->n}, g->batch, gemm_out_type(g));
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        bits |= locate_input(g, set, i);
    assert_int_equal(gemm_alignment(bits), g->align_c);
    assert_int_equal(c.data != d.data, g->reads_c && g->gated);
    assert_int_equal(set->device_alpha != NULL, g->device_scalars);
    assert_int_equal(set->device_beta != NULL, g->device_scalars && g->reads_c);
    if (g->k == 0)
        return;
    assert_int_equal(gemm_alignment(locate(a, gemm_extent_a(g), g->batch, g->dtype)), g->align_a);
    assert_int_equal(gemm_alignment(locate(b, gemm_extent_b(g), g->batch, g->dtype)), g->align_b);
    assert_int_equal(a.stride == 0, gemm_copies(g, GEMM_BROADCAST_A) == 1);
    assert_int_equal(b.stride == 0, gemm_copies(g, GEMM_BROADCAST_B) == 1);
}

TEST(every_set_has_the_problems_inputs_strides_and_alignments)
{
    struct random random = {1};
    for (int i = 0; i < 500; i++) {
        jit_gemm_args call = random_ex_call(&random);
        struct problem problem = problem_of_ex_call(&call, NULL);
        struct gemm g = gemm_of(&problem);
        struct trial trial;
        assert_ok(trial_open(device_context(), &problem, &trial));
        assert_set_suits(&g, trial_operands(&trial, 0));
        assert_set_suits(&g, trial_operands(&trial, trial.set_count - 1));
        trial_close(&trial);
    }
}

static int calls_by_skipping[2];

static status count_call(const void *self, const void *operands, CUstream stream)
{
    (void)stream;
    calls_by_skipping[((const struct gemm_operands *)operands)->skips_own_epilogue]++;
    return trial_idle(self);
}

TEST(the_callers_text_is_timed_but_not_checked_even_with_one_set)
{
    struct problem problem = problem_from("m=8192,n=8192,k=8192,epilogue=acc*s0");
    struct trial trial;
    struct contender counter = {count_call, &trial};
    struct verdict verdict;
    struct timing timing;
    assert_ok(trial_open(device_context(), &problem, &trial));
    assert_int_equal(trial.set_count, 1);
    assert_ok(trial_check(&trial, &counter, &verdict));
    assert_int_equal(calls_by_skipping[false], 0);
    assert_ok(race_run(&trial, &race_full, 0, &counter, 1, &timing));
    assert_int_equal(calls_by_skipping[true], 1);
    trial_close(&trial);
}

TEST(a_batch_may_be_longer_than_a_grids_side)
{
    struct problem problem = problem_from("m=16,n=16,k=8,batch=65537");
    struct trial trial;
    assert_ok(trial_open(device_context(), &problem, &trial));
    trial_close(&trial);
}

TEST(operands_that_no_gpu_holds_are_short_memory)
{
    struct problem problem = problem_from("m=1,n=1,k=1,batch=72057594037927936,align_a=128");
    struct trial trial;
    assert_int_equal(trial_open(device_context(), &problem, &trial), STATUS_NO_MEMORY);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        compiling_test(every_set_has_the_problems_inputs_strides_and_alignments),
        compiling_test(the_callers_text_is_timed_but_not_checked_even_with_one_set),
        compiling_test(a_batch_may_be_longer_than_a_grids_side),
        compiling_test(operands_that_no_gpu_holds_are_short_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
