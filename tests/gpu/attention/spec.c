#include "spec.h"

#include "support/settings.h"

static const struct spec uses[USES] = {
    [USE_CAUSAL] = {.dim = 128, .dtype = JIT_BF16, .causal = JIT_CAUSAL_BOTTOM_RIGHT},
    [USE_MASKED] =
        {.dim = 64, .dtype = JIT_F16, .mask = JIT_F16, .blocking = BLOCK_INFINITY, .lse = true},
    [USE_PAGED] = {.dim = 128,
                   .dtype = JIT_F16,
                   .causal = JIT_CAUSAL_BOTTOM_RIGHT,
                   .keys = SPACING_COUNTED,
                   .page_rows = 64},
    [USE_PACKED] = {.dim = 64,
                    .dtype = JIT_BF16,
                    .queries = SPACING_PACKED,
                    .keys = SPACING_PACKED,
                    .lse = true},
};

struct spec spec_of(enum use use, int64_t batch, int64_t heads, int64_t kv_heads, int64_t q_len,
                    int64_t kv_len)
{
    struct spec spec = uses[use];
    spec.batch = batch;
    spec.heads = heads;
    spec.kv_heads = kv_heads;
    spec.q_len = q_len;
    spec.kv_len = kv_len;
    spec.seed = settings_seed();
    return spec;
}

const char *operand_name(enum operand operand)
{
    static const char *const names[OPERANDS] = {"q", "k", "v", "mask", "out", "lse"};
    return names[operand];
}

const char *scores_name(enum scores scores)
{
    static const char *const names[SCORES_KINDS] = {
        "normal", "peaked", "large", "low", "rising", "jumping", "falling", "flat", "spoiled"};
    return names[scores];
}
