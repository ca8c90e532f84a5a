#include "jit/names.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "jit/compiler.h"
#include "jit/numbers.h"

#define DIGITS "0123456789"
#define HEX DIGITS "abcdef"
#define WORD DIGITS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-"

enum { MOST_PARTS = 3, DRAFT_TAG_LENGTH = 16, LONGEST_WORD = 160 };

/* No part is empty, holds a slash or starts with a dot, so no name can lead out of the cache. */
struct part {
    const char *letters;
    size_t shortest, longest;
};

static const struct form {
    enum name_kind kind;
    const char *top, *suffix;
    struct part parts[MOST_PARTS];
} forms[] = {
    {NAME_CUBIN,
     "cubins",
     ".cubin",
     {{HEX, DIGEST_LENGTH, DIGEST_LENGTH}, {DIGITS ".", 1, COMPILER_VERSION_SIZE - 1}}},
    {NAME_PIN,
     "cubins",
     ".pin",
     {{HEX, DIGEST_LENGTH, DIGEST_LENGTH}, {DIGITS ".", 1, COMPILER_VERSION_SIZE - 1}}},
    {NAME_RECORD,
     "records",
     ".json",
     {{WORD, 1, LONGEST_WORD}, {HEX, DIGEST_LENGTH, DIGEST_LENGTH}, {DIGITS "x", 1, LONGEST_WORD}}},
    {NAME_MARK, "architectures", "", {{WORD, 1, ARCH_NAME_SIZE - 1}}},
};

static bool cut_suffix(char *name, const char *suffix)
{
    size_t length = strlen(name);
    if (length < strlen(suffix) || strcmp(name + length - strlen(suffix), suffix) != 0)
        return false;
    name[length - strlen(suffix)] = '\0';
    return true;
}

static enum name_kind match(const struct form *form, struct name name)
{
    if (strncmp(name.text, form->top, strlen(form->top)) != 0)
        return NAME_FOREIGN;
    char *at = name.text + strlen(form->top);
    for (int i = 0; i < MOST_PARTS && form->parts[i].letters; i++) {
        const struct part *part = &form->parts[i];
        bool last = i == MOST_PARTS - 1 || !form->parts[i + 1].letters;
        if (!*at)
            return NAME_FOLDER;
        if (*at++ != '/' || *at == '.' || (last && !cut_suffix(at, form->suffix)))
            return NAME_FOREIGN;
        size_t length = strspn(at, part->letters);
        if (length < part->shortest || length > part->longest)
            return NAME_FOREIGN;
        at += length;
    }
    return *at ? NAME_FOREIGN : form->kind;
}

static bool cut_draft_tag(char *name)
{
    char *tag = cut_suffix(name, ".tmp") ? strrchr(name, '.') : NULL;
    if (!tag || strlen(tag + 1) != DRAFT_TAG_LENGTH || strspn(tag + 1, HEX) != DRAFT_TAG_LENGTH)
        return false;
    *tag = '\0';
    return true;
}

enum name_kind name_kind(const char *name)
{
    struct name whole;
    if (snprintf(whole.text, sizeof whole.text, "%s", name) >= NAME_SIZE)
        return NAME_FOREIGN;
    struct name untagged = whole;
    bool draft = cut_draft_tag(untagged.text);
    for (int i = 0; i < COUNT_OF(forms); i++) {
        enum name_kind kind = match(&forms[i], draft ? untagged : whole);
        if (draft ? kind == forms[i].kind : kind != NAME_FOREIGN)
            return draft ? NAME_DRAFT : kind;
    }
    return NAME_FOREIGN;
}

struct name name_of_pin(const char *cubin)
{
    struct name pin;
    snprintf(pin.text, sizeof pin.text, "%.*s.pin", (int)(strlen(cubin) - strlen(".cubin")), cubin);
    return pin;
}
