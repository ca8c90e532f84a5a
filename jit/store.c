#include "jit/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <jansson.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "jit/file.h"
#include "jit/held.h"
#include "jit/inventory.h"
#include "jit/log.h"
#include "jit/place.h"

enum { USE_SECONDS = 3600, WRITE_ATTEMPTS = 3 };

/* An existing directory may still be another user's, or hold another user's folders. */
static status check_ownership(const char *path)
{
    static const char *const tops[] = {"cubins", "records"};
    struct place place;
    if (!place_open_own(false, &place))
        return FAIL(STATUS_INVALID, "cannot use %s: %s", path,
                    errno == EPERM ? "others than this user can write to it" : strerror(errno));
    status outcome = STATUS_OK;
    for (size_t i = 0; i < sizeof tops / sizeof tops[0]; i++) {
        struct stat about;
        if (fstatat(place.folder, tops[i], &about, 0) == 0 && about.st_uid != geteuid() &&
            (place_distrust(&place, &about) ||
             faccessat(place.folder, tops[i], W_OK, AT_EACCESS) != 0))
            outcome = FAIL(STATUS_INVALID, "%s/%s belongs to another user", path, tops[i]);
    }
    place_close(&place);
    return outcome;
}

status store_check_writable(void)
{
    char path[PATH_MAX];
    TRY(place_own_path(path));

    /* Missing folders are made on the first write, so the nearest one that exists decides. */
    struct stat about;
    bool exists = true;
    for (; stat(path, &about) != 0; exists = false) {
        if (errno != ENOENT || strcmp(path, ".") == 0)
            return FAIL(STATUS_INVALID, "cannot use %s: %s", path, strerror(errno));
        char *slash = strrchr(path, '/');
        if (slash)
            slash[slash == path] = '\0';
        else
            snprintf(path, sizeof path, ".");
    }
    if (!S_ISDIR(about.st_mode))
        return FAIL(STATUS_INVALID, "%s is not a directory", path);
    if (faccessat(AT_FDCWD, path, W_OK | X_OK, AT_EACCESS) != 0)
        return FAIL(STATUS_INVALID, "cannot write to %s: %s", path, strerror(errno));
    return exists ? check_ownership(path) : STATUS_OK;
}

static const char *base_of(const char *name)
{
    const char *slash = strrchr(name, '/');
    return slash ? slash + 1 : name;
}

struct reading {
    const char *name;
    store_judge *judge;
    void *user;
    bool counts_as_use;
    char *data;
    size_t size;
};

/* A cubin's modification time is its last use, to the hour. Access times are often switched off. */
static void note_use(int folder, int file, const struct stat *about)
{
    if (time(NULL) - about->st_mtime > USE_SECONDS && (about->st_mode & S_IWUSR) &&
        faccessat(folder, ".", W_OK, AT_EACCESS) == 0)
        (void)futimens(file, NULL);
}

static void read_file(const struct place *place, int folder, struct reading *reading)
{
    struct stat about;
    int file = file_open(folder, base_of(reading->name), &about);
    if (file < 0)
        return;
    errno = EFBIG;
    if (about.st_size <= STORE_LARGEST_FILE && place_believes(place, reading->name, &about)) {
        reading->size = (size_t)about.st_size;
        reading->data = file_slurp(file, &reading->size);
    }
    if (reading->data && place->own && reading->counts_as_use)
        note_use(folder, file, &about);
    close(file);
}

static bool read_in(const struct place *place, void *user)
{
    struct reading *reading = user;
    int folder = place_enter(place, reading->name, PLACE_READ);
    if (folder >= 0) {
        read_file(place, folder, reading);
        close(folder);
    }
    if (!reading->data) {
        /* A refusal has been logged already. */
        if (errno != ENOENT && errno != EPERM)
            log_event(EVENT_CACHE, "cannot read %s/%s: %s", place->path, reading->name,
                      strerror(errno));
        return false;
    }
    const char *fault =
        reading->judge ? reading->judge(reading->name, reading->data, reading->size, reading->user)
                       : NULL;
    if (fault) {
        log_event(EVENT_CACHE, "%s/%s is passed over: %s", place->path, reading->name, fault);
        free(reading->data);
        reading->data = NULL;
    }
    return !fault;
}

