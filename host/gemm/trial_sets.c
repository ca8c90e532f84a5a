#include "host/gemm/trial_sets.h"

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

/* The problem does not say whether a batch shares an input, so each matrix gets its own. */
static status append_input(struct set_layout *layout, const struct gemm *g, int index)
{
    struct gemm_input input = gemm_input_of(g, index);
    int64_t columns = index == INPUT_BIAS ? g->n : gemm_out_columns(g);
    struct operand operand = {{g->m, columns}, g->batch, input.dtype, g->align_c};
    if (input.per != PER_ELEMENT) {
        int64_t length = input.per == PER_ROW ? g->m : input.per == PER_COLUMN ? columns : 1;
        operand.extent = (struct extent){1, length};
        operand.alignment = gemm_alignment(0);
    }
    TRY(append(layout, SET_INPUTS + index, operand));
    if (input.per != PER_ELEMENT)
        layout->places[SET_INPUTS + index].ld = 0;
    return STATUS_OK;
}

status set_lay_out(const struct gemm *g, struct set_layout *layout)
{
    enum gemm_dtype in = gemm_storage(g->dtype);
    enum gemm_dtype out = gemm_out_type(g);
    const struct operand a = {gemm_extent_a(g), gemm_copies(g, GEMM_BROADCAST_A), in, g->align_a};
    const struct operand b = {gemm_extent_b(g), gemm_copies(g, GEMM_BROADCAST_B), in, g->align_b};
    const struct operand c = {{g->m, g->n}, g->batch, out, g->align_c};
    const struct operand d = {{g->m, gemm_out_columns(g)}, g->batch, out, g->align_c};
    *layout = (struct set_layout){0};
    TRY(append(layout, SET_A, a));
    TRY(append(layout, SET_B, b));
    if (g->reads_c && g->gated)
        TRY(append(layout, SET_C, c));
    TRY(append(layout, SET_D, d));
    for (int i = 0; i < EPILOGUE_INPUTS; i++)
        if (g->inputs[i])
            TRY(append_input(layout, g, i));
    return STATUS_OK;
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
    for (int i = 0; i < EPILOGUE_INPUTS; i++) {
        const struct set_place *input = &layout->places[SET_INPUTS + i];
        if (input->end)
            operands.inputs[i] =
                (struct gemm_matrix){(void *)(address + input->offset), input->ld, input->stride};
    }
    return operands;
}
