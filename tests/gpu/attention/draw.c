#include "draw.h"

#include "jit/numbers.h"
#include "truth.h"

enum {
    ALIGNED = 8, /* elements in 16 bytes */
    MOST_BYTES = 40 << 20,
    MOST_BUDGETS = 12, /* so at least one row in so many is computed */
    FEWEST_IN_A_CROWD = 150,
};

static const int groups[] = {1, 1, 1, 2, 3, 4, 4, 7, 8, 32};

static int64_t draw_dim(struct random *random)
{
    static const int usual[] = {64, 64, 128, 128, 128, 256, 320, 512};
    static const int odd[] = {8, 16, 32, 40, 72, 80, 96, 160, 192, 264, 384, 576, 1000, 1024};
    if (random_one_in(random, 8))
        return 8 * random_between(random, 1, random_one_in(random, 2) ? 32 : 128);
    return random_one_in(random, 2) ? RANDOM_CHOICE(random, usual) : RANDOM_CHOICE(random, odd);
}

struct model draw_features(struct random *random, jit_dtype dtype)
{
    static const int pages[] = {1, 16, 48, 64, 256};
    struct spec spec = {.heads = RANDOM_CHOICE(random, groups), .dtype = dtype};
    spec.dim = draw_dim(random);
    spec.causal = random_one_in(random, 5) ? JIT_CAUSAL_TOP_LEFT : random_one_in(random, 2) * 2;
    spec.window = spec.causal && random_one_in(random, 3);
    if (random_one_in(random, 3))
        spec.mask = random_one_in(random, 2) ? dtype : JIT_F32;
    spec.softcap = random_one_in(random, 5);
    spec.lse = random_one_in(random, 2);
    if (random_one_in(random, 2)) {
        spec.queries = (enum spacing)random_between(random, 0, SPACINGS - 1);
        spec.keys = (enum spacing)random_between(random, 0, SPACINGS - 1);
    }
    if (spec.keys != SPACING_PACKED && random_one_in(random, 3))
        spec.page_rows = RANDOM_CHOICE(random, pages);
    return (struct model){spec, random_one_in(random, 6)};
}

static int64_t draw_length(struct random *random, int64_t longest)
{
    static const int tiles[] = {16, 32, 64, 64, 128, 128, 192, 256};
    int64_t length = random_between(random, 1, longest >> random_between(random, 0, 4));
    if (random_one_in(random, 10))
        return random_between(random, 1, 3);
    if (random_one_in(random, 3))
        return length;
    length = round_up(length, RANDOM_CHOICE(random, tiles));
    return length + random_between(random, -1, 1);
}

/* A large call has several tiles of queries, and more steps of keys than a ring has stages. */
enum form { FORM_DECODE, FORM_SQUARE, FORM_OBLONG, FORM_LARGE, FORMS };

/* A crowd has more heads than any GPU has SMs. */
static void draw_sizes(struct random *random, enum form form, bool crowd, int64_t group,
                       struct spec *spec)
{
    static const int steps[] = {1, 1, 1, 1, 2, 3, 4, 5, 8, 9, 16, 17};
    bool ragged = spec->queries != SPACING_FIXED || spec->keys != SPACING_FIXED;
    spec->kv_heads = random_between(random, 1, 3);
    spec->heads = spec->kv_heads * group;
    spec->batch = random_between(random, spec->scores == SCORES_SPOILED ? 3 : 1, ragged ? 7 : 3);
    if (crowd)
        spec->batch += ceil_div(FEWEST_IN_A_CROWD * random_between(random, 1, 3), spec->heads);
    spec->kv_len = draw_length(random, crowd ? 600 : form == FORM_DECODE ? 9000 : 3000);
    spec->q_len = spec->kv_len;
    if (form == FORM_DECODE)
        spec->q_len = RANDOM_CHOICE(random, steps);
    else if (form == FORM_OBLONG)
        spec->q_len = draw_length(random, crowd ? 400 : 2000);
    if (form == FORM_LARGE) {
        spec->q_len = 128 + draw_length(random, 1500);
        spec->kv_len += 512;
    }
}

