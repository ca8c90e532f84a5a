#include "jit/place.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "jit/log.h"
#include "jit/numbers.h"

enum {
    FOLDER_MODE = 0755,
    OTHERS_WRITE = S_IWGRP | S_IWOTH,
    OPEN_TOP = O_PATH | O_DIRECTORY | O_CLOEXEC,
    SUBFOLDER_SIZE = 24,
};

static const char layers_variable[] = "JITGEMM_CACHE_LAYERS";

static status name_top(char path[PATH_MAX])
{
    static const struct {
        const char *variable, *suffix;
    } homes[] = {
        {"JITGEMM_CACHE_DIR", ""},
        {"XDG_CACHE_HOME", "/jitgemm"},
        {"HOME", "/.cache/jitgemm"},
    };
    for (int i = 0; i < COUNT_OF(homes); i++) {
        const char *value = secure_getenv(homes[i].variable);
        if (!value || !value[0])
            continue;
        if (snprintf(path, PATH_MAX, "%s%s", value, homes[i].suffix) >= PATH_MAX - SUBFOLDER_SIZE)
            return FAIL(STATUS_INVALID, "%s is too long for a path", homes[i].variable);
        return STATUS_OK;
    }
    return FAIL(STATUS_INVALID, "none of JITGEMM_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
}

/* Leaves the failure text alone: a process with no cache has not failed. */
static bool name_top_quietly(char path[PATH_MAX])
{
    char earlier[FAILURE_TEXT_SIZE];
    failure_save(earlier);
    bool named = name_top(path) == STATUS_OK;
    failure_set("%s", earlier);
    errno = ENOENT;
    return named;
}

static bool is_us_or_root(uid_t user)
{
    return user == geteuid() || user == 0;
}

/* Whether the path passes through another user's name in a folder that anyone can write to. */
static bool could_be_planted(const char *path)
{
    char walked[PATH_MAX];
    struct stat about;
    if (stat(path[0] == '/' ? "/" : ".", &about) != 0)
        return true;
    for (size_t end = strspn(path, "/"); path[end]; end += strspn(path + end, "/")) {
        bool anyone_writes = about.st_mode & S_IWOTH;
        end += strcspn(path + end, "/");
        snprintf(walked, sizeof walked, "%.*s", (int)end, path);
        if (lstat(walked, &about) != 0 || (anyone_writes && !is_us_or_root(about.st_uid)) ||
            stat(walked, &about) != 0)
            return true;
    }
    return false;
}

/* Naming another user's directory is a choice to run that user's code, unless anybody could have
 * taken the name first. */
static bool was_chosen(const char *path)
{
    char *resolved = realpath(path, NULL);
    bool chosen = resolved && !could_be_planted(path) && !could_be_planted(resolved);
    free(resolved);
    return chosen;
}

/* Opens place->path. In a `shared` directory each user keeps to a subfolder. */
static bool open_top(struct place *place, bool *shared)
{
    struct stat about;
    place->folder = open(place->path, OPEN_TOP);
    if (place->folder < 0)
        return false;
    if (fstat(place->folder, &about) != 0) {
        place_close(place);
        return false;
    }
    bool believed = is_us_or_root(about.st_uid) || was_chosen(place->path);
    place->owner = believed ? about.st_uid : geteuid();
    place->exposed = !believed || (about.st_mode & OTHERS_WRITE);
    /* A umask of 002 makes a user's own directory group-writable without making it shared. */
    *shared = place->exposed && (about.st_uid != geteuid() || (about.st_mode & S_IWOTH));
    return true;
}

void place_close(struct place *place)
{
    int error = errno;
    close(place->folder);
    errno = error;
}

const char *place_distrust(const struct place *place, const struct stat *about)
{
    if (!is_us_or_root(about->st_uid) && about->st_uid != place->owner)
        return "it belongs to another user";
    return about->st_mode & OTHERS_WRITE ? "others than its owner can write to it" : NULL;
}

bool place_believes(const struct place *place, const char *name, const struct stat *about)
{
    /* One search meets a refused folder once for each candidate. */
    static _Thread_local ino_t last_refused;
    const char *reason = place_distrust(place, about);
    if (!reason)
        return true;
    if (about->st_ino != last_refused)
        log_event(EVENT_CACHE, "%s/%s is refused: %s", place->path, name, reason);
    last_refused = about->st_ino;
    errno = EPERM;
    return false;
}

int place_folder_flags(const struct place *place, int depth, enum place_access access)
{
    bool follows = access == PLACE_READ
                       ? depth > 0 || !place->exposed
                       : depth == 0 && !place->exposed && place->owner == geteuid();
    return O_RDONLY | O_DIRECTORY | O_CLOEXEC | (follows ? 0 : O_NOFOLLOW);
}

/* The umask must not keep readers out. A folder that its owner made read-only stays so. Closing
 * one to others is safe, because each file in it is still judged. */
static void mend_mode(int folder, struct stat *about)
{
    mode_t mended = (about->st_mode & S_ISGID) | FOLDER_MODE;
    if (about->st_uid == geteuid() && (about->st_mode & S_IWUSR) &&
        (about->st_mode & ACCESSPERMS) != FOLDER_MODE && fchmod(folder, mended) == 0)
        (void)fstat(folder, about);
}

/* `name` is relative to the place, and `base` is its last part. */
static int open_folder(const struct place *place, int parent, const char *name, const char *base,
                       int flags, bool create)
{
    int folder = openat(parent, base, flags);
    if (folder < 0 && errno == ENOENT && create &&
        (mkdirat(parent, base, FOLDER_MODE) == 0 || errno == EEXIST))
        folder = openat(parent, base, flags);
    if (folder < 0)
        return -1;
    struct stat about;
    if (fstat(folder, &about) == 0) {
        if (create)
            mend_mode(folder, &about);
        if (place_believes(place, name, &about))
            return folder;
    }
    close(folder);
    return -1;
}

int place_enter(const struct place *place, const char *name, enum place_access access)
{
    char walked[2 * NAME_MAX];
    int folder = fcntl(place->folder, F_DUPFD_CLOEXEC, 0);
    const char *part = name;
    for (int depth = 0; folder >= 0 && strchr(part, '/'); depth++) {
        const char *end = strchr(part, '/');
        int parent = folder;
        folder = -1;
        errno = ENAMETOOLONG;
        if (snprintf(walked, sizeof walked, "%.*s", (int)(end - name), name) < (int)sizeof walked)
            folder = open_folder(place, parent, walked, walked + (part - name),
                                 place_folder_flags(place, depth, access), access == PLACE_CREATE);
        close(parent);
        part = end + 1;
    }
    return folder;
}

/* The path has room for it. Returns the subfolder's own name. */
static const char *append_subfolder(char path[PATH_MAX], uid_t user)
{
    char *end = strchr(path, '\0');
    snprintf(end, SUBFOLDER_SIZE, "/user-%u", (unsigned)user);
    return end + 1;
}

static bool open_subfolder(const struct place *top, uid_t user, bool create, struct place *place)
{
    *place = *top;
    const char *name = append_subfolder(place->path, user);
    place->exposed = false;
    place->owner = user;
    /* Without `create` the mode is left as it is, so that a user can close the subfolder. */
    int flags = place_folder_flags(top, 0, PLACE_CHANGE);
    place->folder = open_folder(top, top->folder, name, name, flags, false);
    if (place->folder < 0 && create)
        place->folder = open_folder(top, top->folder, name, name, flags, true);
    return place->folder >= 0;
}

static void make_folders(char *path)
{
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char ending = *end;
        *end = '\0';
        int made = mkdir(path, FOLDER_MODE) == 0
                       ? open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)
                       : -1;
        struct stat about;
        if (made >= 0 && fstat(made, &about) == 0)
            mend_mode(made, &about);
        if (made >= 0)
            close(made);
        *end = ending;
    }
}

