#include "tests/support/listing.h"

#include <inttypes.h>
#include <unistd.h>

#include "jit/text.h"

struct listing listing;

static status list(const struct problem *problem, void *user)
{
    (void)user;
    if (listing.count++ < 100)
        text_append(listing.text, sizeof listing.text, "%" PRId64 "x%" PRId64 "x%" PRId64 "%s\n",
                    problem->values[0], problem->values[1], problem->values[2],
                    strstr(problem_format(problem).text, ",dtype="));
    return STATUS_OK;
}

status listing_read(const char *path, const struct shapes_options *options)
{
    listing = (struct listing){0};
    return shapes_read(path, options, list, NULL, &listing.tally);
}

status listing_read_text(const char *text, const struct shapes_options *options)
{
    /* Some file systems wait for the disk when a file is overwritten. */
    unlink(scratch_path("input").text);
    return listing_read(scratch_write("input", text).text, options);
}

const char *replaced(const char *text, const char *from, const char *to)
{
    static char *result;
    char *made = NULL;
    const char *at = strstr(text, from);
    assert_that(at, "\"%s\" is not in \"%.2000s\"", from, text);
    assert_true(asprintf(&made, "%.*s%s%s", (int)(at - text), text, to, at + strlen(from)) >= 0);
    free(result);
    result = made;
    return result;
}
