#include "host/operator/rows_registers.h"

#include "jit/launch.h"

static int count_words(const struct operator_problem *o, const int *v, int slot)
{
    struct operator_shape shape = operator_shape(o, OPERAND_INPUT + slot);
    if (shape.per != PER_COLUMN)
        return 0;
    return (int)ceil_div((int64_t)rows_run(o, v) * gemm_element_bytes(shape.dtype), 4);
}

int rows_count_keepable_words(const struct operator_problem *o, const int *v)
{
    return count_words(o, v, SLOT_WEIGHT) + count_words(o, v, SLOT_BIAS);
}

int rows_count_vector_words(const struct operator_problem *o, const int *v)
{
    return rows_count_keepable_words(o, v) + count_words(o, v, SLOT_RESIDUAL);
}

/* The registers of a run from its load to its store. */
static int count_run_words(const struct operator_problem *o, const int *v)
{
    enum operator_part other = OPERAND_INPUT + (o->op == OP_DOT ? SLOT_WEIGHT : SLOT_RESIDUAL);
    bool is_kept = rows_has_rounds(v) && operator_shape(o, other).per == PER_COLUMN;
    if (v[LANES])
        return 1 + (!is_kept && operator_moves_in_runs(o, other));
    int words =
        operator_words_in_flight(o, OPERAND_X) + (is_kept ? 0 : operator_words_in_flight(o, other));
    int address = o->spacing == SPACING_ALIGNED || operator_reduces(o) ? 1 : 4;
    return (int)max64(words, o->op == OP_SOFTMAX ? operator_run(o) : 0) + address;
}

int rows_count_registers(const struct operator_problem *o, const int *v)
{
    enum { FIXED = 16, FOR_ROUNDS = 12, FOR_LOOPS = 8, FOR_UNALIGNED_CLUSTERS = 8 };
    int vectors = rows_count_vector_words(o, v);
    bool is_tight = v[SPLIT] > 1 && o->spacing != SPACING_ALIGNED && !operator_reduces(o);
    return FIXED + v[HELD] * count_run_words(o, v) +
           (rows_has_rounds(v) ? FOR_ROUNDS + (v[LANES] ? v[HELD] * vectors : 0) : vectors) +
           (v[LOOP] && (v[GROUPS] == 1 || o->spacing == SPACING_ALIGNED) ? FOR_LOOPS : 0) +
           (is_tight ? FOR_UNALIGNED_CLUSTERS : 0);
}

int rows_registers_allowed(int threads)
{
    return REGISTERS_PER_SM / threads / REGISTER_STEP * REGISTER_STEP;
}

static int count_threads_allowed(int registers)
{
    int threads = MOST_THREADS;
    while (threads > MOST_THREADS / 2 && rows_registers_allowed(threads) < registers)
        threads -= SCHEDULERS * WARP;
    return threads;
}

int rows_most_threads(const struct operator_problem *o, const int *v)
{
    return count_threads_allowed(rows_count_registers(o, v));
}

int rows_count_at_once(const struct operator_problem *o, const int *v)
{
    enum { MOST = 8 };
    if (!rows_has_crews(o, v) || v[KEEP] || !rows_count_vector_words(o, v))
        return 1;
    return v[HELD] <= MOST && o->spacing == SPACING_ALIGNED ? v[HELD]
                                                            : (int)min64(v[HELD], MOST / 2);
}

int rows_launch_bound(const struct operator_problem *o, const int *v)
{
    enum { FOR_CREWS = 8, FOR_UNALIGNED = 8, FOR_MEANS = 8 };
    if (!rows_has_crews(o, v))
        return rows_most_threads(o, v);
    int registers =
        rows_count_registers(o, v) + FOR_CREWS + (o->op == OP_LAYER_NORM ? FOR_MEANS : 0) +
        (o->spacing == SPACING_ALIGNED ? 0 : FOR_UNALIGNED) +
        (v[KEEP] ? v[HELD] / 2 : rows_count_at_once(o, v) - 1) * rows_count_vector_words(o, v);
    return (int)max64(count_threads_allowed(registers) / v[LOOP], 1) * v[LOOP];
}
