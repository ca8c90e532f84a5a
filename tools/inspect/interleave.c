#include "tools/inspect/interleave.h"

#include <limits.h>
#include <stdlib.h>

/* A line of one of the sources. */
struct place {
    const char *file; /* a key of the sources; NULL for any other file */
    long line;
};

struct weaving {
    json_t *sources;
    struct place pending, shown;
    bool in_chain; /* SASS: the last line named a place */
    /* PTX: the sources' names by their numbers, and for each "file line column" the place that it
     * was last put down to. */
    json_t *files, *callers;
    bool in_debug_sections;
};

/* Listings write a path's bytes beyond ASCII as \303. Returns the length. */
static size_t unquote(const char *quoted, char path[PATH_MAX])
{
    size_t length = 0;
    while (*quoted && *quoted != '"' && length < PATH_MAX - 1) {
        bool is_octal = *quoted == '\\' && strspn(quoted + 1, "01234567") >= 3;
        path[length++] =
            (char)(is_octal ? (quoted[1] & 7) << 6 | (quoted[2] & 7) << 3 | (quoted[3] & 7)
                            : *quoted);
        quoted += is_octal ? 4 : 1;
    }
    path[length] = '\0';
    return length;
}

/* NVRTC puts its working directory before each name. `quoted` ends at a quote. */
static const char *source_at(json_t *sources, const char *quoted)
{
    char path[PATH_MAX];
    size_t length = unquote(quoted, path);
    const char *best = NULL;
    const char *name = NULL;
    const json_t *text = NULL;
    json_object_foreach (sources, name, text) {
        size_t own = strlen(name);
        if (own <= length && starts_with(path + length - own, name) &&
            (own == length || name[0] == '/' || path[length - own - 1] == '/') &&
            (!best || own > strlen(best)))
            best = name;
    }
    return best;
}

static bool is_telling(struct place place)
{
    return place.file && !starts_with(place.file, "device/");
}

/* Without its indentation. */
static const char *find_line(const char *text, long number)
{
    for (; *text && number > 1; text++)
        number -= *text == '\n';
    return text + strspn(text, " \t");
}

/* A user's files have whole paths, of which the kernel's own folder is left out. */
static const char *short_name(json_t *sources, const char *name)
{
    const char *first = json_object_iter_key(json_object_iter(sources));
    size_t folder = first[0] == '/' ? (size_t)(basename(first) - first) : 0;
    return strncmp(name, first, folder) == 0 ? name + folder : name;
}

static void show_pending(struct weaving *weaving, FILE *out)
{
    struct place place = weaving->pending;
    if (!place.file || place.line == 0 ||
        (place.file == weaving->shown.file && place.line == weaving->shown.line))
        return;
    const char *text = json_string_value(json_object_get(weaving->sources, place.file));
    const char *line = find_line(text ? text : "", place.line);
    fprintf(out, "// %s:%ld: %.*s\n", short_name(weaving->sources, place.file), place.line,
            (int)strcspn(line, "\r\n"), line);
    weaving->shown = place;
}

/* A chain of places, from the innermost to the kernel's own line, stands before an instruction. */
static void weave_sass(const char *line, FILE *out, void *user)
{
    static const char opening[] = "//## File \"";
    static const char middle[] = "\", line ";
    struct weaving *weaving = user;
    const char *number = strstr(line, middle);
    bool names_place = number && starts_with(skip_blanks(line), opening);
    if (names_place && !(weaving->in_chain && is_telling(weaving->pending)))
        weaving->pending =
            (struct place){source_at(weaving->sources, skip_blanks(line) + strlen(opening)),
                           strtol(number + strlen(middle), NULL, 10)};
    weaving->in_chain = names_place;
    if (listing_sass_statement(line))
        show_pending(weaving, out);
    if (!names_place)
        fprintf(out, "%s\n", line);
}

struct key {
    char text[64];
};

static struct key key_of(const char *text, const char *ends)
{
    struct key key;
    text = skip_blanks(text);
    snprintf(key.text, sizeof key.text, "%.*s", (int)strcspn(text, ends), text);
    return key;
}

static void number_file(const char *line, FILE *out, void *user)
{
    static const char directive[] = "\t.file";
    (void)out;
    struct weaving *weaving = user;
    const char *quote = starts_with(line, directive) ? strchr(line, '"') : NULL;
    const char *name = quote ? source_at(weaving->sources, quote + 1) : NULL;
    if (name)
        json_object_set_new(weaving->files, key_of(line + strlen(directive), " \t").text,
                            json_string(name));
}

/* `position` is "file line column". */
static struct place place_at(const struct weaving *weaving, const char *position)
{
    struct key number = key_of(position, " ");
    const char *name = json_string_value(json_object_get(weaving->files, number.text));
    return (struct place){name ? source_at(weaving->sources, name) : NULL,
                          strtol(position + strlen(number.text), NULL, 10)};
}

/* ".loc 13 28 5, function_name $L__info_string93, inlined_at 11 213 46" names only the nearest
 * caller, whose own directive came earlier. */
static void read_location(struct weaving *weaving, const char *operands)
{
    static const char inlined[] = "inlined_at";
    const struct key own = key_of(operands, ",");
    struct key meant = own;
    const char *caller = strstr(operands, inlined);
    if (caller && !is_telling(place_at(weaving, own.text))) {
        meant = key_of(caller + strlen(inlined), ",");
        const char *further = json_string_value(json_object_get(weaving->callers, meant.text));
        if (further)
            meant = key_of(further, "");
    }
    json_object_set_new(weaving->callers, own.text, json_string(meant.text));
    weaving->pending = place_at(weaving, meant.text);
}

static void weave_ptx(const char *line, FILE *out, void *user)
{
    static const char location[] = "\t.loc\t";
    struct weaving *weaving = user;
    weaving->in_debug_sections |= starts_with(line, "\t.section\t.debug");
    if (weaving->in_debug_sections || starts_with(line, "\t.file"))
        return;
    if (starts_with(line, location)) {
        read_location(weaving, line + strlen(location));
        return;
    }
    if (*skip_blanks(line))
        show_pending(weaving, out);
    fprintf(out, "%s\n", line);
}

char *interleave(const char *listing, enum language language, json_t *sources)
{
    struct weaving weaving = {sources};
    if (language == LANGUAGE_SASS)
        return listing_filter(listing, weave_sass, &weaving);
    weaving.files = json_object();
    weaving.callers = json_object();
    /* The files are numbered at the end. */
    free(listing_filter(listing, number_file, &weaving));
    char *woven = listing_filter(listing, weave_ptx, &weaving);
    json_decref(weaving.files);
    json_decref(weaving.callers);
    return woven;
}
