#include "host/kernel/sources.h"

#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "host/kernel/header.h"
#include "host/kernel/lines.h"
#include "jit/file.h"
#include "jit/numbers.h"

enum { MOST_FILES = 1024, DEEPEST_INCLUDE = 64, MOST_BYTES = 32 << 20, LONGEST_NAME = 512 };

struct stream {
    FILE *file;
    char *text;
    size_t size;
};

struct reading {
    struct kernel_file *file;
    struct source *items;
    struct stream identity;   /* the code, with a number in place of each file's name */
    struct stream statements; /* the declarations */
    size_t bytes;
    int depth;
};

static bool stream_open(struct stream *stream)
{
    stream->file = open_memstream(&stream->text, &stream->size);
    return stream->file != NULL;
}

/* The text is the caller's to free either way. */
static bool stream_close(struct stream *stream)
{
    bool whole = stream->file && !ferror(stream->file);
    return stream->file && fclose(stream->file) == 0 && whole;
}

/* A name goes into #include lines, JSON and shell commands. */
static status check_name(const char *name)
{
    json_t *text = json_string(name);
    bool plain = text && strlen(name) <= LONGEST_NAME;
    json_decref(text);
    for (const char *at = name; *at; at++)
        plain &= (unsigned char)*at >= ' ' && !strchr("\"\\", *at);
    if (plain)
        return STATUS_OK;
    return FAIL(STATUS_INVALID,
                "the path '%.200s' must be UTF-8 of at most %d bytes, with no double quote, "
                "backslash or control character",
                name, LONGEST_NAME);
}

status sources_name(const char *path, char **name)
{
    *name = realpath(path, NULL);
    if (!*name) {
        char *folder = path[0] == '/' ? NULL : getcwd(NULL, 0);
        if (asprintf(name, "%s%s%s", folder ? folder : "", folder ? "/" : "", path) < 0)
            *name = NULL;
        free(folder);
    }
    return *name ? check_name(*name) : FAIL_MEMORY();
}

static status slurp(struct reading *reading, const char *name, char **text)
{
    struct stat about;
    int file = file_open(AT_FDCWD, name, &about);
    if (file < 0)
        return FAIL(STATUS_INVALID, "cannot read %s: %s", name,
                    errno == EINVAL ? "it is not an ordinary file" : strerror(errno));
    size_t size = (size_t)about.st_size;
    bool fits = size <= MOST_BYTES - reading->bytes;
    *text = fits ? file_slurp(file, &size) : NULL;
    int error = errno;
    close(file);
    if (!fits)
        return FAIL(STATUS_INVALID, "with %s, the sources are larger than %d MiB", name,
                    MOST_BYTES >> 20);
    if (!*text)
        return FAIL(STATUS_INVALID, "cannot read %s: %s", name, strerror(error));
    reading->bytes += size;
    if (strlen(*text) != size)
        return FAIL(STATUS_INVALID, "%s has a NUL byte: save it as UTF-8", name);
    return STATUS_OK;
}

static void emit(struct reading *reading, const char *start, const char *end, FILE *code)
{
    fprintf(code, "%.*s", (int)(end - start), start);
    fprintf(reading->identity.file, "%.*s", (int)(end - start), start);
}

static void emit_text(struct reading *reading, const char *text, FILE *code)
{
    emit(reading, text, text + strlen(text), code);
}

/* __has_include of a user's file becomes 1, so that the answer is in the digest. */
static status answer_inquiries(struct reading *reading, struct cursor cursor, FILE *code,
                               bool *replaced)
{
    static const char word[] = "__has_include";
    const char *written = cursor.at;
    for (const char *start; (start = strstr(cursor.at, word));) {
        bool is_named = false;
        char *name = NULL;
        cursor.at = start + strlen(word);
        if (cursor_accept(&cursor, "("))
            TRY(header_find(&cursor, &is_named, &name));
        if (name && name[0] == '/' && cursor_accept(&cursor, ")")) {
            emit(reading, written, start, code);
            emit_text(reading, " 1 ", code);
            written = cursor.at;
            *replaced = true;
        }
        free(name);
    }
    if (*replaced)
        emit_text(reading, written, code);
    return STATUS_OK;
}

/* The compiler would read a user's file from the disk, and not the copy that was hashed. */
static status refuse_own_header(struct cursor cursor)
{
    bool is_named = false;
    char *name = NULL;
    TRY(header_find(&cursor, &is_named, &name));
    bool is_own = name && name[0] == '/';
    free(name);
    return is_own ? MISTAKE(cursor.position, "use #include, so that edits to that file are noticed")
                  : STATUS_OK;
}

/* NOLINTBEGIN(misc-no-recursion): DEEPEST_INCLUDE bounds it. */
static status add_file(struct reading *reading, const char *name, const char *given);

static status include(struct reading *reading, const char *name, FILE *code)
{
    int index = 0;
    while (index < reading->file->sources.count && strcmp(reading->items[index].name, name) != 0)
        index++;
    TRY(check_name(name));
    fprintf(code, "#include \"%s\"", name);
    fprintf(reading->identity.file, "#include %d", index);
    if (index < reading->file->sources.count)
        return STATUS_OK;
    return add_file(reading, name, name[0] == '/' ? NULL : source_find(name)->text);
}

