#include "tools/inspect/highlight.h"

#include <ctype.h>

#include "tools/inspect/mix.h"

static void write_escaped(FILE *out, const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        if (strchr("<>&\"'", text[i]))
            fprintf(out, "&#%d;", text[i]);
        else
            fputc(text[i], out);
    }
}

void highlight_plain(FILE *out, const char *text)
{
    write_escaped(out, text, strlen(text));
}

struct token {
    size_t length;
    const char *class; /* NULL for plain text */
};

static void write_token(FILE *out, const char *text, struct token token)
{
    if (token.class)
        fprintf(out, "<i class=%s>", token.class);
    write_escaped(out, text, token.length);
    if (token.class)
        fputs("</i>", out);
}

static size_t word_length(const char *at)
{
    size_t length = 1;
    while (isalnum((unsigned char)at[length]) || at[length] == '_' || at[length] == '$')
        length++;
    return length;
}

static size_t string_length(const char *at)
{
    size_t length = 1;
    while (at[length] && at[length] != '\n' && at[length] != at[0])
        length += at[length] == '\\' && at[length + 1] ? 2 : 1;
    return length + (at[length] == at[0]);
}

/* What the languages have in common. */
static struct token token_at(const char *at)
{
    if (starts_with(at, "//"))
        return (struct token){strcspn(at, "\n"), "c"};
    if (starts_with(at, "/*")) {
        const char *end = strstr(at + 2, "*/");
        return (struct token){end ? (size_t)(end + 2 - at) : strlen(at), "c"};
    }
    if (*at == '"' || *at == '\'')
        return (struct token){string_length(at), "s"};
    if (isalnum((unsigned char)*at) || *at == '_' || *at == '$')
        return (struct token){word_length(at), isdigit((unsigned char)*at) ? "n" : NULL};
    return (struct token){1, NULL};
}

static bool is_keyword(const char *word, size_t length)
{
    static const char keywords[] =
        " alignas asm auto bool break case char class const constexpr continue default do double "
        "else enum extern false float for if inline int long namespace return short signed sizeof "
        "static static_assert struct switch template true typedef typename union unsigned using "
        "void "
        "volatile while ";
    for (const char *at = keywords; (at = memmem(at, strlen(at), word, length)); at++)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return starts_with(word, "__");
}

void highlight_source(FILE *out, const char *text)
{
    for (const char *at = text; *at;) {
        struct token token = token_at(at);
        if (*at == '#')
            token = (struct token){word_length(at), "d"};
        else if (!token.class && token.length > 1 && is_keyword(at, token.length))
            token.class = "k";
        write_token(out, at, token);
        at += token.length;
    }
}

struct anchors {
    const char *name;
    json_t *kinds; /* that have one */
};

static void open_instruction(FILE *out, const char *kind, struct anchors *anchors)
{
    fprintf(out, "<b class=%s", kind);
    if (!json_object_get(anchors->kinds, kind))
        fprintf(out, " id=%s-%s", anchors->name, kind);
    json_object_set_new(anchors->kinds, kind, json_true());
    fputc('>', out);
}

static void write_assembly_line(const char *line, FILE *out, void *anchors)
{
    /* Only interleaved source starts at the margin so. */
    if (starts_with(line, "// ")) {
        write_token(out, line, (struct token){strlen(line), "at"});
        fputc('\n', out);
        return;
    }
    const char *statement = listing_sass_statement(line);
    size_t length = 0;
    const char *opcode = listing_opcode(statement ? statement : line, &length);
    if (length > 0)
        open_instruction(out, mix_kind(opcode, length), anchors);
    for (const char *at = line; *at;) {
        struct token token = token_at(at);
        if (at == opcode && length > 0)
            token = (struct token){length, "k"};
        else if (at == opcode && *at == '.')
            token = (struct token){word_length(at), "d"};
        else if (listing_register_length(at))
            token = (struct token){listing_register_length(at), "r"};
        write_token(out, at, token);
        at += token.length;
    }
    fputs(length > 0 ? "</b>\n" : "\n", out);
}

char *highlight_assembly(const char *listing, const char *name)
{
    struct anchors anchors = {name, json_object()};
    char *html = listing_filter(listing, write_assembly_line, &anchors);
    json_decref(anchors.kinds);
    return html;
}
