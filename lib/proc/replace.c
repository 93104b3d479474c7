#include "proc/replace.h"

#include <errno.h>
#include <fcntl.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "loop/signals.h"

/* "PID:FD". With the pid, it means nothing to a process that only inherits it. */
#define VARIABLE "COPPICE_HANDOVER"

int replace_make_file(const struct text *contents)
{
    int fd = memfd_create("coppice-handover", MFD_CLOEXEC);
    int error = fd < 0 ? -errno : file_write_all(fd, contents->bytes, contents->length);
    if (error)
        close_descriptor(&fd);
    else
        lseek(fd, 0, SEEK_SET);
    errno = -error;
    return fd;
}

void replace_let_inherit(int fd, bool is_inherited)
{
    fcntl(fd, F_SETFD, is_inherited ? 0 : FD_CLOEXEC);
}

int replace_program(const char *program, int state_fd, const int *fds)
{
    AUTO_TEXT struct text words = {0};
    int error = file_read(AT_FDCWD, "/proc/self/cmdline", SIZE_MAX, &words);
    if (error)
        return error;
    AUTO_ARRAY const char **argv = NULL, **env = NULL;
    for (size_t at = 0; at < words.length; at += strlen(words.bytes + at) + 1)
        arrput(argv, at ? words.bytes + at : program);
    arrput(argv, NULL);
    AUTO_FREE char *variable = xasprintf(VARIABLE "=%d:%d", getpid(), state_fd);
    arrput(env, variable);
    for (char **each = environ; *each; each++)
        arrput(env, *each);
    arrput(env, NULL);

    replace_let_inherit(state_fd, true);
    EACH (fd, fds)
        replace_let_inherit(fd, true);
    signals_ignore_again(true);
    execve(program, (char **)argv, (char **)env);
    error = -errno;
    signals_ignore_again(false);
    EACH (fd, fds)
        replace_let_inherit(fd, false);
    return error;
}

int replace_state_fd(void)
{
    char *rest, *value = getenv(VARIABLE);
    if (!value || strtol(value, &rest, 10) != getpid() || *rest != ':')
        return -1;
    int fd = (int)strtol(rest + 1, NULL, 10);
    unsetenv(VARIABLE);
    return fd;
}
