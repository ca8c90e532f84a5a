/* Reads the files in which people hold their problems. docs/shape-files.md describes each kind. */
#ifndef HOST_SHAPES_SHAPES_H
#define HOST_SHAPES_SHAPES_H

#include "host/pattern.h"

enum { SHAPES_GROUP_SIZE = 64, SHAPES_NOTE_SIZE = 512 };

/* Zero is the default of each. */
struct shapes_options {
    /* For problems that leave the field unsaid, as a pattern writes it. */
    const char *dtype, *trans, *beta;
    /* For a model's configuration. `tokens` is a list of sizes and ranges. */
    const char *tokens;
    int64_t tensor_parallel;
    bool only_fused, only_separate;
    bool with_attention;
    int64_t context; /* the most keys that a sequence has */
    /* A CSV's rows are all visited, even those that repeat a problem. */
    bool repeated_rows;
    /* Called before a CSV row's problems, with the visitor's `user`. The group is printable UTF-8
     * that fits in SHAPES_GROUP_SIZE, and is empty for none. */
    void (*enter_group)(const char *group, void *user);
};

/* Why a call in a file gives no problem. */
enum unserved {
    UNSERVED_TYPE,
    UNSERVED_EPILOGUE,
    UNSERVED_SCALING,
    UNSERVED_LAYOUT,
    UNSERVED_OPERATION,
    UNSERVED_INVALID,
    UNSERVED_INCOMPLETE,
    UNSERVED_REASONS
};

/* What one file held, besides its problems. */
struct shapes_tally {
    struct {
        int64_t calls;
        int64_t line;                   /* of the first */
        char example[SHAPES_NOTE_SIZE]; /* what that one has, in printable ASCII */
    } unserved[UNSERVED_REASONS];
    char note[SHAPES_NOTE_SIZE]; /* what was ignored or assumed; empty if nothing */
};

static inline int64_t shapes_unserved(const struct shapes_tally *tally)
{
    int64_t calls = 0;
    for (int i = 0; i < UNSERVED_REASONS; i++)
        calls += tally->unserved[i].calls;
    return calls;
}

/* Visits each distinct problem of the file once, settled, and stops at the first failure. That is
 * prefixed with the path and the line, the visitor's too. A log may hold no problem at all.
 * `options` and `tally` may be NULL. The file is read once, so it may be a pipe. */
status shapes_read(const char *path, const struct shapes_options *options,
                   status (*visit)(const struct problem *problem, void *user), void *user,
                   struct shapes_tally *tally);

/* Gives the pattern the options' dtype, trans and beta, where it has none. */
status shapes_fill(struct pattern *pattern, const struct shapes_options *options);

#endif
