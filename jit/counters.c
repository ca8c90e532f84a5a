#include "jit/counters.h"

#include <sched.h>
#include <stdalign.h>
#include <stdatomic.h>

enum { STRIPES = 256, LINE_PAIR_BYTES = 128 }; /* cores fetch lines in pairs */

static struct {
    alignas(LINE_PAIR_BYTES) atomic_long counts[COUNTER_KINDS];
} stripes[STRIPES];

void counter_add(enum counter counter)
{
    atomic_fetch_add_explicit(&stripes[(unsigned)sched_getcpu() % STRIPES].counts[counter], 1,
                              memory_order_relaxed);
}

long counter_read(enum counter counter)
{
    long total = 0;
    for (int i = 0; i < STRIPES; i++)
        total += atomic_load_explicit(&stripes[i].counts[counter], memory_order_relaxed);
    return total;
}