static struct storage draw_storage(struct random *random, int step, bool may_share)
{
    static const enum order orders[] = {ORDER_BHSD, ORDER_BHSD, ORDER_BSHD,
                                        ORDER_BSHD, ORDER_SBHD, ORDER_HBSD};
    struct storage storage = {RANDOM_CHOICE(random, orders)};
    if (random_one_in(random, 2))
        return storage;
    storage.offset = step * (int)random_between(random, 0, 9);
    for (enum axis axis = 0; axis < AXES; axis++) {
        storage.padding[axis] = step * (int)random_between(random, 0, 2);
        storage.shared[axis] = may_share && random_one_in(random, axis == AXIS_ROW ? 24 : 10);
    }
    return storage;
}

static void draw_layout(struct random *random, bool unaligned, struct spec *spec)
{
    static const enum operand wide[] = {OPERAND_Q, OPERAND_K, OPERAND_V, OPERAND_OUT};
    spec->fused = random_one_in(random, 4);
    for (int i = 0; i < COUNT_OF(wide); i++)
        spec->storage[wide[i]] =
            draw_storage(random, ALIGNED, wide[i] != OPERAND_OUT && !spec->fused);
    spec->storage[OPERAND_LSE] = draw_storage(random, 1, false);

    struct storage *mask = &spec->storage[OPERAND_MASK];
    *mask = random_one_in(random, 2) ? draw_storage(random, 1, false) : (struct storage){0};
    if (random_one_in(random, 2))
        mask->padding[AXIS_ROW] = (int)(round_up(spec->kv_len, ALIGNED) - spec->kv_len);
    for (enum axis axis = 0; axis < AXES; axis++)
        mask->shared[axis] = random_one_in(random, axis == AXIS_ROW ? 5 : 2);

    for (bool more = unaligned; more; more = random_one_in(random, 2)) {
        struct storage *storage = &spec->storage[RANDOM_CHOICE(random, wide)];
        int *const places[] = {&storage->offset, &storage->padding[AXIS_BATCH],
                               &storage->padding[AXIS_HEAD], &storage->padding[AXIS_ROW]};
        int off = 1 << random_between(random, 0, 2);
        *RANDOM_CHOICE(random, places) += off;
    }
}

/* What the model has only as a flag. */
static void draw_arguments(struct random *random, struct spec *spec)
{
    static const double scales[] = {0, 0, 0, 0.02, 0.125, 0.3};
    static const double caps[] = {1.5, 30, 50};
    static const int sms[] = {0, 0, 0, 0, 0, 1, 2, 3, 7, 20};
    if (spec->causal) {
        spec->causal = random_one_in(random, 3) ? JIT_CAUSAL_TOP_LEFT : JIT_CAUSAL_BOTTOM_RIGHT;
        spec->ahead = random_one_in(random, 4) ? draw_length(random, 200) : 0;
    }
    if (spec->window)
        spec->window = draw_length(random, 16 + spec->kv_len);
    if (spec->softcap != 0)
        spec->softcap = RANDOM_CHOICE(random, caps);
    spec->scale = RANDOM_CHOICE(random, scales);
    spec->max_sms = RANDOM_CHOICE(random, sms);
    spec->blocking = (enum blocking)random_between(random, 0, BLOCKINGS - 1);
    spec->seed = random_bits(random) % 1000000;
}

struct spec draw_spec(struct random *random, const struct model *model, bool same_group,
                      enum scores scores)
{
    enum form form = (enum form)min64(random_between(random, 0, FORMS), FORM_LARGE);
    bool crowd = form != FORM_LARGE && random_one_in(random, 3);
    int64_t group = same_group ? model->spec.heads : RANDOM_CHOICE(random, groups);
    for (;;) {
        struct spec spec = model->spec;
        spec.scores = scores;
        draw_sizes(random, form, crowd, group, &spec);
        draw_arguments(random, &spec);
        draw_layout(random, model->unaligned, &spec);
        if (truth_work(&spec) <= MOST_BUDGETS * TRUTH_BUDGET &&
            arena_nowhere(&spec).bytes <= MOST_BYTES)
            return spec;
        /* Wide heads, in large groups or pages, may leave no room for what was wanted. */
        if (random_one_in(random, 100)) {
            crowd = false;
            form = FORM_OBLONG;
        }
    }
}
