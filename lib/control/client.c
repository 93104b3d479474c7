#include "control/client.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "control/guard.h"
#include "control/socket.h"
#include "loop/blocking.h"
#include "loop/paths.h"
#include "loop/unix_socket.h"

static int connect_to(struct client *client, const char *state_folder)
{
    *client = CLIENT_CLOSED;
    AUTO_CLOSE int folder = folder_open(state_folder);
    if (folder < 0)
        return -errno;
    AUTO_CLOSE int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    struct sockaddr_un address = socket_address(state_folder, folder);
    struct peer peer;
    if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof address) < 0 ||
        unix_socket_peer(fd, &peer) < 0)
        return -errno;
    if (peer.uid != geteuid() && geteuid() != 0)
        return -EPERM;
    *client = (struct client){.fd = take_descriptor(&fd), .supervisor = peer.pid};
    return 0;
}

int client_open(struct client *client, const char *state_folder)
{
    int error = connect_to(client, state_folder);
    bool is_missing = error == -ENOENT || error == -ECONNREFUSED;
    return is_missing && guard_ask_for_repair(state_folder) ? connect_to(client, state_folder) : error;
}

void client_close(struct client *client)
{
    close_descriptor(&client->fd);
    text_release(&client->received);
}

bool client_can_open(const char *state_folder)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    return client_open(&client, state_folder) == 0;
}

int client_send(struct client *client, json_t *request)
{
    AUTO_TEXT struct text line = {0};
    json_object_set_new(request, "v", json_integer(PROTOCOL_VERSION));
    json_add_line(&line, request);
    if (line.length > PROTOCOL_MAX_REQUEST)
        return -EMSGSIZE;
    for (size_t sent = 0; sent < line.length;) {
        ssize_t count = blocking_send(client->fd, line.bytes + sent, line.length - sent);
        if (count < 0)
            return -errno;
        sent += (size_t)count;
    }
    return 0;
}

static int receive_more(struct client *client, int timeout_ms)
{
    enum { STEP = 65536 };
    struct text *received = &client->received;
    int polled = blocking_poll(&(struct pollfd){.fd = client->fd, .events = POLLIN}, 1, timeout_ms);
    if (polled <= 0)
        return polled < 0 ? -errno : -ETIMEDOUT;
    ssize_t count = blocking_read(client->fd, text_reserve(received, STEP), STEP);
    if (count <= 0)
        return count < 0 ? -errno : -ECONNRESET;
    text_resize(received, received->length + (size_t)count);
    return 0;
}

int client_receive(struct client *client, int timeout_ms, json_t **out)
{
    struct text *received = &client->received;
    const char *end;
    for (size_t searched = 0;
         !(end = memchr(text_string(received) + searched, '\n', received->length - searched));) {
        searched = received->length;
        int error = receive_more(client, timeout_ms);
        if (error)
            return error;
    }
    size_t length = (size_t)(end - received->bytes);
    json_t *message = json_loadb(received->bytes, length, JSON_ALLOW_NUL, NULL);
    text_drop_front(received, length + 1);
    if (!message)
        return -EPROTO;
    *out = message;
    return 0;
}
