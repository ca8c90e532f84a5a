/* Attention as the tuner sees it: its fields and its families. */
#include <assert.h>

#include "host/attention/trial.h"
#include "jit/numbers.h"

static const char *const dtype_words[] = {"", "", "f16", "bf16", NULL};
static const char *const diagonal_words[] = {"bottom_right", "top_left", NULL};
static const char *const mask_words[] = {"none", "same", "f32", NULL};
static const char *const spacing_words[] = {"fixed", "device", "packed", NULL};

/* In the order of struct attention. */
static const struct field fields[] = {
    {.name = "batch", .kind = FIELD_COUNT, .fallback = 1, .always_shown = true},
    {.name = "heads", .kind = FIELD_NUMBER, .fallback = 1, .always_shown = true},
    {.name = "kv_heads", .kind = FIELD_NUMBER},
    {.name = "q_len", .kind = FIELD_COUNT, .fallback = 1, .always_shown = true},
    {.name = "kv_len", .kind = FIELD_SIZE},
    {.name = "dim", .kind = FIELD_NUMBER, .always_shown = true},
    {"dtype", FIELD_WORD, ATTENTION_BF16, dtype_words, .always_shown = true},
    {.name = "causal", .kind = FIELD_FLAG},
    {.name = "diagonal", .kind = FIELD_WORD, .words = diagonal_words},
    {.name = "window", .kind = FIELD_NUMBER},
    {.name = "ahead", .kind = FIELD_NUMBER},
    {.name = "mask", .kind = FIELD_WORD, .words = mask_words},
    {.name = "softcap", .kind = FIELD_FLAG},
    {.name = "lse", .kind = FIELD_FLAG},
    {.name = "q_lengths", .kind = FIELD_WORD, .words = spacing_words},
    {.name = "kv_lengths", .kind = FIELD_WORD, .words = spacing_words},
    {.name = "page_rows", .kind = FIELD_NUMBER},
    {.name = "unaligned", .kind = FIELD_FLAG},
    {.name = "sms", .kind = FIELD_NUMBER},
    {.name = "reproducible", .kind = FIELD_FLAG},
};
static_assert(sizeof(struct attention) == COUNT_OF(fields) * sizeof(int64_t),
              "a field for each member");
static_assert(COUNT_OF(fields) <= PROBLEM_FIELDS, "the fields fit in a problem");

static const struct family *const families[] = {&attention_hopper, &attention_wide, &attention_mma,
                                                &attention_decode, &attention_plain};

static double flops(const struct problem *problem)
{
    struct attention a = attention_of(problem);
    return 4.0 * (double)(a.batch * a.heads * a.dim) * attention_pairs(&a);
}

/* How many keys some query sees. */
static int64_t count_seen_keys(const struct attention *a)
{
    if (!a->causal)
        return a->kv_len;
    int64_t diagonal = a->diagonal == DIAGONAL_TOP_LEFT ? 0 : a->kv_len - a->q_len;
    int64_t first = a->window ? max64(diagonal + 1 - a->window, 0) : 0;
    return min64(diagonal + a->q_len + a->ahead, a->kv_len) - first;
}

/* All sequences and heads may share one mask. */
static double bytes(const struct problem *problem)
{
    struct attention a = attention_of(problem);
    double queries = (double)(a.batch * a.heads * a.q_len);
    double keys = (double)(a.batch * a.kv_heads * count_seen_keys(&a));
    double mask = a.mask ? attention_pairs(&a) * attention_shape(&a, TENSOR_MASK).element_bytes : 0;
    return 2 * (queries + keys) * (double)a.dim * ATTENTION_ELEMENT_BYTES + mask +
           (a.lse ? queries * sizeof(float) : 0);
}

static enum arithmetic arithmetic(const struct problem *problem)
{
    (void)problem;
    return ARITHMETIC_16_BIT;
}

const struct operation attention_operation = {
    .name = "attention",
    .fields = fields,
    .field_count = COUNT_OF(fields),
    .families = families,
    .family_count = COUNT_OF(families),
    .plain_forms = (const char *const[]){"attention:kv_len=64,dim=64,dtype=f16,bf16", NULL},
    .settle = attention_settle,
    .flops = flops,
    .bytes = bytes,
    .arithmetic = arithmetic,
    .reference = "fp64",
    .trial_recipe = attention_trial_recipe,
    .trial_open = attention_trial_open,
    .trial_reset = attention_trial_reset,
    .trial_judge = attention_trial_judge,
};
