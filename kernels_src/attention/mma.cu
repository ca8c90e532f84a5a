// Attention with mma.sync, for sm_80 and later. A block takes a tile of queries through all their
// keys, and each warp has rows of its own. The parameters are attention/portable.cuh's, and
// BLOCKS_PER_SM, which bounds the registers.
#include "attention/output.cuh"
#include "attention/portable.cuh"

static_assert(WARPS_N == 1);

extern "C" __global__ void __launch_bounds__(THREADS, BLOCKS_PER_SM)
    attention(const __grid_constant__ portable_attention arguments)
{
    const attention_call &call = arguments.call;
    wait_for_previous_kernel();
    let_next_kernel_start();
    for_each_place(arguments.walk, call.kv_heads, [&](Place place) {
        const Tile tile(call, place);
        if (tile.rows() <= 0)
            return;
        Attender attender(tile);
        attender.attend(tile.keys());
#pragma unroll
        for (int i = 0; i < 2 * BANDS; i++) {
            int band = i / 2;
            int half = i % 2;
            Query query = tile.query(attender.row(band, half));
            float normaliser =
                conclude(attender.softmax[band], half, call, tile.sequence, query, tile.column);
            store_row(attender.sums[band], half, normaliser, call, tile.sequence, query,
                      tile.column);
        }
    });
}
