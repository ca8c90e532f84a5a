#include "tools/inspect/listing.h"

#include <ctype.h>
#include <stdlib.h>

#include "jit/numbers.h"

#define DIGITS "0123456789"
#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define WORD DIGITS LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ_$"

char *listing_filter(const char *text, line_filter *filter, void *user)
{
    char *result = NULL;
    size_t size = 0;
    char *copy = text ? strdup(text) : NULL;
    FILE *out = copy ? open_memstream(&result, &size) : NULL;
    for (char *rest = copy; out && rest && *rest;)
        filter(strsep(&rest, "\n"), out, user);
    free(copy);
    if (out)
        fclose(out);
    return result;
}

static const char *end_of_code(const char *line)
{
    const char *comment = strstr(line, "//");
    return comment ? comment : strchr(line, '\0');
}

struct selection {
    const char *kernel;
    bool keeps;
    int depth; /* of braces */
};

static bool is_kernel(const struct selection *selection, const char *name)
{
    size_t length = strspn(name, WORD);
    return length == strlen(selection->kernel) && starts_with(name, selection->kernel);
}

/* Functions that were not inlined are kept, whoever calls them. */
static void select_ptx(const char *line, FILE *out, void *user)
{
    static const char entry[] = ".entry ";
    struct selection *selection = user;
    const char *end = end_of_code(line);
    const char *opening = memmem(line, (size_t)(end - line), entry, strlen(entry));
    if (opening)
        selection->keeps = is_kernel(selection, opening + strlen(entry));
    else if (memmem(line, (size_t)(end - line), ".func ", strlen(".func ")))
        selection->keeps = true;
    if (selection->keeps)
        fprintf(out, "%s\n", line);
    for (const char *at = line; at < end; at++) {
        selection->depth += (*at == '{') - (*at == '}');
        if (selection->depth == 0 && (*at == '}' || *at == ';'))
            selection->keeps = false;
    }
}

static void select_sass(const char *line, FILE *out, void *user)
{
    static const char *const openings[] = {"--- .text.", "\tFunction : ", "--- SYMBOLS"};
    struct selection *selection = user;
    for (int i = 0; i < COUNT_OF(openings); i++) {
        const char *opening = strstr(line, openings[i]);
        if (opening)
            selection->keeps = is_kernel(selection, opening + strlen(openings[i]));
    }
    if (selection->keeps)
        fprintf(out, "%s\n", line);
}

char *listing_of_kernel(const char *text, enum language language, const char *kernel)
{
    return listing_filter(text, language == LANGUAGE_PTX ? select_ptx : select_sass,
                          &(struct selection){kernel});
}

size_t listing_register_length(const char *at)
{
    size_t bank = at[0] == '%' ? 1 + strspn(at + 1, LOWER) : at[0] == 'U';
    if (at[0] != '%' && at[bank] != 'R' && at[bank] != 'P')
        return 0;
    bank += at[0] != '%';
    size_t digits = strspn(at + bank, DIGITS);
    return digits > 0 && strspn(at + bank, WORD) == digits ? bank + digits : 0;
}

const char *listing_sass_statement(const char *line)
{
    const char *address = skip_blanks(line);
    if (!starts_with(address, "/*"))
        return NULL;
    const char *end = address + 2 + strspn(address + 2, DIGITS "abcdef");
    return starts_with(end, "*/") ? end + 2 : NULL;
}

const char *listing_opcode(const char *statement, size_t *length)
{
    const char *at = statement + strspn(statement, " \t\r\n{}");
    for (size_t word; word = strspn(at, WORD), *at == '@' || (word > 0 && at[word] == ':');) {
        at += *at == '@' ? strcspn(at, " \t") : word + 1;
        at += strspn(at, " \t\r\n{}");
    }
    *length = isalpha((unsigned char)*at) ? strspn(at, WORD ".:") : 0;
    return at;
}

static void unnumber(const char *line, FILE *out, void *unused)
{
    (void)unused;
    const char *statement = listing_sass_statement(line);
    const char *at = skip_blanks(statement ? statement : line);
    const char *end = end_of_code(at);
    const char *encoding = strstr(at, "/*");
    if (encoding && encoding < end)
        end = encoding;
    while (end > at && isspace((unsigned char)end[-1]))
        end--;
    if (at == end)
        return;
    while (at < end) {
        size_t length = 1 + (strchr(WORD "%.", *at) ? strspn(at + 1, WORD) : 0);
        size_t kept = length;
        if (listing_register_length(at) || starts_with(at, "$L__") || starts_with(at, ".L_"))
            kept = strcspn(at, DIGITS);
        fprintf(out, "%.*s", (int)(kept < length ? kept : length), at);
        at += length;
    }
    fputc('\n', out);
}

char *listing_unnumbered(const char *text)
{
    return listing_filter(text, unnumber, NULL);
}
