/* The order of attention's tiles. The host and the kernels both read this file.
 *
 * A strand is the tiles that one head of one sequence has, for one part of the output's columns.
 * Under a causal mask its later tiles are longer. */
#ifndef KERNELS_ATTENTION_WALK_H
#define KERNELS_ATTENTION_WALK_H

struct attention_walk {
    unsigned strands, tiles;
    /* So many strands go together, their longest tiles first, and workers take them back and forth.
     * With 0, strands go one by one, and each worker takes a long tile and then its short twin. */
    unsigned section;
};

#endif
