/* jitgemm cache prune and clear. Neither touches a read-only layer, or a file that is not ours. */
#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "jit/eviction.h"
#include "tools/cli/cache.h"
#include "tools/cli/output.h"

struct removal {
    json_int_t files, bytes;
    int failures;
    item_visitor *visit; /* decides on each item */
};

static void remove_item(const struct item *item, void *user)
{
    struct removal *removal = user;
    bool removed = inventory_remove(item);
    /* A folder stays if it holds anything. */
    if (item->kind == NAME_FOLDER)
        return;
    if (removed) {
        removal->files++;
        removal->bytes += item->about.st_size;
    } else if (errno != ENOENT && removal->failures++ == 0) {
        failure_set("cannot remove %s/%s: %s", item->place->path, item->name.text, strerror(errno));
    }
}

/* What is merely refused stays, because a change of its owner or mode brings it back. */
static void remove_if_useless(const struct item *item, void *removal)
{
    bool is_entry = item->kind == NAME_CUBIN || item->kind == NAME_RECORD;
    if (item->kind == NAME_FOLDER || (is_entry && cache_damage(item, NULL)))
        remove_item(item, removal);
}

static void visit_if_ours(const struct item *item, void *user)
{
    struct removal *removal = user;
    if (item->about.st_uid == geteuid() && !item->inherited)
        removal->visit(item, removal);
}

/* What this user wrote before the directory became shared, or while it was, is still read. */
static bool visit_former_place(const struct place *place, void *removal)
{
    if (!place->own)
        inventory_walk(place, visit_if_ours, removal);
    return false;
}

static status remove_each(const struct options *options, struct removal removal)
{
    struct place place;
    TRY(place_own_path(place.path));
    if (place_open_own(false, &place)) {
        inventory_walk(&place, removal.visit, &removal);
        place_close(&place);
    } else if (errno != ENOENT) {
        return FAIL(STATUS_INVALID, "cannot use %s: %s", place.path, strerror(errno));
    }
    places_visit_directory(visit_former_place, &removal);
    if (options->json)
        TRY(output_json(json_pack("{sI sI}", "removed", removal.files, "bytes", removal.bytes)));
    else
        printf("removed %lld file%s, %.1f MiB\n", removal.files, cache_plural(removal.files),
               cache_mib(removal.bytes));
    if (removal.failures > 0)
        return FAIL(STATUS_INVALID, "%s. Files that stay: %d", failure_text(), removal.failures);
    return STATUS_OK;
}

status cache_prune(const struct options *options)
{
    int64_t limit = 0;
    TRY(eviction_limit(&limit));
    struct swept swept = eviction_sweep();
    return remove_each(options,
                       (struct removal){swept.files, swept.bytes, .visit = remove_if_useless});
}

status cache_clear(const struct options *options)
{
    return remove_each(options, (struct removal){.visit = remove_item});
}
