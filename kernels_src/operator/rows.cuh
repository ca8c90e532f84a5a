// The kernel of operator/rows.cu.
#pragma once

#include "operator/crews.cuh"
#include "operator/groups.cuh"

#if LANES
#include "operator/slabs.cuh"
#endif

// In a model, a norm's weights are all that it needs from beyond the L2.
template <int FORM>
inline void prefetch_vector(const operator_call &call, int slot)
{
    i64 column = threadIdx.x * (CACHE_LINE_BYTES / sizeof(TypeOf<FORM>));
    if (INPUT_PER(FORM) == PER_COLUMN && blockIdx.x == 0 && column < call.columns)
        prefetch_line(start_of<FORM>(call.inputs[slot], 0, 0) + column);
}

// The lines that a thread's team takes in its rounds. They are `step` apart, so all have one lead.
struct Beat {
    int member, team, part, step, rounds;
    u32 top; // the first line of the block's first team

    explicit Beat(const operator_grid &grid)
    {
        bool is_alone = team_size(grid) > WARP;
        int team_bits = __ffs(team_size(grid)) - 1;
        int teams = is_alone ? 1 : OPERATOR_THREADS >> team_bits;
        member = is_alone ? int(threadIdx.x) : int(threadIdx.x) & (team_size(grid) - 1);
        team = is_alone ? 0 : int(threadIdx.x) >> team_bits;
        u32 block = CLUSTERED ? blockIdx.x / grid.parts : blockIdx.x;
        part = CLUSTERED ? int(blockIdx.x % grid.parts) : 0;
        step = max(teams, LEAD_PERIOD);
        rounds = ROUNDS ? grid.rounds : 1;
        u32 offset = ROUNDS && is_alone ? block % LEAD_PERIOD : 0;
        top = (block - offset) * teams * rounds + offset;
    }
};

// A team that has no line still takes part in the shuffles, with a line that it does not store.
inline void work_on_lines(const operator_arguments &a, const Beat &beat)
{
    const operator_grid &grid = a.grid;
    const u32 lines = u32(grid.lines);
    if (ROUNDS && beat.top >= lines)
        return;
    join_team();
    const u32 first = min(beat.top + beat.team, lines - 1);
    Row row(a.call, first);
    Share share(grid, row, beat.member, beat.part);
#if LANES
    Slabs slabs(a, beat.top, beat.rounds * beat.step);
    slabs.start_loading();
#endif
    Tray tray(grid);
    if (ROUNDS && AHEAD && beat.top + beat.team < lines)
        tray.order(row, share.span(0));
    if (ROUNDS)
        row.keep_vectors(a, share.span(0));
#if LANES
    slabs.wait();
#endif
#pragma unroll 1
    for (int round = 0; round < beat.rounds; round++) {
        u32 line = beat.top + round * beat.step + beat.team;
        if (ROUNDS && line - beat.team >= lines)
            break;
        bool has_next = ROUNDS && round + 1 < beat.rounds && line + beat.step < lines;
        if (ROUNDS)
            row.move_to(line < lines ? line : first);
#if LANES
        slabs.redirect(row, int((line < lines ? line : first) - beat.top));
#else
        if (grid.prefetches && has_next)
            row.prefetch(share.span(0), beat.step);
#endif
        Summary own = !(ROUNDS && AHEAD) ? share.summarise(row) : share.summarise(row, tray, [&] {
            if (has_next)
                tray.order(row, share.span(0), beat.step);
        });
        Summary whole = merge_team(own, grid, round);
        if (line < lines)
            share.finish(row, whole, true);
    }
#if LANES
    slabs.store();
#endif
}

extern "C" __global__ void __launch_bounds__(MOST_THREADS, 1)
    apply(const __grid_constant__ operator_arguments a)
{
    const Beat beat(a.grid);
    prefetch_vector<WEIGHT_FORM>(a.call, SLOT_WEIGHT);
    prefetch_vector<BIAS_FORM>(a.call, SLOT_BIAS);
    wait_for_previous_kernel();
    let_next_kernel_start();
    if (!GROUPED_ROWS || a.grid.stage == STAGE_WHOLE)
        work_on_lines(a, beat);
    else if (REDUCES)
        reduce_in_groups(a);
    else
        work_in_crews(a);
}
