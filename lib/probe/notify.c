#include "probe/notify.h"

#include <assert.h>
#include <errno.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/memory.h"
#include "loop/descriptors.h"
#include "loop/fd_watch.h"

enum { MAX_MESSAGE_SIZE = 4096, MESSAGES_PER_BATCH = 64 };

/* The state folder will not do: other users cannot enter it, and its path may be too long for an address. */
static const char *const folders[] = {"/tmp", "/dev/shm"};

enum socket_kind {
    SOCKET_PATH,
    /* The path as an abstract name, for scripts written when every address was one. */
    SOCKET_ALIAS,
    /* The address that 0.1.0 gave out. It also serves where no folder can be written to. */
    SOCKET_ABSTRACT,
    SOCKET_KINDS
};

static_assert((int)SOCKET_KINDS == NOTIFY_SOCKET_KINDS, "an upgrade must carry the new kind over");

struct notify_listener {
    notify_callback *on_message;
    void *context;
    char *address;
    struct notify_socket {
        struct fd_watch watch;
        struct notify_listener *listener;
    } sockets[SOCKET_KINDS];
};

static void parse(char *lines, struct notification *message)
{
    for (char *value; (value = strsep(&lines, "\n"));) {
        const char *name = strsep(&value, "=");
        if (!value)
            continue;
        if (strcmp(name, "READY") == 0) {
            message->is_ready |= strcmp(value, "1") == 0;
        } else if (strcmp(name, "WATCHDOG") == 0) {
            message->is_alive |= strcmp(value, "1") == 0;
            message->has_failed |= strcmp(value, "trigger") == 0;
        } else if (strcmp(name, "STATUS") == 0) {
            message->status = value;
        } else if (strcmp(name, "EXTEND_TIMEOUT_USEC") == 0 && !value[strspn(value, "0123456789")]) {
            message->extension = (millis)(strtoull(value, NULL, 10) / 1000);
        }
    }
}

static void receive(struct notify_socket *socket)
{
    struct notify_listener *listener = socket->listener;
    for (int count = 0; count < MESSAGES_PER_BATCH && fd_watch_is_open(&socket->watch); count++) {
        char lines[MAX_MESSAGE_SIZE + 1];
        struct notification message = {0};
        /* This closes any descriptor that is sent along, which is the answer that BARRIER=1 waits for. */
        ssize_t length = unix_socket_receive(socket->watch.fd, lines, MAX_MESSAGE_SIZE, &message.sender);
        if (length < 0)
            return;
        lines[length] = '\0';
        parse(lines, &message);
        listener->on_message(listener->context, &message);
    }
}

void notify_receive(struct notify_listener *listener)
{
    for (int kind = 0; listener && kind < SOCKET_KINDS; kind++)
        receive(&listener->sockets[kind]);
}

static void on_readable(struct fd_watch *watch, int events)
{
    (void)events;
    receive(CONTAINER_OF(watch, struct notify_socket, watch));
}

static int open_socket(struct notify_listener *listener, enum socket_kind kind, const char *address)
{
    struct sockaddr_un name;
    socklen_t length = unix_socket_address(address, &name);
    int fd = descriptor_keep(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
    if (fd >= 0 && (unix_socket_identify_senders(fd) < 0 || bind(fd, (struct sockaddr *)&name, length) < 0)) {
        int error = errno;
        close_descriptor(&fd);
        return -error;
    }
    listener->sockets[kind].listener = listener;
    return fd_watch_open(&listener->sockets[kind].watch, fd, UV_READABLE, on_readable);
}

static char *path_prefix(const char *folder, uint64_t salt)
{
    return xasprintf("%s/.coppice-notify-%012" PRIx64 "-", folder, salt);
}

static void listen_in(struct notify_listener *listener, const char *folder, uint64_t salt, uint64_t hash)
{
    AUTO_FREE char *prefix = path_prefix(folder, salt);
    AUTO_FREE char *alias = xasprintf("@%s%016" PRIx64, prefix, hash);
    const char *path = alias + 1;
    if (open_socket(listener, SOCKET_PATH, path) < 0)
        return;
    chmod(path, 0666);
    listener->address = xstrdup(path);
    open_socket(listener, SOCKET_ALIAS, alias);
}

struct notify_listener *notify_listen(uint64_t salt, const char *slot, bool is_adopted,
                                      notify_callback *on_message, void *context)
{
    struct notify_listener *listener = xcalloc(1, sizeof *listener);
    *listener = (struct notify_listener){.on_message = on_message, .context = context};
    uint64_t hash = hash_string(HASH_START ^ salt, slot);
    for (size_t index = 0; index < COUNT_OF(folders) && !listener->address; index++)
        listen_in(listener, folders[index], salt, hash);
    if (listener->address && !is_adopted)
        return listener;

    AUTO_FREE char *abstract = xasprintf("@coppice/%016" PRIx64, hash);
    int error = open_socket(listener, SOCKET_ABSTRACT, abstract);
    if (!listener->address && error) {
        notify_close(&listener);
        errno = -error;
    } else if (!listener->address) {
        listener->address = xstrdup(abstract);
    }
    return listener;
}

const char *notify_address(const struct notify_listener *listener)
{
    return listener->address;
}

struct notify_sockets notify_list(const struct notify_listener *listener)
{
    struct notify_sockets list = {.address = listener ? listener->address : NULL};
    for (int kind = 0; kind < SOCKET_KINDS; kind++)
        list.fds[kind] = listener && fd_watch_is_open(&listener->sockets[kind].watch)
                             ? listener->sockets[kind].watch.fd
                             : -1;
    return list;
}

struct notify_listener *notify_resume(struct notify_sockets list, notify_callback *on_message, void *context)
{
    struct notify_listener *listener = xcalloc(1, sizeof *listener);
    *listener =
        (struct notify_listener){.on_message = on_message, .context = context, .address = list.address};
    for (int kind = 0; kind < SOCKET_KINDS; kind++) {
        listener->sockets[kind].listener = listener;
        fd_watch_open(&listener->sockets[kind].watch, list.fds[kind], UV_READABLE, on_readable);
    }
    return listener;
}

void notify_close(struct notify_listener **listener_pointer)
{
    struct notify_listener *listener = *listener_pointer;
    if (!listener)
        return;
    if (listener->address && fd_watch_is_open(&listener->sockets[SOCKET_PATH].watch))
        unlink(listener->address);
    for (int kind = 0; kind < SOCKET_KINDS; kind++)
        fd_watch_close(&listener->sockets[kind].watch);
    free(listener->address);
    free(listener);
    *listener_pointer = NULL;
}

void notify_remove_stale(uint64_t salt)
{
    for (size_t index = 0; index < COUNT_OF(folders); index++) {
        AUTO_FREE char *prefix = path_prefix(folders[index], salt);
        AUTO_FREE char *pattern = xasprintf("%s*", prefix);
        glob_t found = {0};
        glob(pattern, GLOB_NOSORT, NULL, &found);
        for (size_t each = 0; each < found.gl_pathc; each++)
            unlink(found.gl_pathv[each]);
        globfree(&found);
    }
}

void notify_send(const char *address, const char *message)
{
    struct sockaddr_un name;
    socklen_t length = address ? unix_socket_address(address, &name) : 0;
    AUTO_CLOSE int fd = length ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (fd >= 0)
        sendto(fd, message, strlen(message), MSG_DONTWAIT, (struct sockaddr *)&name, length);
}
