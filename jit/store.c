#include "jit/store.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

/* A cubin is code that will run, so only the owner may write. Others may read. */
enum { FILE_MODE = 0644, FOLDER_MODE = 0755, LARGEST_FILE = 64 << 20 };

status store_root(char path[PATH_MAX])
{
    static const struct {
        const char *variable, *suffix;
    } places[] = {
        {"JITGEMM_CACHE_DIR", ""},
        {"XDG_CACHE_HOME", "/jitgemm"},
        {"HOME", "/.cache/jitgemm"},
    };
    for (size_t i = 0; i < sizeof places / sizeof places[0]; i++) {
        const char *value = secure_getenv(places[i].variable);
        if (!value || !value[0])
            continue;
        if (snprintf(path, PATH_MAX, "%s%s", value, places[i].suffix) >= PATH_MAX)
            return FAIL(STATUS_INVALID, "%s is too long for a path", places[i].variable);
        return STATUS_OK;
    }
    return FAIL(STATUS_INVALID, "none of JITGEMM_CACHE_DIR, XDG_CACHE_HOME and HOME is set");
}

status store_check_writable(void)
{
    char path[PATH_MAX];
    TRY(store_root(path));

    /* Missing folders are made on the first write, so the nearest one that exists decides. */
    struct stat about;
    while (stat(path, &about) != 0) {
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
    return STATUS_OK;
}

static bool full_path(const char *name, char path[PATH_MAX])
{
    char root[PATH_MAX];
    return store_root(root) == STATUS_OK &&
           snprintf(path, PATH_MAX, "%s/%s", root, name) < PATH_MAX;
}

static FILE *open_stream(const char *path, int flags, const char *mode)
{
    int descriptor = open(path, flags | O_CLOEXEC, FILE_MODE);
    FILE *file = descriptor < 0 ? NULL : fdopen(descriptor, mode);
    if (descriptor >= 0 && !file)
        close(descriptor);
    return file;
}

char *store_read(const char *name, size_t *size)
{
    char path[PATH_MAX];
    /* Without O_NONBLOCK, a FIFO in an entry's place would hang the call. */
    FILE *file = full_path(name, path) ? open_stream(path, O_RDONLY | O_NONBLOCK, "r") : NULL;
    if (!file)
        return NULL;
    char *data = NULL;
    struct stat about;
    if (fstat(fileno(file), &about) == 0 && S_ISREG(about.st_mode) && about.st_size <= LARGEST_FILE)
        data = malloc((size_t)about.st_size + 1);
    if (data) {
        *size = fread(data, 1, (size_t)about.st_size, file);
        data[*size] = '\0';
    }
    (void)fclose(file);
    return data;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        mkdir(path, FOLDER_MODE);
        *slash = '/';
    }
}

bool store_write(const char *name, const void *data, size_t size)
{
    /* Random, because machines that share a directory also share process ids. */
    uint64_t tag = 0;
    char path[PATH_MAX];
    char draft[PATH_MAX];
    if (!full_path(name, path) || getrandom(&tag, sizeof tag, 0) != sizeof tag ||
        snprintf(draft, sizeof draft, "%s.%016" PRIx64 ".tmp", path, tag) >= PATH_MAX)
        return false;

    make_parents(path);
    FILE *file = open_stream(draft, O_WRONLY | O_CREAT | O_EXCL, "w");
    if (!file)
        return false;
    /* There is no fsync: an entry that a crash cuts short fails its checksum. */
    bool whole = fwrite(data, 1, size, file) == size;
    if (fclose(file) == 0 && whole && rename(draft, path) == 0)
        return true;
    unlink(draft);
    return false;
}

void store_list(const char *folder, const char *suffix, void (*visit)(const char *file, void *user),
                void *user)
{
    char path[PATH_MAX];
    DIR *directory = full_path(folder, path) ? opendir(path) : NULL;
    if (!directory)
        return;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        size_t length = strlen(entry->d_name);
        if (length > strlen(suffix) && strcmp(entry->d_name + length - strlen(suffix), suffix) == 0)
            visit(entry->d_name, user);
    }
    closedir(directory);
}
