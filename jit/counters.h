/* Process-wide tallies. */
#ifndef JIT_COUNTERS_H
#define JIT_COUNTERS_H

enum counter {
    COUNTER_COMPILED,  /* kernels that NVRTC compiled */
    COUNTER_TUNED,     /* races that gave a winner */
    COUNTER_HITS,      /* calls that found their plan in the table */
    COUNTER_COLD,      /* calls that did not */
    COUNTER_MISSES,    /* problems that were planned with no record to go by */
    COUNTER_LOADED,    /* modules */
    COUNTER_FALLBACKS, /* calls that went without the workspace that they wanted */
    COUNTER_KINDS
};

/* Threads on different cores share no cache line here. */
void counter_add(enum counter counter);
long counter_read(enum counter counter);

#endif
