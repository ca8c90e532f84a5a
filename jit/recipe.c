#include "jit/recipe.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { RECIPE_SOURCES = 64, TEXT_PARTS = 3, SOURCE_NAME_SIZE = 128 };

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

void recipe_define_text(struct recipe *recipe, const struct text_frame *frame, const char *text)
{
    recipe->frame = frame;
    recipe->text = text;
}

char *recipe_framed_text(const struct recipe *recipe)
{
    /* What the closing reveals is put down to the text's last line. */
    int last_line = 1;
    for (const char *at = recipe->text; *at; at++)
        last_line += at[0] == '\n' && at[1];
    const struct text_frame *frame = recipe->frame;
    char *framed = NULL;
    int length = asprintf(&framed, "%s\n#line 1 \"%s\"\n%s\n#line %d\n%s\n", frame->opening,
                          frame->label, recipe->text, last_line, frame->closing);
    return length < 0 ? NULL : framed;
}

bool recipe_equal(const struct recipe *a, const struct recipe *b)
{
    if (a->define_count != b->define_count || a->frame != b->frame ||
        a->line_info != b->line_info || a->own != b->own)
        return false;
    if (a->frame && strcmp(a->text, b->text) != 0)
        return false;
    for (int i = 0; i < a->define_count; i++)
        if (a->defines[i].value != b->defines[i].value)
            return false;
    for (int i = 0; i < a->define_count; i++)
        if (strcmp(a->defines[i].name, b->defines[i].name) != 0)
            return false;
    return strcmp(a->file, b->file) == 0 && strcmp(a->arch, b->arch) == 0;
}

int recipe_place(const struct recipe *recipe, const struct recipe *known, int count)
{
    int index = 0;
    while (index < count && !recipe_equal(&known[index], recipe))
        index++;
    return index;
}

int recipe_options(const struct recipe *recipe, char options[RECIPE_OPTIONS][RECIPE_OPTION_SIZE])
{
    int count = 0;
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--gpu-architecture=%s", recipe->arch);
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--std=c++17");
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--device-as-default-execution-space");
    snprintf(options[count++], RECIPE_OPTION_SIZE, "--ptxas-options=-v");
    if (recipe->line_info)
        snprintf(options[count++], RECIPE_OPTION_SIZE, "--generate-line-info");
    for (int i = 0; i < recipe->define_count; i++)
        snprintf(options[count++], RECIPE_OPTION_SIZE, "-D%s=%d", recipe->defines[i].name,
                 recipe->defines[i].value);
    return count;
}

/* The library's file and all that it includes, each once. Returns how many: 0 for a user's file. */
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

status recipe_visit_sources(const struct recipe *recipe, source_visitor *visit, void *user)
{
    const struct source *sources[RECIPE_SOURCES];
    int count = gather_sources(recipe->file, sources);
    for (int i = 0; i < count; i++)
        TRY(visit(sources[i], user));
    for (int i = 0; recipe->own && i < recipe->own->count; i++)
        TRY(visit(&recipe->own->items[i], user));
    if (!recipe->frame)
        return STATUS_OK;
    char *framed = recipe_framed_text(recipe);
    status outcome =
        framed ? visit(&(struct source){recipe->frame->header, framed}, user) : FAIL_MEMORY();
    free(framed);
    return outcome;
}

static struct digest digest_of_text(const char *text)
{
    return digest_of(text, strlen(text));
}

struct digest recipe_digest(const struct recipe *recipe)
{
    const struct source *sources[RECIPE_SOURCES];
    char options[RECIPE_OPTIONS][RECIPE_OPTION_SIZE];
    int source_count = gather_sources(recipe->file, sources);
    int option_count = recipe_options(recipe, options);

    struct digest parts[RECIPE_SOURCES + RECIPE_OPTIONS + TEXT_PARTS];
    size_t count = 0;
    for (int i = 0; i < source_count; i++)
        parts[count++] = digest_of_text(sources[i]->text);
    for (int i = 0; i < option_count; i++)
        parts[count++] = digest_of_text(options[i]);
    if (recipe->own)
        parts[count++] = recipe->own->digest;
    if (recipe->own && recipe->line_info)
        parts[count++] = digest_of_text(recipe->file);
    if (recipe->frame) {
        parts[count++] = digest_of_text(recipe->frame->opening);
        parts[count++] = digest_of_text(recipe->text);
        parts[count++] = digest_of_text(recipe->frame->closing);
    }
    return digest_of(parts, count * sizeof parts[0]);
}