char *store_read_sound(const char *name, size_t *size, store_judge *judge, void *user)
{
    char *held = held_get(name, size);
    if (held && !(judge && judge(name, held, *size, user)))
        return held;
    free(held);
    struct reading reading = {name, judge, user, name_kind(name) == NAME_CUBIN};
    places_visit(read_in, &reading);
    *size = reading.size;
    return reading.data;
}

char *store_read(const char *name, size_t *size)
{
    return store_read_sound(name, size, NULL, NULL);
}

static void remove_if_stale(const struct item *item, void *unused)
{
    (void)unused;
    if (item->kind == NAME_DRAFT && file_is_stale(&item->about))
        inventory_remove(item);
}

static bool write_once(const char *name, const void *data, size_t size, bool replace)
{
    struct place place;
    if (!place_open_own(true, &place))
        return false;
    int folder = place_enter(&place, name, PLACE_CREATE);
    bool kept = folder >= 0 && file_publish(folder, base_of(name), data, size, replace);
    int error = errno;
    if (folder >= 0) {
        close(folder);
        /* Whoever redoes a killed process's work comes here, and the folder is small. */
        inventory_walk_beside(&place, name, remove_if_stale, NULL);
    }
    place_close(&place);
    errno = error;
    return kept;
}

static bool write_file(const char *name, const void *data, size_t size, bool replace)
{
    for (int attempt = 0; attempt < WRITE_ATTEMPTS; attempt++) {
        if (write_once(name, data, size, replace)) {
            held_drop(name);
            return true;
        }
        /* Another process may just have removed the folder, because it was empty. */
        if (errno != ENOENT && errno != ESTALE)
            break;
    }
    if (errno != EEXIST)
        log_event(EVENT_CACHE, "cannot keep %s in the cache: %s", name, strerror(errno));
    return false;
}

bool store_write(const char *name, const void *data, size_t size)
{
    return write_file(name, data, size, true);
}

bool store_add(const char *name, const void *data, size_t size)
{
    return write_file(name, data, size, false);
}

bool store_ensure(const char *name, const void *data, size_t size)
{
    struct place place;
    struct reading reading = {name};
    if (place_open_own(false, &place)) {
        read_in(&place, &reading);
        place_close(&place);
    }
    bool same = reading.data && reading.size == size && memcmp(reading.data, data, size) == 0;
    free(reading.data);
    if (same)
        held_drop(name);
    return same || store_write(name, data, size);
}

struct listing {
    struct name folder; /* ends in a slash */
    const char *suffix;
    json_t *names; /* a set */
};

static void list_name(const char *path, void *user)
{
    struct listing *listing = user;
    char name[NAME_MAX + 1];
    size_t length = (size_t)snprintf(name, sizeof name, "%.*s", (int)strcspn(path, "/"), path);
    size_t suffix = strlen(listing->suffix);
    if (name[0] != '.' && length > suffix && length <= NAME_MAX &&
        strcmp(name + length - suffix, listing->suffix) == 0)
        json_object_set_new(listing->names, name, json_null());
}

static bool list_in(const struct place *place, void *user)
{
    struct listing *listing = user;
    /* A search for a record asks after many folders that are not there, and entering takes many
     * system calls. */
    if (listing->folder.text[0] && faccessat(place->folder, listing->folder.text, F_OK, 0) != 0 &&
        errno == ENOENT)
        return false;
    int folder = place_enter(place, listing->folder.text, PLACE_READ);
    DIR *directory = folder < 0 ? NULL : fdopendir(folder);
    if (!directory) {
        if (folder >= 0)
            close(folder);
        return false;
    }
    for (const struct dirent *entry; (entry = readdir(directory));)
        list_name(entry->d_name, listing);
    closedir(directory);
    return false;
}

void store_list(const char *folder, const char *suffix, void (*visit)(const char *file, void *user),
                void *user)
{
    struct listing listing = {.suffix = suffix, .names = json_object()};
    snprintf(listing.folder.text, NAME_SIZE, "%s%s", folder, *base_of(folder) ? "/" : "");
    held_list(listing.folder.text, list_name, &listing);
    places_visit(list_in, &listing);
    const char *name = NULL;
    json_t *unused = NULL;
    json_object_foreach (listing.names, name, unused)
        visit(name, user);
    json_decref(listing.names);
}
