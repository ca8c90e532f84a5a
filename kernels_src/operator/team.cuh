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

    static Parcel of(Summary summary)
    {
        Parcel parcel = {};
        parcel.summary = summary;
        return parcel;
    }
};
static_assert(sizeof(Parcel) == SUMMARY_BYTES);

// Every warp merges `count` summaries, which read(i) gives.
template <class Read>
inline Summary merge_few(int count, Read read)
{
    int lanes = 1 << (32 - __clz(count - 1));
    int i = int(threadIdx.x) & (lanes - 1);
    return (i < count ? read(i) : Summary{}).across({lanes});
}

inline int team_size([[maybe_unused]] const operator_grid &grid)
{
    return TEAM ? TEAM : grid.team;
}

#if CLUSTERED
// Where a block receives the summaries of its cluster's blocks, in odd and in even turns. No block
// can send for the turn after next before all have read this turn's.
struct Inbox {
    Quad parcels[2][MOST_SPLIT];
    u64 barriers[2];
};
__shared__ Inbox inbox;

// Must be followed by a merge.
inline void join_team()
{
    if (threadIdx.x < 2) {
        mbarrier_init(shared_address(inbox.barriers + threadIdx.x), 1);
        mbarrier_publish();
    }
    cluster_arrive();
}

inline Summary merge_cluster(Summary summary, int blocks, int turn)
{
    Quad *parcels = inbox.parcels[turn & 1];
    u32 barrier = shared_address(inbox.barriers + (turn & 1));
    if (turn == 0)
        cluster_wait();
    if (threadIdx.x == 0)
        mbarrier_expect(barrier, blocks * SUMMARY_BYTES);
    if (int(threadIdx.x) < blocks)
        send_to_cluster(cluster_address(shared_address(parcels + cluster_rank()), threadIdx.x),
                        Parcel::of(summary).quad, cluster_address(barrier, threadIdx.x));
    mbarrier_wait(barrier, turn >> 1 & 1);
    return merge_few(blocks, [&](int rank) { return Parcel{parcels[rank]}.summary; });
}
#else
inline void join_team()
{
}
#endif

// A team of more than a warp is the whole block, whose calls count their `turn`s from 0.
inline Summary merge_team(Summary summary, const operator_grid &grid, [[maybe_unused]] int turn)
{
    if (LANES || team_size(grid) <= WARP)
        return summary.across({team_size(grid)});
    summary = summary.across({WARP});
#if !LANES
    __shared__ Quad parcels[2][WARP];
    auto *summaries = reinterpret_cast<Parcel *>(parcels[turn & 1]);
    if (threadIdx.x % WARP == 0)
        summaries[threadIdx.x / WARP].summary = summary;
    __syncthreads();
    summary = merge_few(team_size(grid) / WARP, [&](int warp) { return summaries[warp].summary; });
#endif
#if CLUSTERED
    summary = merge_cluster(summary, grid.parts, turn);
#endif
    return summary;
}
