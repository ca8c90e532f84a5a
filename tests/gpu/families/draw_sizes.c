#include "draw_sizes.h"

#include "jit/numbers.h"

/* Of all operands together, which the host fills, copies and checks. */
enum { MOST_BYTES = 96 << 20, MOST_BATCH_BYTES = 24 << 20 };

/* 1, or next to a multiple of a likely tile size. */
static int64_t draw_edge(struct random *random)
{
    static const int steps[] = {8, 16, 64, 64, 128, 128, 192, 256};
    if (random_one_in(random, 8))
        return 1;
    int64_t step = RANDOM_CHOICE(random, steps);
    int64_t multiple = random_between(random, 1, step < 64 ? 16 : 3);
    return step * multiple + random_between(random, -1, 1);
}

static void draw_one_product(struct random *random, struct call *call)
{
    enum { THIN = 4 };
    static const int64_t kinds[][3][2] = {
        {{1, 700}, {1, 700}, {1, 1200}},        {{1, 700}, {1, 700}, {1, 1200}},
        {{1, 300}, {1, 300}, {1, 40}},          {{1, 70}, {1, 70}, {1, 300}},
        {{1500, 4200}, {1500, 4200}, {1, 500}}, /* several waves of the largest tiles */
        {{1, 40}, {500, 6000}, {64, 1500}},     {{500, 6000}, {1, 40}, {64, 1500}},
        {{1, 200}, {1, 200}, {2000, 14000}},
    };
    const int64_t(*ranges)[2] = random_one_in(random, 4) ? NULL : RANDOM_CHOICE(random, kinds);
    int64_t *sizes[] = {&call->m, &call->n, &call->k};
    for (int i = 0; i < COUNT_OF(sizes); i++) {
        *sizes[i] = ranges ? random_between(random, ranges[i][0], ranges[i][1]) : draw_edge(random);
        /* Fast paths want whole 16-byte pieces, which chance would seldom give. */
        if (random_one_in(random, 3))
            *sizes[i] = round_up(*sizes[i], random_one_in(random, 3) ? 64 : 8);
    }
    if (random_one_in(random, 8))
        *(random_one_in(random, 2) ? &call->m : &call->n) = random_between(random, 1, THIN);
    int64_t *paired = call->column_major ? &call->m : &call->n;
    if (call->gated)
        *paired = round_up(*paired, 2);
}

static int64_t count_bytes(const struct call *call)
{
    int64_t bytes = 0;
    for (enum role role = 0; role < ROLES; role++) {
        if (call_has(call, role)) {
            struct matrix_shape shape = call_shape(call, role);
            bytes += shape.rows * shape.columns * element_bytes(shape.dtype);
        }
    }
    return bytes;
}

void draw_sizes(struct random *random, struct call *call)
{
    static const int longest_batches[] = {3, 8, 40, 300};
    do
        draw_one_product(random, call);
    while (count_bytes(call) > MOST_BYTES);
    int64_t longest = RANDOM_CHOICE(random, longest_batches);
    longest = min64(longest, MOST_BATCH_BYTES / count_bytes(call));
    call->batch = longest > 1 && random_one_in(random, 3) ? random_between(random, 2, longest) : 1;
}
