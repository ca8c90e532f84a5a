#include "host/shapes/lines.h"

#include <errno.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>

/* Two bytes of UTF-16 become at most three of UTF-8. */
enum { CHUNK = 1 << 14, DECODED_CHUNK = 2 * CHUNK };

struct source {
    FILE *file;
    iconv_t utf16; /* NULL for UTF-8 */
    bool started, after_cr;
    char raw[CHUNK];
    size_t raw_size;
    char *buffer;
    size_t capacity;
};

static status read_mark(struct source *source)
{
    source->started = true;
    if (source->raw_size >= 3 && memcmp(source->raw, "\xef\xbb\xbf", 3) == 0) {
        source->raw_size -= 3;
        memmove(source->raw, source->raw + 3, source->raw_size);
    } else if (memcmp(source->raw, "\xff\xfe", 2) == 0 || memcmp(source->raw, "\xfe\xff", 2) == 0) {
        iconv_t utf16 = iconv_open("UTF-8", "UTF-16");
        if (utf16 == (iconv_t)-1)
            return FAIL(STATUS_UNSUPPORTED, "this system cannot read UTF-16: save it as UTF-8");
        source->utf16 = utf16;
    }
    return STATUS_OK;
}

/* Moves `*out` past the text. Half a character waits for the next chunk. */
static status decode(struct source *source, char **out)
{
    char *in = source->raw;
    size_t room = DECODED_CHUNK;
    if (!source->utf16) {
        *out = mempcpy(*out, in, source->raw_size);
        source->raw_size = 0;
    } else if (iconv(source->utf16, &in, &source->raw_size, out, &room) == (size_t)-1 &&
               errno != EINVAL) {
        return FAIL(STATUS_INVALID, "it starts as UTF-16 does, but is not: save it as UTF-8");
    }
    memmove(source->raw, in, source->raw_size);
    return STATUS_OK;
}

/* Takes in the bytes from lines->end to `last`, with one kind of line end and no NUL. */
static void admit(struct lines *lines, const char *last)
{
    char *out = lines->end;
    bool after_cr = lines->source->after_cr;
    for (const char *in = out; in < last; in++) {
        char byte = *in;
        if (byte == '\0') {
            lines->had_nul = true;
            *out++ = ' ';
        } else if (byte == '\r') {
            *out++ = '\n';
        } else if (byte != '\n' || !after_cr) {
            *out++ = byte;
        }
        after_cr = byte == '\r';
    }
    lines->source->after_cr = after_cr;
    lines->end = out;
    *out = '\0';
}

static status make_room(struct lines *lines)
{
    struct source *source = lines->source;
    size_t unread = source->buffer ? (size_t)(lines->end - lines->next) : 0;
    if (unread > 0 && lines->next != source->buffer)
        memmove(source->buffer, lines->next, unread);
    lines->next = source->buffer;
    if (unread + DECODED_CHUNK >= source->capacity) {
        size_t capacity = 2 * unread + DECODED_CHUNK + 1;
        char *buffer = realloc(source->buffer, capacity);
        if (!buffer)
            return FAIL_MEMORY();
        source->buffer = lines->next = buffer;
        source->capacity = capacity;
    }
    lines->end = lines->next + unread;
    return STATUS_OK;
}

static status read_chunk(struct lines *lines)
{
    struct source *source = lines->source;
    TRY(make_room(lines));
    source->raw_size +=
        fread(source->raw + source->raw_size, 1, CHUNK - source->raw_size, source->file);
    if (ferror(source->file))
        return FAIL(STATUS_INVALID, "cannot read it: %s", strerror(errno));
    lines->exhausted = feof(source->file);
    if (!source->started)
        TRY(read_mark(source));
    char *last = lines->end;
    TRY(decode(source, &last));
    admit(lines, last);
    return STATUS_OK;
}

status lines_open(FILE *file, struct lines *lines)
{
    *lines = (struct lines){.source = calloc(1, sizeof *lines->source)};
    if (!lines->source)
        return FAIL_MEMORY();
    lines->source->file = file;
    do
        TRY(read_chunk(lines));
    while (!lines->exhausted && lines->end - lines->next < LINES_WINDOW);
    return STATUS_OK;
}

void lines_close(struct lines *lines)
{
    if (!lines->source)
        return;
    if (lines->source->utf16)
        iconv_close(lines->source->utf16);
    free(lines->source->buffer);
    free(lines->source);
}

status lines_read(struct lines *lines, struct line *line)
{
    *line = (struct line){0};
    char *end = NULL;
    while (!(end = memchr(lines->next, '\n', (size_t)(lines->end - lines->next))) &&
           !lines->exhausted && lines->end - lines->next <= LONGEST_LINE)
        TRY(read_chunk(lines));
    if (lines->next == lines->end)
        return STATUS_OK;
    lines->number++;
    size_t length = (size_t)((end ? end : lines->end) - lines->next);
    if (length > LONGEST_LINE)
        return FAIL(STATUS_INVALID, "the line is longer than %d MiB", LONGEST_LINE >> 20);
    *line = (struct line){lines->next, length, end != NULL};
    lines->next += length + line->ended;
    return STATUS_OK;
}
