/* Seeded random numbers (SplitMix64), the same on every machine. */
#ifndef TESTS_SUPPORT_RANDOM_H
#define TESTS_SUPPORT_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

struct random {
    uint64_t state;
};

static inline uint64_t random_bits(struct random *random)
{
    uint64_t bits = random->state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* Both ends included. */
static inline int64_t random_between(struct random *random, int64_t lowest, int64_t highest)
{
    return lowest + (int64_t)(random_bits(random) % (uint64_t)(highest - lowest + 1));
}

static inline bool random_one_in(struct random *random, int count)
{
    return random_between(random, 1, count) == 1;
}

#define RANDOM_CHOICE(random, array)                                                               \
    ((array)[random_bits(random) % (sizeof(array) / sizeof((array)[0]))])

/* Close to the standard normal: a sum of four uniform numbers, whose variance is 1/3. */
static inline double random_normal(struct random *random)
{
    const double root_of_three = 1.7320508075688772;
    uint64_t bits = random_bits(random);
    uint64_t sum = (bits & 0xffff) + (bits >> 16 & 0xffff) + (bits >> 32 & 0xffff) + (bits >> 48);
    return ((double)sum / 0xffff - 2) * root_of_three;
}

#endif
