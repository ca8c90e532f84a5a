/* test_operator [PATTERN | --list]: jit_operator against a reference in fp64. A test that runs for
 * each op has its name before its own. A kernel's fault spoils the context for all later tests of
 * the process. */
#include "jit/numbers.h"
#include "tests.h"

static const char *const op_names[] = {
    NULL,         "map",      "embed", "rope", "transpose", "softmax",
    "layer_norm", "rms_norm", "sum",   "max",  "argmax",    "dot",
};

jit_op op_of(void **state)
{
    jit_op op = JIT_OP_MAP;
    while (op_names[op] != ((const struct subject *)*state)->name)
        op++;
    return op;
}

static const struct CMUnitTest once[] = {
    cmocka_unit_test(reproducible_row_has_the_same_bits_anywhere),
    cmocka_unit_test(waits_for_the_kernel_before_it),
    cmocka_unit_test(crews_give_the_same_bits_on_any_number_of_sms),
    cmocka_unit_test(rounds_end_anywhere),
    cmocka_unit_test(chains_need_no_host_wait),
    cmocka_unit_test(stays_within_allocations_of_exact_size),
    cmocka_unit_test(takes_a_tensor_beyond_31_bits),
    cmocka_unit_test(takes_a_row_beyond_31_bits),
    cmocka_unit_test(takes_the_most_rows),
    cmocka_unit_test(cold_graph_follows_its_indices),
    cmocka_unit_test(empty_rows_reduce_to_the_identity),
    cmocka_unit_test(mistaken_line_gets_the_compilers_message),
};

static const struct CMUnitTest for_each_op[] = {
    cmocka_unit_test(variants_agree_with_the_reference),
    cmocka_unit_test(calls_agree_with_the_reference),
    cmocka_unit_test(tuning_rejects_no_variant),
};

/* The slowest come first. */
int main(int argc, char **argv)
{
    static struct roster roster;
    for (int i = 0; i < COUNT_OF(once); i++)
        roster_add(&roster, once[i], (struct subject){0});
    for (int test = 0; test < COUNT_OF(for_each_op); test++)
        for (int op = JIT_OP_MAP; op < COUNT_OF(op_names); op++)
            roster_add(&roster, for_each_op[test], (struct subject){.name = op_names[op]});
    return roster_run(&roster, "operator", argc > 1 ? argv[1] : NULL);
}