status place_own_path(char path[PATH_MAX])
{
    struct place top;
    bool shared = false;
    TRY(name_top(top.path));
    if (open_top(&top, &shared))
        place_close(&top);
    if (shared)
        append_subfolder(top.path, geteuid());
    memcpy(path, top.path, PATH_MAX);
    return STATUS_OK;
}

bool place_open_own(bool create, struct place *place)
{
    bool shared = false;
    place->own = true;
    if (!name_top_quietly(place->path))
        return false;
    if (create && access(place->path, F_OK) != 0)
        make_folders(place->path);
    if (!open_top(place, &shared))
        return false;
    if (!shared)
        return true;
    struct place top = *place;
    bool opened = open_subfolder(&top, geteuid(), create, place);
    place_close(&top);
    return opened;
}

static bool visit_subfolder(const struct place *top, uid_t of, place_visitor *visit, void *user)
{
    struct place place;
    if (!open_subfolder(top, of, false, &place))
        return false;
    bool ended = visit(&place, user);
    place_close(&place);
    return ended;
}

/* A directory is up to three places: this user's subfolder, root's, and itself. Each is read even
 * if the directory is not shared: it may have been, or may be so only in root's eyes. */
static bool visit_directory(struct place *top, place_visitor *visit, void *user)
{
    bool shared = false;
    if (!open_top(top, &shared))
        return false;
    bool ended = shared ? visit_subfolder(top, geteuid(), visit, user) : visit(top, user);
    top->own = false;
    ended = ended || (!shared && visit_subfolder(top, geteuid(), visit, user));
    ended = ended || (geteuid() != 0 && visit_subfolder(top, 0, visit, user));
    ended = ended || (shared && visit(top, user));
    place_close(top);
    return ended;
}

bool places_visit_directory(place_visitor *visit, void *user)
{
    struct place top;
    top.own = true;
    return name_top_quietly(top.path) && visit_directory(&top, visit, user);
}

/* Takes the next path that is neither empty nor too long from the list, which may be NULL. */
static bool next_layer(const char **list, char path[PATH_MAX])
{
    while (*list && **list) {
        int length = (int)strcspn(*list, ":");
        snprintf(path, PATH_MAX, "%.*s", length, *list);
        *list += length + ((*list)[length] == ':');
        if (length > 0 && length < PATH_MAX - SUBFOLDER_SIZE)
            return true;
    }
    return false;
}

bool places_visit(place_visitor *visit, void *user)
{
    struct place top;
    top.own = false;
    bool ended = places_visit_directory(visit, user);
    const char *list = secure_getenv(layers_variable);
    while (!ended && next_layer(&list, top.path))
        ended = visit_directory(&top, visit, user);
    return ended;
}

status places_check_layers(void)
{
    char path[PATH_MAX];
    for (const char *list = secure_getenv(layers_variable); next_layer(&list, path);) {
        int folder = open(path, OPEN_TOP);
        if (folder < 0)
            return FAIL(STATUS_INVALID, "cannot use %s, which %s names: %s", path, layers_variable,
                        strerror(errno));
        close(folder);
    }
    return STATUS_OK;
}
