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

static void note_trouble(struct log_file *file, int error)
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

/* False if somebody has removed it. */
static bool measure(struct log_file *file)
{
    struct stat about;
    if (fstat(file->fd, &about) < 0 || about.st_nlink == 0)
        return false;
    char last = '\n';
    file->size = (uint64_t)about.st_size;
    file->ends_in_mid_line = file->size && pread(file->fd, &last, 1, about.st_size - 1) == 1 && last != '\n';
    file->checked_at = loop_now();
    return true;
}

bool log_file_open(struct log_file *file)
{
    if (file->prev && (loop_now() - file->checked_at < CHECK_EVERY_MS || measure(file)))
        return true;
    log_file_close(file);

    struct log_dir *dir = file->dir;
    if (dir->open_count == MAX_OPEN_FILES)
        log_file_close(dir->open_files);
    AUTO_FREE char *path = path_of(file, 0);
    for (;;) {
        file->fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
        bool is_tight = file->fd < 0 ? errno == EMFILE : descriptor_is_scarce(file->fd);
        if (!is_tight || !dir->open_files)
            break;
        close_descriptor(&file->fd);
        log_file_close(dir->open_files);
    }
    if (file->fd < 0) {
        note_trouble(file, -errno);
        return false;
    }
    DL_APPEND(dir->open_files, file);
    dir->open_count++;
    measure(file);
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
        measure(file);
    note_trouble(file, error);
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
        /* The oldest is removed, never replaced: on that, ext4 would write the newer one out at once. */
        if ((generation >= file->dir->keep ? unlink(from) : rename(from, to)) < 0)
            note_trouble(file, -errno);
    }
    log_file_open(file);
}
