/* Format 1 of packed 4-bit weights, written on the host from the words of
 * kernels_src/gemm/packed.h and with none of its code. */
#ifndef TESTS_GPU_SUPPORT_PACKER_H
#define TESTS_GPU_SUPPORT_PACKER_H

#include <stdint.h>

#include <jitgemm.h>

/* One matrix. The arrays are row-major, and have `period` lines, which repeat. */
struct unpacked {
    jit_dtype dtype, activations;
    int64_t lines, depth;
    int64_t group; /* the k that share a scale; a whole row counts as a multiple of 128 */
    int64_t period;
    const uint8_t *codes;       /* one to a byte */
    const uint16_t *scales;     /* their bits */
    const uint8_t *zero_points; /* of JIT_INT4 */
};

/* Of the blocks, without the header. It reads none of the arrays. */
int64_t packer_bytes(const struct unpacked *weights);

void packer_write(const struct unpacked *weights, unsigned char *blocks);

#endif
