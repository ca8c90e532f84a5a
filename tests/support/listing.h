/* Reads shape files into text. Needs an open scratch folder. */
#ifndef TESTS_SUPPORT_LISTING_H
#define TESTS_SUPPORT_LISTING_H

#include "host/shapes/shapes.h"
#include "tests/support/check.h"
#include "tests/support/scratch.h"

/* Of the last file read. */
extern struct listing {
    char text[8192]; /* a line for each problem, as in "37x192x576,dtype=bf16,trans=nt" */
    int count;
    struct shapes_tally tally;
} listing;

/* The options may be NULL. */
status listing_read(const char *path, const struct shapes_options *options);

/* Reads the text as a file named "input". */
status listing_read_text(const char *text, const struct shapes_options *options);

/* The text with the first `from` replaced. It lasts until the next call, which may be given it. */
const char *replaced(const char *text, const char *from, const char *to);

/* That is the one reason, and there are so many calls of it. */
#define assert_unserved(reason, count)                                                             \
    do {                                                                                           \
        assert_int_equal(listing.tally.unserved[reason].calls, count);                             \
        assert_int_equal(shapes_unserved(&listing.tally), count);                                  \
    } while (0)

#endif
