#include "jit/inventory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "jit/file.h"
#include "jit/store.h"

struct walk {
    const struct place *place;
    item_visitor *visit;
    void *user;
};

static void walk_folder(const struct walk *walk, int folder, const char *prefix,
                        const char *refusal);

/* NOLINTNEXTLINE(misc-no-recursion): no name of ours is more than four deep. */
static void walk_item(const struct walk *walk, struct item *item)
{
    int inside = -1;
    if (item->kind == NAME_FOLDER) {
        int depth = item->base != item->name.text;
        enum place_access access = walk->place->own || depth > 0 ? PLACE_CHANGE : PLACE_READ;
        inside = openat(item->folder, item->base, place_folder_flags(walk->place, depth, access));
        if (inside < 0 && errno != EACCES)
            return;
    }
    bool known = inside >= 0
                     ? fstat(inside, &item->about) == 0
                     : fstatat(item->folder, item->base, &item->about, AT_SYMLINK_NOFOLLOW) == 0;
    if (known && !item->refusal)
        item->refusal = item->kind == NAME_FOLDER && inside < 0
                            ? "this user cannot read it"
                            : place_distrust(walk->place, &item->about);
    if (inside >= 0) {
        char prefix[NAME_SIZE + 1];
        snprintf(prefix, sizeof prefix, "%s/", item->name.text);
        walk_folder(walk, inside, prefix, item->refusal);
    }
    if (known && (item->kind == NAME_FOLDER || S_ISREG(item->about.st_mode)))
        walk->visit(item, walk->user);
}

/* Closes the descriptor. */
/* NOLINTNEXTLINE(misc-no-recursion) */
static void walk_folder(const struct walk *walk, int folder, const char *prefix,
                        const char *refusal)
{
    DIR *directory = folder < 0 ? NULL : fdopendir(folder);
    if (!directory) {
        if (folder >= 0)
            close(folder);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(directory));) {
        struct item item = {walk->place, .folder = folder, .refusal = refusal,
                            .inherited = refusal != NULL};
        if (entry->d_name[0] == '.' ||
            snprintf(item.name.text, NAME_SIZE, "%s%s", prefix, entry->d_name) >= NAME_SIZE)
            continue;
        item.base = item.name.text + strlen(prefix);
        item.kind = name_kind(item.name.text);
        if (item.kind != NAME_FOREIGN)
            walk_item(walk, &item);
    }
    closedir(directory);
}

void inventory_walk(const struct place *place, item_visitor *visit, void *user)
{
    walk_folder(&(struct walk){place, visit, user},
                openat(place->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC), "", NULL);
}

void inventory_walk_beside(const struct place *place, const char *name, item_visitor *visit,
                           void *user)
{
    const char *slash = strrchr(name, '/');
    if (!slash)
        return;
    struct name prefix;
    snprintf(prefix.text, NAME_SIZE, "%.*s", (int)(slash + 1 - name), name);
    walk_folder(&(struct walk){place, visit, user}, place_enter(place, name, PLACE_CHANGE),
                prefix.text, NULL);
}

char *inventory_read(const struct item *item, size_t *size)
{
    struct stat about;
    int file = file_open(item->folder, item->base, &about);
    if (file < 0)
        return NULL;
    *size = (size_t)about.st_size;
    errno = EFBIG;
    char *data = about.st_size <= STORE_LARGEST_FILE ? file_slurp(file, size) : NULL;
    close(file);
    return data;
}

bool inventory_can_read(const struct item *item)
{
    return faccessat(item->folder, item->base, R_OK, AT_EACCESS) == 0 || errno != EACCES;
}

bool inventory_is_pinned(const struct item *cubin)
{
    /* In doubt it is kept. */
    return faccessat(cubin->folder, name_of_pin(cubin->base).text, F_OK, AT_EACCESS) == 0 ||
           errno != ENOENT;
}

bool inventory_remove(const struct item *item)
{
    return unlinkat(item->folder, item->base, item->kind == NAME_FOLDER ? AT_REMOVEDIR : 0) == 0;
}
