// A reduction of rows that groups of blocks share. One launch leaves a summary of each part in the
// workspace, and a second merges those.
//
// Parameters: those of operator/share.cuh.
#pragma once

#include "operator/share.cuh"

inline void reduce_in_groups(const operator_arguments &a)
{
    const u32 parts = a.grid.parts;
    const bool summarises = a.grid.stage == STAGE_SUMMARISE;
    auto *summaries = static_cast<Parcel *>(a.grid.workspace);
    Row row(a.call, summarises ? blockIdx.x / parts : blockIdx.x);
    Share share(a.grid, row, int(threadIdx.x), summarises ? int(blockIdx.x % parts) : 0);
    if (summarises) {
        Summary part = merge_team(share.summarise(row), a.grid, 0);
        if (threadIdx.x == 0)
            summaries[blockIdx.x].summary = part;
        return;
    }
    Summary whole;
    for (u32 i = threadIdx.x; i < parts; i += blockDim.x)
        whole = whole.merged(summaries[blockIdx.x * parts + i].summary);
    share.finish(row, merge_team(whole, a.grid, 0), false);
}
