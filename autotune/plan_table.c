#include "autotune/plan_table.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

enum { WAYS = 16, SETS = PLAN_TABLE_SIZE / WAYS };
enum { WORDS = sizeof(struct table_entry) / sizeof(uint64_t) };

/* A sequence lock: readers copy the words and then see whether a writer came between. So they write
 * to no shared line, and a slot can be reused with no wait for them. */
struct slot {
    atomic_ullong version; /* odd during a write */
    atomic_bool used;      /* since the hand last passed */
    _Atomic uint64_t words[WORDS];
};

struct set {
    _Atomic uint64_t hashes[WAYS]; /* 0 for a way with no slot */
    _Atomic(struct slot *) slots[WAYS];
    unsigned hand;
};

static struct set sets[SETS];
static pthread_mutex_t writing = PTHREAD_MUTEX_INITIALIZER;

static uint64_t hash_of(unsigned long long context, const struct problem *problem,
                        enum plan_role role)
{
    return XXH3_64bits_withSeed(problem, sizeof *problem, 2 * context + role) | 1ULL << 63;
}

static bool read_slot(struct slot *slot, struct table_entry *entry)
{
    unsigned long long version = atomic_load_explicit(&slot->version, memory_order_acquire);
#pragma GCC unroll 16
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t word = atomic_load_explicit(&slot->words[i], memory_order_acquire);
        memcpy((char *)entry + i * sizeof word, &word, sizeof word);
    }
    return version % 2 == 0 &&
           version == atomic_load_explicit(&slot->version, memory_order_relaxed);
}

static void write_slot(struct slot *slot, const struct table_entry *entry)
{
    slot->version++;
    for (size_t i = 0; i < WORDS; i++) {
        uint64_t word = 0;
        memcpy(&word, (const char *)entry + i * sizeof word, sizeof word);
        atomic_store_explicit(&slot->words[i], word, memory_order_release);
    }
    slot->version++;
}

bool plan_table_find(const struct context *context, const struct problem *problem,
                     enum plan_role role, struct table_entry *entry)
{
    uint64_t hash = hash_of(context->serial, problem, role);
    struct set *set = &sets[hash % SETS];
    for (int way = 0; way < WAYS; way++) {
        if (atomic_load_explicit(&set->hashes[way], memory_order_acquire) != hash)
            continue;
        struct slot *slot = atomic_load_explicit(&set->slots[way], memory_order_acquire);
        if (!read_slot(slot, entry) || entry->context != context->serial || entry->role != role ||
            !problem_equal(&entry->plan.problem, problem))
            return false;
        if (!atomic_load_explicit(&slot->used, memory_order_relaxed))
            atomic_store_explicit(&slot->used, true, memory_order_relaxed);
        return true;
    }
    return false;
}

static unsigned choose_way(struct set *set, uint64_t hash)
{
    for (unsigned way = 0; way < WAYS; way++)
        if (set->hashes[way] == hash)
            return way;
    for (unsigned way = 0; way < WAYS; way++)
        if (!set->slots[way])
            return way;
    /* One round at most: readers may mark slots again behind the hand. */
    for (int i = 0; i < WAYS; i++, set->hand++) {
        struct slot *slot = set->slots[set->hand % WAYS];
        if (!atomic_exchange(&slot->used, false))
            break;
    }
    return set->hand++ % WAYS;
}

void plan_table_put(const struct table_entry *entry)
{
    uint64_t hash = hash_of(entry->context, &entry->plan.problem, entry->role);
    struct set *set = &sets[hash % SETS];
    pthread_mutex_lock(&writing);
    unsigned way = choose_way(set, hash);
    struct slot *slot = set->slots[way];
    if (!slot)
        set->slots[way] = slot = calloc(1, sizeof *slot);
    if (slot) {
        write_slot(slot, entry);
        set->hashes[way] = hash;
    }
    pthread_mutex_unlock(&writing);
}

void plan_table_release(const struct context *context)
{
    for (struct set *set = sets; set < sets + SETS; set++) {
        for (int way = 0; way < WAYS; way++) {
            struct slot *slot = set->slots[way];
            struct table_entry entry;
            if (slot && read_slot(slot, &entry) && entry.context == context->serial) {
                set->hashes[way] = 0;
                set->slots[way] = NULL;
                free(slot);
            }
        }
    }
}
