#include "host/gemm/trial_sets.h"

#include <stdlib.h>

#include "jit/numbers.h"

enum { GUARD_BYTES = 256 };

struct operand {
    struct extent extent;
    int64_t copies;
    enum gemm_dtype dtype;
    int64_t alignment;
};

/* Packed rows if they have the alignment, and an address that has no more than it. */
static status append(struct set_layout *layout, int index, struct operand operand)
{
    int bytes = gemm_element_bytes(operand.dtype);
    int64_t alignment = max64(operand.alignment, bytes);
    int64_t pitch = round_up(operand.extent.columns * bytes, alignment);
    if (!gemm_addressable(operand.extent.rows, pitch, 1) ||
        !gemm_addressable(operand.copies, operand.extent.rows * pitch, 1))
        return FAIL(STATUS_NO_MEMORY, "no GPU has room for the scratch operands");
    int64_t stride = operand.extent.rows * pitch;
    bool is_exact = alignment == gemm_alignment(0) || gemm_alignment(pitch) == alignment;
    int64_t offset = layout->bytes + GUARD_BYTES + (is_exact ? 0 : alignment);
    layout->places[index] = (struct set_place){
        .start = layout->bytes,
        .offset = offset,
        .end = round_up(offset + operand.copies * stride, GUARD_BYTES) + GUARD_BYTES,
        .ld = max64(pitch / bytes, 1),
        .stride = operand.copies > 1 ? stride / bytes : 0,
        .dtype = operand.dtype,
    };
    layout->bytes = layout->places[index].end;
    return STATUS_OK;
}

static status append_vector(struct set_layout *layout, int index, int64_t length, int64_t copies,
                            enum gemm_dtype dtype)
{
    TRY(append(layout, index, (struct operand){{1, length}, copies, dtype, gemm_alignment(0)}));
    layout->places[index].ld = 0;
    return STATUS_OK;
}

/* The problem does not say whether a batch shares an input, so each matrix gets its own. */
static status append_input(struct set_layout *layout, const struct gemm *g, int index)
{
    struct gemm_input input = gemm_input_of(g, index);
    int64_t columns = index == INPUT_BIAS ? g->n : gemm_out_columns(g);
    int place = SET_INPUTS + index;
    if (input.per == PER_ELEMENT)
        return append(
            layout, place,
            (struct operand){{g->m, columns}, gemm_out_copies(g), input.dtype, g->align_c});
    if (input.per == PER_ROW)
        return append_vector(layout, place, g->m, gemm_out_copies(g), input.dtype);
    return append_vector(layout, place, input.per == PER_COLUMN ? columns : 1, g->batch,
                         input.dtype);
}

/* `side` is 0 for A and 1 for B. */
static status append_scales(struct set_layout *layout, const struct gemm *g, int side)
{
    struct extent extent = gemm_extent_scales(g, side);
    TRY(append_vector(layout, SET_SCALES + side, extent.rows * extent.columns,
                      side ? g->batch : gemm_out_copies(g), GEMM_F32));
    if (gemm_has_block_scales(g))
        layout->places[SET_SCALES + side].ld = extent.columns;
    return STATUS_OK;
}

static status append_b(struct set_layout *layout, const struct gemm *g)
{
    int64_t copies = gemm_copies(g, GEMM_BROADCAST_B);
    if (!gemm_is_packed(g))
        return append(
            layout, SET_B,
            (struct operand){gemm_extent_b(g), copies, gemm_storage(gemm_b_type(g)), g->align_b});
    return append_vector(layout, SET_B, gemm_packed_bytes(g), copies, GEMM_I8);
}

status set_lay_out(const struct gemm *g, struct set_layout *layout)
{
    enum gemm_dtype in = gemm_storage(g->dtype);
    enum gemm_dtype out = gemm_out_type(g);
    const struct operand a = {gemm_extent_a(g), gemm_copies(g, GEMM_BROADCAST_A), in, g->align_a};
    const struct operand c = {{g->m, g->n}, gemm_out_copies(g), out, g->align_c};
    const struct operand d = {{g->m, gemm_out_columns(g)}, gemm_out_copies(g), out, g->align_c};
    *layout = (struct set_layout){0};
    TRY(append(layout, SET_A, a));
    TRY(append_b(layout, g));
    if (g->reads_c && g->gated)
        TRY(append(layout, SET_C, c));
    TRY(append(layout, SET_D, d));
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        if (g->inputs[i])
            TRY(append_input(layout, g, i));
    for (int side = 0; side < COUNT_OF(g->scales); side++)
        if (g->scales[side])
            TRY(append_scales(layout, g, side));
    return STATUS_OK;
}

static struct gemm_matrix matrix_at(const struct set_place *place, CUdeviceptr address)
{
    return (struct gemm_matrix){place->end ? (void *)(address + place->offset) : NULL, place->ld,
                                place->stride};
}

struct gemm_operands set_operands(const struct set_layout *layout, CUdeviceptr address)
{
    const struct set_place *a = &layout->places[SET_A];
    const struct set_place *b = &layout->places[SET_B];
    const struct set_place *d = &layout->places[SET_D];
    const struct set_place *c = layout->places[SET_C].end ? &layout->places[SET_C] : d;
    struct gemm_operands operands = {
        .a = (void *)(address + a->offset),
        .b = (void *)(address + b->offset),
        .c = (void *)(address + c->offset),
        .d = (void *)(address + d->offset),
        .lda = a->ld,
        .ldb = b->ld,
        .ldc = c->ld,
        .ldd = d->ld,
        .stride_a = a->stride,
        .stride_b = b->stride,
        .stride_c = c->stride,
        .stride_d = d->stride,
    };
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        operands.inputs[i] = matrix_at(&layout->places[SET_INPUTS + i], address);
    for (int side = 0; side < COUNT_OF(operands.scales); side++)
        operands.scales[side] = matrix_at(&layout->places[SET_SCALES + side], address);
    return operands;
}

void set_route(const struct gemm *g, int32_t *rows)
{
    unsigned short seed[3] = {0x330e, 0xabcd, 0x1234};
    memset(rows, 0, (size_t)g->batch * sizeof *rows);
    for (int64_t row = 0; row < g->m; row++)
        rows[(int64_t)(erand48(seed) * (double)g->batch)]++;
}
