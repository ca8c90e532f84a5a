#include "traits.h"

#include <assert.h>
#include <math.h>

#include "forced.h"
#include "jit/numbers.h"

struct trait_list {
    int64_t values[TRAIT_KINDS];
};

/* 0 to 3, for 2 bytes to 16 or more. */
static int64_t alignment_class(int64_t bytes)
{
    return ilogb((double)min64(bytes, 16)) - 1;
}

static struct trait_list traits_of(const struct call *call)
{
    struct problem problem = problem_of(call);
    struct gemm g = gemm_of(&problem);
    int64_t layout = call->column_major;
    int64_t batched = g.batch > 1;
    int64_t width = element_bytes(call->dtype) / 4;
    int64_t out_width = element_bytes(call_out(call)) / 4;
    int64_t unaligned = (g.align_a < 16) + 2 * (g.align_b < 16) + 4 * (g.align_c < 16);
    int64_t extra = 0;
    for (int i = INPUT_EXTRA; i < EPILOGUE_INPUTS && !extra; i++)
        extra = gemm_input_of(&g, i).per;
    return (struct trait_list){{
        4 * width + alignment_class(g.align_a),
        4 * width + alignment_class(g.align_b),
        8 * out_width + 2 * alignment_class(g.align_c) + g.reads_c,
        8 * width + gemm_out_type(&g),
        2 * (call->device_alpha + 2 * (int64_t)call->device_beta) + g.reads_c,
        g.activation,
        4 * g.gated + 2 * g.reads_c + layout,
        4 * g.gated + alignment_class(g.align_c),
        2 * (int64_t)gemm_input_of(&g, INPUT_BIAS).per + g.gated,
        2 * (int64_t)gemm_input_of(&g, INPUT_RESIDUAL).per + g.gated,
        2 * (int64_t)gemm_input_of(&g, INPUT_RESIDUAL).per + g.reads_c,
        extra,
        call->formula ? 2 + 2 * (call->formula - formulas) + layout : 0,
        call->formula ? 1 + 2 * g.gated + batched : 0,
        batched ? 1 + g.broadcast : 0,
        batched ? 1 + 2 * width + call_is_fused(call) : 0,
        batched ? 1 + g.trans : 0,
        batched ? 1 + unaligned : 0,
        2 * batched + (g.sms > 0),
        2 * g.gated + (g.m > g.n),
    }};
}

int traits_count_fresh(const struct traits *traits, const struct call *call)
{
    struct trait_list list = traits_of(call);
    int fresh = 0;
    for (int kind = 0; kind < TRAIT_KINDS; kind++) {
        assert(list.values[kind] < TRAIT_VALUES);
        fresh += !traits->met[kind][list.values[kind]];
    }
    return fresh;
}

void traits_note(struct traits *traits, const struct call *call)
{
    struct trait_list list = traits_of(call);
    for (int kind = 0; kind < TRAIT_KINDS; kind++)
        traits->met[kind][list.values[kind]] = true;
}
