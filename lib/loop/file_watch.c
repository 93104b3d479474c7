#include "loop/file_watch.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/stat.h>
#include <stdalign.h>
#include <sys/inotify.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/memory.h"

enum { BATCH_SIZE = 16 * 1024, NANOSECONDS = 1000 * 1000 * 1000 };

static const struct {
    enum file_change_kind kind;
    uint32_t mask;
} masks[] = {
    {FILE_APPEARED, IN_CREATE | IN_MOVED_TO},
    {FILE_WRITTEN, IN_MODIFY},
    {FILE_ATTRIBUTES_CHANGED, IN_ATTRIB},
    {FILE_DELETED, IN_DELETE},
    {FILE_MOVED_AWAY, IN_MOVED_FROM},
    {WATCHED_FOLDER_DELETED, IN_DELETE_SELF},
    {WATCHED_FOLDER_MOVED, IN_MOVE_SELF},
    {WATCH_ENDED, IN_IGNORED},
    {CHANGES_LOST, IN_Q_OVERFLOW},
};

int file_watch_open(void)
{
    return inotify_init1(IN_CLOEXEC | IN_NONBLOCK);
}

int file_watch_add(int fd, const char *folder, unsigned kinds)
{
    uint32_t mask = IN_ONLYDIR;
    for (size_t index = 0; index < COUNT_OF(masks); index++)
        mask |= kinds & masks[index].kind ? masks[index].mask : 0;
    int watch = inotify_add_watch(fd, folder, mask);
    return watch < 0 ? -errno : watch;
}

int file_watch_add_file(int fd, const char *file)
{
    int watch = inotify_add_watch(fd, file, IN_MODIFY | IN_ATTRIB);
    return watch < 0 ? -errno : watch;
}

void file_watch_remove(int fd, int watch)
{
    inotify_rm_watch(fd, watch);
}

static unsigned kind_of(uint32_t mask)
{
    for (size_t index = 0; index < COUNT_OF(masks); index++) {
        if (mask & masks[index].mask)
            return masks[index].kind;
    }
    return 0;
}

bool file_watch_read(int fd, file_change_callback *on_change, void *context)
{
    alignas(struct inotify_event) char bytes[BATCH_SIZE];
    ssize_t length = read(fd, bytes, sizeof bytes);
    for (ssize_t offset = 0; offset < length;) {
        const struct inotify_event *event = (const struct inotify_event *)(bytes + offset);
        on_change(context, &(struct file_change){.watch = event->wd,
                                                 .kind = kind_of(event->mask),
                                                 .name = event->len ? event->name : "",
                                                 .is_folder = event->mask & IN_ISDIR});
        offset += (ssize_t)(sizeof *event + event->len);
    }
    return length > 0;
}

int64_t file_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (int64_t)now.tv_sec * NANOSECONDS + now.tv_nsec;
}

bool file_examine(int folder_fd, const char *path, struct file_facts *out)
{
    struct statx about;
    /* musl has a wrapper only since 1.2.5. */
    if (syscall(SYS_statx, folder_fd, path, AT_SYMLINK_NOFOLLOW, STATX_TYPE | STATX_CTIME, &about) < 0)
        return false;
    *out = (struct file_facts){.changed_at = about.stx_ctime.tv_sec * NANOSECONDS + about.stx_ctime.tv_nsec,
                               .is_folder = (about.stx_mode & S_IFMT) == S_IFDIR,
                               .is_mount = about.stx_attributes & STATX_ATTR_MOUNT_ROOT};
    return true;
}
