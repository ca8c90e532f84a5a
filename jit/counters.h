/* Process-wide tallies of the expensive steps. */
#ifndef JIT_COUNTERS_H
#define JIT_COUNTERS_H

enum counter {
    COUNTER_COMPILED, /* kernels that NVRTC compiled */
    COUNTER_TUNED,    /* races run to the end */
    COUNTER_KINDS
};

void counter_add(enum counter counter);
long counter_read(enum counter counter);

#endif
