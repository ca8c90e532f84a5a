/* jitgemm cache import: checks every bundle, and only then merges them in order. */
#include <stdlib.h>

#include "autotune/import.h"
#include "jit/bundle_file.h"
#include "tools/cli/cache.h"
#include "tools/cli/output.h"

struct bundle {
    char *data;
    size_t size;
};

static status import_all(char *const *paths, struct bundle *bundles, int count,
                         struct imported *imported)
{
    for (int i = 0; i < count; i++) {
        status outcome = bundle_file_read(paths[i], &bundles[i].data, &bundles[i].size);
        if (outcome == STATUS_OK)
            outcome = import_check(bundles[i].data, bundles[i].size);
        if (outcome != STATUS_OK)
            return FAIL(outcome, "%s: %s. Nothing was imported", paths[i], failure_text());
    }
    for (int i = 0; i < count; i++)
        TRY(import_merge(bundles[i].data, bundles[i].size, false, imported));
    return STATUS_OK;
}

status cache_import(const struct options *options)
{
    char path[PATH_MAX];
    TRY(place_own_path(path));
    int count = options->argument_count - 1;
    struct bundle *bundles = calloc((size_t)count, sizeof *bundles);
    if (!bundles)
        return FAIL_MEMORY();
    struct imported imported = {0};
    status outcome = import_all(options->arguments + 1, bundles, count, &imported);
    for (int i = 0; i < count; i++)
        free(bundles[i].data);
    free(bundles);
    TRY(outcome);

    if (options->json)
        return output_json(json_pack("{si si si}", "records", imported.records, "cubins",
                                     imported.cubins, "outranked", imported.outranked));
    printf("%s has the %d record%s and %d cubin%s", path, imported.records,
           cache_plural(imported.records), imported.cubins, cache_plural(imported.cubins));
    if (imported.outranked > 0)
        printf(", and keeps its own better records in place of %d more", imported.outranked);
    putchar('\n');
    return STATUS_OK;
}
