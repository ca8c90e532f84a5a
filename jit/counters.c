#include "jit/counters.h"

#include <stdatomic.h>

static atomic_long counters[COUNTER_KINDS];

void counter_add(enum counter counter)
{
    atomic_fetch_add(&counters[counter], 1);
}

long counter_read(enum counter counter)
{
    return atomic_load(&counters[counter]);
}
