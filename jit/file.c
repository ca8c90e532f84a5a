#include "jit/file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <time.h>
#include <unistd.h>

/* A write takes milliseconds, but a file server's clock may differ from ours by minutes. */
enum { FILE_MODE = 0644, STALE_SECONDS = 600 };

int file_open(int folder, const char *name, struct stat *about)
{
    /* Without O_NONBLOCK, a FIFO in a file's place would hang the call. */
    const int flags = O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC;
    int file = openat(folder, name, flags);
    /* NFS looks the name up afresh after this. */
    if (file < 0 && errno == ESTALE)
        file = openat(folder, name, flags);
    if (file < 0)
        return -1;
    errno = EINVAL;
    if (fstat(file, about) == 0 && S_ISREG(about->st_mode))
        return file;
    close(file);
    return -1;
}

char *file_slurp(int file, size_t *size)
{
    char *data = malloc(*size + 1);
    size_t done = 0;
    while (data && done < *size) {
        ssize_t got = pread(file, data + done, *size - done, (off_t)done);
        if (got == 0)
            break;
        if (got < 0 && errno != EINTR) {
            free(data);
            return NULL;
        }
        done += got > 0 ? (size_t)got : 0;
    }
    if (data)
        data[done] = '\0';
    *size = done;
    return data;
}

/* Closes the file. There is no fsync: what a crash cuts short fails its checksum. */
static bool fill(int file, const char *data, size_t size)
{
    (void)fchmod(file, FILE_MODE);
    while (size > 0) {
        ssize_t put = write(file, data, size);
        if (put < 0 && errno == EINTR)
            continue;
        if (put <= 0)
            break;
        data += put;
        size -= (size_t)put;
    }
    return close(file) == 0 && size == 0;
}

/* NFS has links but no exclusive rename, and some file systems have neither. */
static bool rename_unless_taken(int folder, const char *draft, const char *name)
{
    if (renameat2(folder, draft, folder, name, RENAME_NOREPLACE) == 0)
        return true;
    if (errno != EEXIST && linkat(folder, draft, folder, name, 0) == 0) {
        unlinkat(folder, draft, 0);
        return true;
    }
    if (errno != EEXIST && faccessat(folder, name, F_OK, 0) != 0)
        return renameat(folder, draft, folder, name) == 0;
    errno = EEXIST;
    return false;
}

bool file_publish(int folder, const char *name, const void *data, size_t size, bool replace)
{
    /* Random, because machines that share a directory also share process ids. */
    uint64_t tag = 0;
    char draft[NAME_MAX + 1];
    errno = ENAMETOOLONG;
    if (getrandom(&tag, sizeof tag, 0) != sizeof tag ||
        snprintf(draft, sizeof draft, "%s.%016" PRIx64 ".tmp", name, tag) > NAME_MAX)
        return false;
    int file = openat(folder, draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, FILE_MODE);
    if (file < 0)
        return false;
    if (fill(file, data, size) && (replace ? renameat(folder, draft, folder, name) == 0
                                           : rename_unless_taken(folder, draft, name)))
        return true;
    int error = errno;
    unlinkat(folder, draft, 0);
    errno = error;
    return false;
}

bool file_is_stale(const struct stat *draft)
{
    return time(NULL) - draft->st_mtime > STALE_SECONDS;
}
