#include "draw_placement.h"

#include "jit/numbers.h"

enum { VECTOR_BYTES = 16, CACHE_LINE_BYTES = 128 };

/* Bits for what is off a multiple of VECTOR_BYTES. */
enum { ODD_ADDRESS = 1, ODD_PITCH = 2, ODD_STRIDE = 4 };

/* What to add to `size`: to reach a multiple of `step` or, if odd, to miss those of `vector`. */
static int64_t draw_extra(struct random *random, int64_t size, int64_t step, int64_t vector,
                          bool odd)
{
    if (odd && size % vector != 0 && random_one_in(random, 2))
        return 0;
    if (odd)
        return round_up(size, vector) - size + random_between(random, 1, vector - 1);
    int64_t spare = random_one_in(random, 2) ? 0 : random_between(random, 1, 3);
    return round_up(size, step) - size + spare * step;
}

static enum batching draw_batching(struct random *random, enum role role)
{
    if (role != ROLE_D && random_one_in(random, 4))
        return BATCH_SHARED;
    return random_one_in(random, 3) ? BATCH_INTERLEAVED : BATCH_STACKED;
}

static void place(struct random *random, struct call *call, enum role role, bool aligned)
{
    struct placement *placement = call_placement(call, role);
    *placement = (struct placement){.batching = draw_batching(random, role)};
    struct matrix_shape shape = call_shape(call, role);
    struct layout packed = shape_layout(&shape);
    int64_t vector = VECTOR_BYTES / element_bytes(shape.dtype);
    int64_t step = random_one_in(random, 3) ? CACHE_LINE_BYTES / VECTOR_BYTES * vector : vector;
    int64_t all_odd = ODD_ADDRESS | ODD_PITCH | (packed.copies > 1 ? ODD_STRIDE : 0);
    int64_t odd = aligned ? 0 : random_between(random, 1, all_odd);

    /* Padding sets the shorter of the pitch and the stride, and the gap the longer. */
    placement->offset = draw_extra(random, 0, step, vector, odd & ODD_ADDRESS);
    placement->padding = draw_extra(random, max64(1, packed.length), step, vector,
                                    odd & (packed.interleaved ? ODD_STRIDE : ODD_PITCH));
    shape.placement = *placement;
    struct layout padded = shape_layout(&shape);
    placement->gap = draw_extra(random, packed.interleaved ? padded.ld : padded.stride, step,
                                vector, odd & (packed.interleaved ? ODD_PITCH : ODD_STRIDE));
}

void draw_placements(struct random *random, bool aligned, struct call *call)
{
    int64_t odd_factors = aligned ? 0 : random_between(random, 1, 3);
    place(random, call, ROLE_A, !(odd_factors & 1));
    place(random, call, ROLE_B, !(odd_factors & 2));

    /* One unaligned matrix takes all of them off the fast path. */
    bool all_aligned = random_one_in(random, 2);
    for (enum role role = ROLE_C; role < ROLES; role++)
        if (call_has(call, role) && call_placement(call, role))
            place(random, call, role, all_aligned || random_one_in(random, 3));
}
