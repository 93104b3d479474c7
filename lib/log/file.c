#include "log/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "log/stamp.h"
#include "loop/clock.h"
#include "loop/descriptors.h"
#include "loop/timer.h"

enum { MAX_OPEN_FILES = 128, CHECK_EVERY_MS = 1000 };

static char *path_of(const struct log_file *file, int generation)
{
    const char *folder = file->dir->folder;
    return generation ? xasprintf("%s/%s.%s.%d", folder, file->name, file->extension, generation)
                      : xasprintf("%s/%s.%s", folder, file->name, file->extension);
}

static int report_error(struct log_file *file, int error)
{
    AUTO_FREE char *path = path_of(file, 0);
    file->dir->on_trouble(file->dir, path, error);
    return error;
}

void log_file_close(struct log_file *file)
{
    if (!file->prev)
        return;
    DL_DELETE(file->dir->open_files, file);
    file->dir->open_count--;
    file->prev = NULL;
    file->begun_at = 0;
    close_descriptor(&file->fd);
}

/* False if the file has been deleted. */
static bool refresh_size(struct log_file *file)
{
    struct stat info;
    if (fstat(file->fd, &info) < 0 || info.st_nlink == 0)
        return false;
    char last = '\n';
    file->size = (uint64_t)info.st_size;
    file->ends_in_mid_line = file->size && pread(file->fd, &last, 1, info.st_size - 1) == 1 && last != '\n';
    file->checked_at = loop_now();
    return true;
}

int log_file_open(struct log_file *file)
{
    if (file->prev && (loop_now() - file->checked_at < CHECK_EVERY_MS || refresh_size(file)))
        return 0;
    log_file_close(file);

    struct log_dir *dir = file->dir;
    if (dir->open_count == MAX_OPEN_FILES)
        log_file_close(dir->open_files);
    AUTO_FREE char *path = path_of(file, 0);
    for (;;) {
        file->fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        bool lacks_descriptors = file->fd < 0 ? errno == EMFILE : descriptor_is_scarce(file->fd);
        if (!lacks_descriptors || !dir->open_files)
            break;
        close_descriptor(&file->fd);
        log_file_close(dir->open_files);
    }
    if (file->fd < 0)
        return report_error(file, -errno);
    DL_APPEND(dir->open_files, file);
    dir->open_count++;
    refresh_size(file);
    return 0;
}

/* Where the last whole line before `size` ends. */
static off_t end_of_whole_lines(const struct log_file *file)
{
    char block[1024];
    for (off_t end = (off_t)file->size, start; end > 0; end = start) {
        start = MAX(end - (off_t)sizeof block, 0);
        ssize_t count = pread(file->fd, block, (size_t)(end - start), start);
        if (count < 0)
            return end;
        const char *newline = memrchr(block, '\n', (size_t)count);
        if (newline)
            return start + (newline - block) + 1;
    }
    return 0;
}

int log_file_write(struct log_file *file, const char *bytes, size_t length)
{
    int error = length && !file->prev ? log_file_open(file) : 0;
    if (error || !length)
        return error;
    error = file_write_all(file->fd, bytes, length);
    if (!error) {
        file->size += length;
        file->ends_in_mid_line = bytes[length - 1] != '\n';
        return 0;
    }
    if (ftruncate(file->fd, end_of_whole_lines(file)) < 0 || !refresh_size(file))
        log_file_close(file);
    return report_error(file, error);
}

bool log_file_is_full(const struct log_file *file, size_t length)
{
    return file->size && file->size + length > file->max_size;
}

bool log_file_is_old(struct log_file *file)
{
    if (!file->max_age || !file->size || !file->prev)
        return false;
    struct stamp first = {0};
    if (!file->begun_at &&
        (pread(file->fd, first.text, LOG_TIME_LENGTH, 0) < 0 || !stamp_parse(first.text, &file->begun_at)))
        file->begun_at = wall_clock_now();
    return wall_clock_now() - file->begun_at > file->max_age;
}

static bool has_generation(const struct log_file *file, int generation)
{
    AUTO_FREE char *path = path_of(file, generation);
    return access(path, F_OK) == 0;
}

void log_file_rotate(struct log_file *file)
{
    log_file_close(file);
    int count = 0;
    while (has_generation(file, count))
        count++;
    for (int generation = count - 1; generation >= 0; generation--) {
        AUTO_FREE char *from = path_of(file, generation), *to = path_of(file, generation + 1);
        /* The oldest is unlinked first, because a rename over an existing file makes ext4 flush the data. */
        if ((generation >= file->keep ? unlink(from) : rename(from, to)) < 0)
            report_error(file, -errno);
    }
    log_file_open(file);
}

size_t log_file_owner_length(const char *file_name)
{
    const char *end = strchr(file_name, '\0'), *dot = strrchr(file_name, '.');
    if (dot && dot[1] && !dot[1 + strspn(dot + 1, "0123456789")])
        end = dot;
    ptrdiff_t length = end - file_name - (ptrdiff_t)strlen(".log");
    return length > 0 && !strncmp(file_name + length, ".log", 4) ? (size_t)length : 0;
}
