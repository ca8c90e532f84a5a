#include "jit/recipe.h"

#include <stdio.h>
#include <string.h>

enum { RECIPE_SOURCES = 32, SOURCE_NAME_SIZE = 128 };

const struct source *source_find(const char *name)
{
    for (const struct source *source = embedded_sources; source->name; source++)
        if (strcmp(source->name, name) == 0)
            return source;
    return NULL;
}

struct recipe recipe_for(const char *file, const struct target *target)
{
    struct recipe recipe = {.file = file};
    memcpy(recipe.arch, target->arch, sizeof recipe.arch);
    return recipe;
}

void recipe_define(struct recipe *recipe, const char *name, int value)
{
    /* A definition that does not fit is missed by the compiler, which names it. */
    if (recipe->define_count == RECIPE_DEFINES)
        return;
    recipe->defines[recipe->define_count].name = name;
    recipe->defines[recipe->define_count++].value = value;
}

bool recipe_equal(const struct recipe *a, const struct recipe *b)
{
    if (a->define_count != b->define_count)
        return false;
    for (int i = 0; i < a->define_count; i++)
        if (a->defines[i].value != b->defines[i].value)
            return false;
    for (int i = 0; i < a->define_count; i++)
        if (strcmp(a->defines[i].name, b->defines[i].name) != 0)
            return false;
    return strcmp(a->file, b->file) == 0 && strcmp(a->arch, b->arch) == 0;
}

int recipe_options(const struct recipe *recipe, char options[RECIPE_OPTIONS][RECIPE_OPTION_SIZE])
{
    int count = 0;
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--gpu-architecture=%s", recipe->arch);
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--std=c++17");
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--device-as-default-execution-space");
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--ptxas-options=-v");
    for (int i = 0; i < recipe->define_count; i++)
        snprintf(options[count++], RECIPE_OPTION_SIZE, "-D%s=%d", recipe->defines[i].name,
                 recipe->defines[i].value);
    return count;
}

/* The named file and all that it includes, each once. Returns how many. */
static int gather_sources(const char *file, const struct source *sources[RECIPE_SOURCES])
{
    static const char directive[] = "#include \"";
    sources[0] = source_find(file);
    int count = sources[0] != NULL;
    for (int i = 0; i < count; i++) {
        for (const char *at = sources[i]->text; (at = strstr(at, directive));) {
            at += strlen(directive);
            char name[SOURCE_NAME_SIZE];
            snprintf(name, sizeof name, "%.*s", (int)strcspn(at, "\""), at);
            const struct source *included = source_find(name);
            int seen = 0;
            while (seen < count && sources[seen] != included)
                seen++;
            if (included && seen == count && count < RECIPE_SOURCES)
                sources[count++] = included;
        }
    }
    return count;
}

struct digest recipe_digest(const struct recipe *recipe)
{
    const struct source *sources[RECIPE_SOURCES];
    char options[RECIPE_OPTIONS][RECIPE_OPTION_SIZE];
    int source_count = gather_sources(recipe->file, sources);
    int option_count = recipe_options(recipe, options);

    struct digest parts[RECIPE_SOURCES + RECIPE_OPTIONS];
    for (int i = 0; i < source_count; i++)
        parts[i] = digest_of(sources[i]->text, strlen(sources[i]->text));
    for (int i = 0; i < option_count; i++)
        parts[source_count + i] = digest_of(options[i], strlen(options[i]));
    return digest_of(parts, (size_t)(source_count + option_count) * sizeof parts[0]);
}
