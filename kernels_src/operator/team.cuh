// Merges the summaries of the threads that share a row: some lanes of a warp, a block, or a
// cluster.
//
// Parameters: LANES, TEAM, CLUSTERED, and those of operator/summary.cuh.
#pragma once

#include "device/shared.cuh"
#include "operator/summary.cuh"

// A summary in shared or global memory.
union Parcel {
    Quad quad;
    Summary summary;
};
static_assert(sizeof(Parcel) == SUMMARY_BYTES);

template <class Move>
inline Summary from_another_lane(Summary summary, Move move)
{
    constexpr int count = sizeof(Summary) / sizeof(u32);
    struct Words {
        u32 at[count];
    };
    auto words = bits_as<Words>(summary);
#pragma unroll
    for (int i = 0; i < count; i++)
        words.at[i] = move(words.at[i]);
    return bits_as<Summary>(words);
}

// `lanes` is a power of two. All of them get the same bits.
inline Summary merge_lanes(Summary summary, int lanes)
{
#pragma unroll
    for (int gap = 1; gap < WARP; gap *= 2) {
        if (gap >= lanes)
            break;
        summary = summary.merged(from_another_lane(
            summary, [=](u32 word) { return __shfl_xor_sync(ALL_LANES, word, gap); }));
    }
    return from_another_lane(summary,
                             [=](u32 word) { return __shfl_sync(ALL_LANES, word, 0, lanes); });
}

// Every warp merges `count` summaries, which read(i) gives.
template <class Read>
inline Summary merge_few(int count, Read read)
{
    int lanes = 1 << (32 - __clz(count - 1));
    int i = int(threadIdx.x) & (lanes - 1);
    return merge_lanes(i < count ? read(i) : Summary{}, lanes);
}

inline int team_size([[maybe_unused]] const operator_grid &grid)
{
    return TEAM ? TEAM : grid.team;
}

// A team of more than a warp is the whole block, whose calls must have odd and even `turn`s by
// turns. A cluster ends with leave_team, since others may still be reading its shared memory.
inline Summary merge_team(Summary summary, const operator_grid &grid, [[maybe_unused]] int turn)
{
    summary = merge_lanes(summary, min(team_size(grid), WARP));
#if !LANES
    __shared__ Quad parcels[2][WARP + 1];
    auto *summaries = reinterpret_cast<Parcel *>(parcels[turn % 2]);
    if (team_size(grid) > WARP) {
        if (threadIdx.x % WARP == 0)
            summaries[threadIdx.x / WARP].summary = summary;
        __syncthreads();
        summary =
            merge_few(team_size(grid) / WARP, [&](int warp) { return summaries[warp].summary; });
    }
#endif
#if CLUSTERED
    if (threadIdx.x == 0)
        summaries[WARP].summary = summary;
    cluster_share();
    summary = merge_few(grid.parts, [&](int rank) {
        return Parcel{load_from_cluster(cluster_address(shared_address(summaries + WARP), rank))}
            .summary;
    });
#endif
    return summary;
}

inline void leave_team()
{
#if CLUSTERED
    cluster_arrive();
    cluster_wait();
#endif
}
