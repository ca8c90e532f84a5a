#include "jit/bundle_file.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jit/digest.h"
#include "jit/file.h"
#include "jit/numbers.h"
#include "jit/store.h"

enum { BUNDLE_FORMAT = 1, NUMBER_SIZE = 4, MAGIC_SIZE = 8, HEADER_SIZE = MAGIC_SIZE + NUMBER_SIZE };
static const char magic[MAGIC_SIZE] = "jitbundl";
const char bundle_problems[] = "problems";

static bool has_magic(const char *data, size_t size)
{
    return size >= MAGIC_SIZE && memcmp(data, magic, MAGIC_SIZE) == 0;
}

bool bundle_file_is_at(const char *path)
{
    /* Even opening a named pipe would disturb its writer. */
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode))
        return false;
    int file = file_open(AT_FDCWD, path, &about);
    if (file < 0)
        return false;
    char start[MAGIC_SIZE];
    bool found = read(file, start, MAGIC_SIZE) == MAGIC_SIZE && has_magic(start, MAGIC_SIZE);
    close(file);
    return found;
}

static status too_large(void)
{
    return FAIL(STATUS_INVALID, "it is larger than a bundle may be, %d MiB", BUNDLE_LARGEST >> 20);
}

static status read_stream(FILE *file, char **data, size_t *size)
{
    enum { FIRST_READ = 1 << 16 };
    struct stat about;
    if (fstat(fileno(file), &about) == 0 && about.st_size > BUNDLE_LARGEST)
        return too_large();
    for (int64_t room = FIRST_READ;; room = min64(2 * room, BUNDLE_LARGEST + 1)) {
        char *grown = realloc(*data, (size_t)room);
        if (!grown)
            return FAIL_MEMORY();
        *data = grown;
        *size += fread(*data + *size, 1, (size_t)room - *size, file);
        if (ferror(file))
            return FAIL(STATUS_INVALID, "cannot read it: %s", strerror(errno));
        if (*size > BUNDLE_LARGEST)
            return too_large();
        if (feof(file) || !has_magic(*data, *size))
            return STATUS_OK;
    }
}

status bundle_file_read(const char *path, char **data, size_t *size)
{
    *data = NULL;
    *size = 0;
    FILE *file = fopen(path, "re");
    if (!file)
        return FAIL(STATUS_INVALID, "cannot open it: %s", strerror(errno));
    status outcome = read_stream(file, data, size);
    (void)fclose(file);
    if (outcome != STATUS_OK) {
        free(*data);
        *data = NULL;
    }
    return outcome;
}

static uint32_t number_at(const char *at)
{
    uint32_t number = 0;
    memcpy(&number, at, NUMBER_SIZE);
    return le32toh(number);
}

/* A length and that many bytes. NULL if they run past the end. */
static const char *take_bytes(const char **at, const char *end, size_t *size)
{
    if (end - *at < NUMBER_SIZE || number_at(*at) > end - *at - NUMBER_SIZE)
        return NULL;
    *size = number_at(*at);
    *at += NUMBER_SIZE + *size;
    return *at - *size;
}

/* What is not printable becomes '?', which no name of ours has, so a message can show any name. */
static struct name printable_name(const char *bytes, size_t size)
{
    struct name name = {""};
    for (size_t i = 0; i < size && i < NAME_SIZE - 1; i++)
        name.text[i] = (char)(bytes[i] >= ' ' && bytes[i] <= '~' ? bytes[i] : '?');
    if (size >= NAME_SIZE)
        name.text[NAME_SIZE - 2] = '?';
    return name;
}

/* `member` holds the one before. */
static status take_member(const char **at, const char *end, struct member *member)
{
    size_t length = 0;
    const char *bytes = take_bytes(at, end, &length);
    if (!bytes)
        return FAIL(STATUS_INVALID, "a member's name runs past its end");
    struct name name = printable_name(bytes, length);
    enum name_kind kind = name_kind(name.text);
    if (kind != NAME_CUBIN && kind != NAME_RECORD && strcmp(name.text, bundle_problems) != 0)
        return FAIL(STATUS_INVALID, "its member '%s' has neither a cubin's name nor a record's",
                    name.text);
    if (strcmp(name.text, member->name.text) <= 0)
        return FAIL(STATUS_INVALID, "its member '%s' is repeated or out of order", name.text);
    member->name = name;
    member->data = take_bytes(at, end, &member->size);
    if (!member->data)
        return FAIL(STATUS_INVALID, "its member '%s' runs past its end", name.text);
    if (member->size > STORE_LARGEST_FILE)
        return FAIL(STATUS_INVALID, "its member '%s' is larger than %d MiB", name.text,
                    STORE_LARGEST_FILE >> 20);
    return STATUS_OK;
}

status bundle_file_walk(const char *data, size_t size, member_visitor *visit, void *user)
{
    if (!has_magic(data, size))
        return FAIL(STATUS_INVALID, "it is not a jitgemm bundle");
    if (size < HEADER_SIZE + DIGEST_LENGTH)
        return FAIL(STATUS_INVALID, "it is cut short");
    if (number_at(data + MAGIC_SIZE) != BUNDLE_FORMAT)
        return FAIL(STATUS_UNSUPPORTED, "it has format %u, but this release reads only format %d",
                    number_at(data + MAGIC_SIZE), BUNDLE_FORMAT);
    const char *end = data + size - DIGEST_LENGTH;
    if (memcmp(end, digest_of(data, size - DIGEST_LENGTH).hex, DIGEST_LENGTH) != 0)
        return FAIL(STATUS_INVALID, "it fails its checksum, so it is damaged or cut short");
    struct member member = {0};
    for (const char *at = data + HEADER_SIZE; at < end;) {
        TRY(take_member(&at, end, &member));
        TRY(visit(&member, user));
    }
    return STATUS_OK;
}

static char *put_number(char *at, size_t value)
{
    uint32_t number = htole32((uint32_t)value);
    return mempcpy(at, &number, NUMBER_SIZE);
}

static char *put_bytes(char *at, const char *bytes, size_t size)
{
    return mempcpy(put_number(at, size), bytes, size);
}

static int by_name(const void *left, const void *right)
{
    return strcmp(*(const char *const *)left, *(const char *const *)right);
}

status bundle_file_pack(json_t *members, char **data, size_t *size)
{
    const char **names = calloc(json_object_size(members) + 1, sizeof *names);
    if (!names)
        return FAIL_MEMORY();
    size_t count = 0;
    const char *name = NULL;
    json_t *bytes = NULL;
    *size = HEADER_SIZE + DIGEST_LENGTH;
    json_object_foreach (members, name, bytes) {
        names[count++] = name;
        *size += NUMBER_SIZE + strlen(name) + NUMBER_SIZE + json_string_length(bytes);
    }
    qsort(names, count, sizeof *names, by_name);

    *data = *size <= BUNDLE_LARGEST ? malloc(*size) : NULL;
    if (*data) {
        char *at = put_number(mempcpy(*data, magic, MAGIC_SIZE), BUNDLE_FORMAT);
        for (size_t i = 0; i < count; i++) {
            bytes = json_object_get(members, names[i]);
            at = put_bytes(at, names[i], strlen(names[i]));
            at = put_bytes(at, json_string_value(bytes), json_string_length(bytes));
        }
        memcpy(at, digest_of(*data, *size - DIGEST_LENGTH).hex, DIGEST_LENGTH);
    }
    free(names);
    if (*size > BUNDLE_LARGEST)
        return too_large();
    return *data ? STATUS_OK : FAIL_MEMORY();
}