/* `replaced` says whether the directive has been dealt with. */
static status read_directive(struct reading *reading, struct cursor cursor, FILE *code,
                             bool *replaced)
{
    const struct cursor whole = cursor;
    cursor_accept(&cursor, "#");
    if (cursor_accept(&cursor, "pragma")) {
        *replaced = cursor_accept(&cursor, "jitgemm");
        if (!*replaced)
            return STATUS_OK;
        fprintf(reading->statements.file, "%s\n", cursor.at);
        TRY(declarations_add(&reading->file->declarations, &cursor));
        emit_text(reading, reading->file->declarations.replacement, code);
        return STATUS_OK;
    }
    if (cursor_accept(&cursor, "include_next") || cursor_accept(&cursor, "import"))
        return refuse_own_header(cursor);
    if (!cursor_accept(&cursor, "include"))
        return answer_inquiries(reading, whole, code, replaced);
    bool is_named = false;
    char *name = NULL;
    TRY(header_find(&cursor, &is_named, &name));
    if (!is_named)
        return MISTAKE(cursor.position, "an #include must name its file itself, not through a "
                                        "macro, so that edits to that file are noticed");
    *replaced = name != NULL;
    if (name && (reading->file->sources.count >= MOST_FILES || reading->depth > DEEPEST_INCLUDE)) {
        free(name);
        return MISTAKE(cursor.position, "more than %d files are included, or more than %d deep",
                       MOST_FILES, DEEPEST_INCLUDE);
    }
    status outcome = name ? include(reading, name, code) : STATUS_OK;
    free(name);
    return outcome;
}

/* Every line keeps its number. `copy` has room for the text. */
static status rewrite(struct reading *reading, const char *name, const char *text, char *copy,
                      FILE *code)
{
    for (int line = 1; *text;) {
        const char *start = lines_next_directive(text);
        const char *end = lines_read_directive(start, copy);
        bool replaced = false;
        line += lines_count(text, start);
        emit(reading, text, start, code);
        TRY(read_directive(reading, (struct cursor){copy, {name, line}}, code, &replaced));
        if (!replaced)
            emit(reading, start, end, code);
        for (const char *at = start; replaced && at < end; at++)
            if (*at == '\n')
                emit(reading, at, at + 1, code);
        line += lines_count(start, end);
        text = end;
    }
    fputc('\0', reading->identity.file);
    return STATUS_OK;
}

/* What the compiler says of these lines, it says of the declaration. */
static status append_checks(struct reading *reading, const char *name, FILE *code)
{
    struct declarations *declarations = &reading->file->declarations;
    TRY(declarations_finish(declarations, name));
    fputs("\n\n", code);
    TRY(include(reading, "kernel/signature.cuh", code));
    const struct entry_point *entries[] = {&declarations->reference, &declarations->kernel};
    for (int i = 0; i < COUNT_OF(entries); i++) {
        fprintf(code, "\n%s\n#line %d \"%s\"\n", i ? "#else" : "#ifdef " REFERENCE_MACRO,
                entries[i]->position.line, entries[i]->position.file);
        signature_write(declarations, entries[i], code);
        signature_write(declarations, entries[i], reading->identity.file);
    }
    fputs("\n#endif\n", code);
    return STATUS_OK;
}

static status add_text(struct reading *reading, struct source *source, char *text)
{
    struct stream code = {0};
    lines_normalise(text);
    char *copy = malloc(strlen(text) + 1);
    reading->depth++;
    status outcome = copy && stream_open(&code)
                         ? rewrite(reading, source->name, text, copy, code.file)
                         : FAIL_MEMORY();
    if (outcome == STATUS_OK && source == reading->items)
        outcome = append_checks(reading, source->name, code.file);
    reading->depth--;
    free(copy);
    bool whole = stream_close(&code);
    source->text = code.text;
    return whole || outcome != STATUS_OK ? outcome : FAIL_MEMORY();
}

static status add_file(struct reading *reading, const char *name, const char *given)
{
    struct source *source = &reading->items[reading->file->sources.count++];
    source->name = strdup(name);
    char *text = given ? strdup(given) : NULL;
    status outcome = given ? STATUS_OK : slurp(reading, name, &text);
    if (outcome == STATUS_OK)
        outcome = source->name && text ? add_text(reading, source, text) : FAIL_MEMORY();
    free(text);
    return outcome;
}
/* NOLINTEND(misc-no-recursion) */

status sources_read(const char *name, const char *text, struct kernel_file *file)
{
    if (text && strnlen(text, MOST_BYTES + 1) > MOST_BYTES)
        return FAIL(STATUS_INVALID, "the text is larger than %d MiB", MOST_BYTES >> 20);
    /* The checks' header comes on top of the user's. */
    struct reading reading = {file, calloc(MOST_FILES + 1, sizeof(struct source))};
    file->sources.items = reading.items;
    declarations_begin(&file->declarations);
    bool whole =
        reading.items && stream_open(&reading.identity) && stream_open(&reading.statements);
    status outcome = whole ? add_file(&reading, name, text) : STATUS_OK;
    whole &= stream_close(&reading.identity);
    whole &= stream_close(&reading.statements);
    if (whole) {
        file->sources.digest = digest_of(reading.identity.text, reading.identity.size);
        const struct digest parts[] = {file->sources.digest,
                                       digest_of(reading.statements.text, reading.statements.size)};
        file->key = digest_of(parts, sizeof parts);
    }
    free(reading.identity.text);
    free(reading.statements.text);
    return whole ? outcome : FAIL_MEMORY();
}

void sources_free(struct kernel_file *file)
{
    for (int i = 0; i < file->sources.count; i++) {
        free((char *)file->sources.items[i].name);
        free((char *)file->sources.items[i].text);
    }
    free((struct source *)file->sources.items);
}
