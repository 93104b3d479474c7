#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int file_read(int folder_fd, const char *path, size_t limit, struct text *out)
{
    AUTO_CLOSE int fd = openat(folder_fd, path, O_RDONLY | O_CLOEXEC);
    struct stat info;
    if (fd < 0 || fstat(fd, &info) < 0)
        return -errno;
    if ((size_t)info.st_size > limit)
        return -EFBIG;

    /* Pipes and files in /proc report no size. */
    size_t step = info.st_size > 0 ? (size_t)info.st_size + 1 : 4096;
    for (size_t start = out->length; out->length - start <= limit; step = 4096) {
        char *end = text_reserve(out, step);
        ssize_t count = read(fd, end, out->capacity - out->length - 1);
        text_resize(out, out->length + (count > 0 ? (size_t)count : 0));
        if (count == 0 || (count < 0 && errno != EINTR))
            return count < 0 ? -errno : 0;
    }
    return -EFBIG;
}

int file_write_all(int fd, const void *bytes, size_t length)
{
    for (size_t done = 0; done < length;) {
        ssize_t count = write(fd, (const char *)bytes + done, length - done);
        if (count < 0 && errno != EINTR)
            return -errno;
        done += count > 0 ? (size_t)count : 0;
    }
    return 0;
}

int file_replace(int folder_fd, const char *path, const struct text *contents, mode_t mode)
{
    AUTO_FREE char *temporary = xasprintf("%s.new", path);
    AUTO_CLOSE int fd = openat(folder_fd, temporary, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, mode);
    if (fd < 0)
        return -errno;
    int error = file_write_all(fd, contents->bytes, contents->length);
    if (!error && renameat(folder_fd, temporary, folder_fd, path) < 0)
        error = -errno;
    if (error)
        unlinkat(folder_fd, temporary, 0);
    return error;
}

int folder_make(const char *path, mode_t mode)
{
    if (mkdir(path, mode) == 0 || errno == EEXIST)
        return 0;
    int error = -errno;
    const char *slash = strrchr(path, '/');
    if (error != -ENOENT || !slash || slash == path)
        return error;

    AUTO_FREE char *parent = xasprintf("%.*s", (int)(slash - path), path);
    error = folder_make(parent, mode);
    if (error)
        return error;
    return mkdir(path, mode) == 0 || errno == EEXIST ? 0 : -errno;
}

char *path_absolute(const char *path)
{
    char *real = realpath(path, NULL);
    if (real)
        return real;
    if (strcmp(path, ".") == 0) /* the current folder is gone */
        return xstrdup("/");
    const char *slash = strrchr(path, '/');
    AUTO_FREE char *parent = slash ? xasprintf("%.*s", (int)(slash - path), path) : xstrdup(".");
    AUTO_FREE char *base = *parent ? path_absolute(parent) : xstrdup("");
    return xasprintf("%s/%s", strcmp(base, "/") == 0 ? "" : base, slash ? slash + 1 : path);
}

const char *path_below(const char *folder, const char *path)
{
    size_t length = strlen(folder);
    if (strncmp(folder, path, length) != 0 || (path[length] && path[length] != '/'))
        return NULL;
    return path + length + (path[length] == '/');
}

char *link_read(int folder_fd, const char *path)
{
    char target[PATH_MAX];
    ssize_t length = readlinkat(folder_fd, path, target, sizeof target);
    return length < 0 ? NULL : xasprintf("%.*s", (int)length, target);
}
