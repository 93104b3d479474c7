#include "loop/descriptors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/memory.h"

enum { RESERVED = 16, SCARCE_BELOW = 64 };

struct rlimit descriptors_raise_limit(void)
{
    struct rlimit inherited;
    getrlimit(RLIMIT_NOFILE, &inherited);
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){inherited.rlim_max, inherited.rlim_max});
    return inherited;
}

/* closefrom, which musl lacks. Linux has close_range since 5.9. */
static void close_from(int first)
{
    if (syscall(SYS_close_range, first, ~0U, 0) == 0)
        return;
    close(first); /* so that the listing gets a descriptor, even if the table is full */
    DIR *listing = opendir("/proc/self/fd");
    if (!listing)
        return;
    for (struct dirent *entry; (entry = readdir(listing));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (fd >= first && fd != dirfd(listing))
            close(fd);
    }
    closedir(listing);
}

struct rlimit descriptors_prepare(void)
{
    static struct rlimit inherited;
    if (inherited.rlim_max)
        return inherited;
    close_from(STDERR_FILENO + 1);
    /* A standard descriptor that is closed would be taken by the next file opened. */
    int spare;
    do
        spare = open("/dev/null", O_RDWR);
    while (spare >= 0 && spare <= STDERR_FILENO);
    close_descriptor(&spare);
    return inherited = descriptors_raise_limit();
}

static rlim_t limit(void)
{
    struct rlimit now;
    getrlimit(RLIMIT_NOFILE, &now);
    return now.rlim_cur;
}

void descriptors_expect(size_t count)
{
    int highest = fcntl(STDIN_FILENO, F_DUPFD, (int)(count < limit() ? count : limit() - 1));
    close_descriptor(&highest);
}

bool descriptor_is_scarce(int fd)
{
    return (rlim_t)fd + SCARCE_BELOW >= limit();
}

bool descriptors_are_scarce(void)
{
    AUTO_CLOSE int next = dup(STDIN_FILENO);
    return next < 0 || descriptor_is_scarce(next);
}

bool is_shortage(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOSPC || error == EDQUOT || error == EAGAIN ||
           error == ENOMEM || error == ENOBUFS;
}

int descriptor_keep(int fd)
{
    if (fd < 0 || (rlim_t)fd + RESERVED < limit())
        return fd;
    close(fd);
    errno = EMFILE;
    return -1;
}
