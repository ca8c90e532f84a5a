// Deals a walk's tiles to the blocks of a grid of any size.
//
// Parameter: COLUMNS, of the output, that a tile has.
#pragma once

#include "attention/sequence.cuh"
#include "attention/walk.h"

constexpr int PARTS = ceil_div(DIM, COLUMNS);

struct Place {
    int batch, head, column, tile;

    static Place of(u32 strand, u32 tile, u32 heads)
    {
        u32 head = strand / PARTS;
        return {int(head / heads), int(head % heads), int(strand % PARTS * COLUMNS), int(tile)};
    }
};

template <class Visit>
inline void for_each_place(const attention_walk &walk, u32 heads, Visit visit)
{
    u32 worker = blockIdx.x;
    u32 workers = gridDim.x;
#pragma unroll 1
    for (u32 round = 0;; round++) {
        u32 strand;
        u32 tile;
        if (walk.section) {
            u32 index = round * workers + (round % 2 ? workers - 1 - worker : worker);
            if (index >= walk.strands * walk.tiles)
                return;
            u32 first = index / (walk.section * walk.tiles) * walk.section;
            u32 width = smaller(walk.section, walk.strands - first);
            u32 rest = index - first * walk.tiles;
            strand = first + rest % width;
            tile = walk.tiles - 1 - rest / width;
        } else {
            u32 pairs = ceil_div(walk.tiles, 2u);
            u32 pair = round / 2 * workers + worker;
            strand = pair / pairs;
            if (strand >= walk.strands)
                return;
            u32 twin = pair % pairs;
            tile = round % 2 ? twin : walk.tiles - 1 - twin;
            if (round % 2 && 2 * twin + 1 == walk.tiles)
                continue;
        }
        visit(Place::of(strand, tile, heads));
    }
}
