#include "log/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "loop/descriptors.h"
#include "loop/timer.h"

enum { MAX_OPEN_FILES = 128, CHECK_EVERY_MS = 1000 };

static char *path_of(const struct log_file *file, int generation)
{
    const char *folder = file->dir->folder;
    return generation ? xasprintf("%s/%s.%s.%d", folder, file->name, file->extension, generation)
                      : xasprintf("%s/%s.%s", folder, file->name, file->extension);
}

static void report_error(struct log_file *file, int error)
{
    AUTO_FREE char *path = path_of(file, 0);
    file->dir->on_trouble(file->dir, path, error);
}

void log_file_close(struct log_file *file)
{
    if (!file->prev)
        return;
    DL_DELETE(file->dir->open_files, file);
    file->dir->open_count--;
    file->prev = NULL;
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

bool log_file_open(struct log_file *file)
{
    if (file->prev && (loop_now() - file->checked_at < CHECK_EVERY_MS || refresh_size(file)))
        return true;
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
    if (file->fd < 0) {
        report_error(file, -errno);
        return false;
    }
    DL_APPEND(dir->open_files, file);
    dir->open_count++;
    refresh_size(file);
    return true;
}

void log_file_write(struct log_file *file, const char *bytes, size_t length)
{
    if (!length || !file->prev)
        return;
    int error = file_write_all(file->fd, bytes, length);
    if (!error) {
        file->size += length;
        file->ends_in_mid_line = bytes[length - 1] != '\n';
        return;
    }
    if (ftruncate(file->fd, (off_t)file->size) < 0) /* so that no line is torn */
        refresh_size(file);
    report_error(file, error);
}

bool log_file_is_full(const struct log_file *file, size_t length)
{
    return file->size && file->size + length > file->dir->max_size;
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
        if ((generation >= file->dir->keep ? unlink(from) : rename(from, to)) < 0)
            report_error(file, -errno);
    }
    log_file_open(file);
}
