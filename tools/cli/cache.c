/* jitgemm cache: housekeeping and shipping. */
#include "tools/cli/cache.h"

#include <string.h>

#include "jit/numbers.h"
#include "tools/cli/command.h"

static const struct action {
    const char *name;
    status (*run)(const struct options *options);
} actions[] = {
    {"list", cache_list},   {"verify", cache_verify}, {"prune", cache_prune},
    {"clear", cache_clear}, {"export", cache_export}, {"import", cache_import},
};

static const struct action *find_action(const struct options *options)
{
    for (int i = 0; options->argument_count > 0 && i < COUNT_OF(actions); i++)
        if (strcmp(actions[i].name, options->arguments[0]) == 0)
            return &actions[i];
    return NULL;
}

/* A flag that went unheeded would be dangerous here: `clear --arch sm_80` must not clear all. */
static const char *objection(const struct options *options)
{
    const struct action *action = find_action(options);
    if (!action)
        return "name an action: list, verify, prune, clear, export or import";
    bool ships = action->run == cache_export || action->run == cache_import;
    if (options->covers && action->run != cache_verify)
        return "--covers goes only with verify";
    if (ships && options->argument_count < 2)
        return "name the bundle's file";
    if (!ships && !options->covers && options->argument_count > 1)
        return "only export, import and verify --covers take further arguments";
    if ((options->given & ~FLAG_JSON) && !options->covers && action->run != cache_export)
        return "only export and verify --covers take other flags than --json";
    if ((options->given & ~(FLAG_JSON | FLAG_ARCH)) && !options->covers &&
        options->argument_count < 3)
        return "the flags that describe problems need a problem or a shape file";
    return NULL;
}

static status cache(const struct options *options)
{
    return find_action(options)->run(options);
}

const struct verb cache_verb = {
    .name = "cache",
    .arguments = "list|prune|clear\nverify [--covers PROBLEM|FILE...]\n"
                 "export BUNDLE [PROBLEM|FILE...]\nimport BUNDLE...",
    .summary = "Look after the cache, and ship it as one file",
    .details = "list shows the tuning records and the size. verify checks every entry; with "
               "--covers it also says how JITGEMM_TUNE=cached would serve a workload. prune "
               "removes what is damaged, stale or over JITGEMM_CACHE_LIMIT, and clear all that "
               "jitgemm wrote. export writes a bundle of the records and their kernels, with "
               "slow kernels for other shapes; import merges bundles into the cache.",
    .flags = FLAGS_OF_FILES | FLAG_ARCH | FLAG_COVERS | FLAG_JSON,
    .objection = objection,
    .run = cache,
};
