#include "control/server.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "control/address.h"
#include "control/socket.h"
#include "log/stamp.h"
#include "loop/descriptors.h"
#include "loop/fd_watch.h"
#include "loop/paths.h"
#include "loop/timer.h"
#include "loop/unix_socket.h"

enum {
    READ_SIZE = 16 * 1024,
    MAX_UNSENT = 256 * 1024, /* past this, a client's requests wait and its events are dropped */
    REQUESTS_PER_BATCH = 64,
    ACCEPT_RETRY_MS = 100,
    ASSURED_CONNECTIONS = 6, /* however few descriptors are left */
    CLOSE_TIMEOUT_MS = 200,
};

struct server {
    const struct server_owner *owner;
    void *context;
    int folder_fd;
    ino_t socket_file;
    struct fd_watch listener;
    struct timer retry;
    struct connection *connections;
    int connection_count;
};

struct connection {
    struct server *server;
    struct fd_watch socket;
    struct peer peer;
    struct timer next_batch;
    struct text received, unsent;
    size_t consumed, sent; /* offsets into `received` and `unsent` */
    bool skips_line, has_more, input_ended, is_subscribed;
    long long missed;
    millis heard_at;
    struct call *calls;
    struct connection *prev, *next;
};

struct call {
    struct connection *connection; /* NULL once the client has gone */
    json_t *request;               /* NULL if it could not be read */
    void (*on_abandoned)(void *context, void *note);
    void *note;
    bool is_skipping;
    struct call *prev, *next;
};

static bool is_backed_up(const struct connection *connection)
{
    return connection->unsent.length - connection->sent > MAX_UNSENT;
}

/* `body` is the value of `key`, as JSON. */
static void reply(struct call *call, bool ok, const char *key, const char *body, size_t length)
{
    struct connection *connection = call->connection;
    if (connection) {
        const json_t *given = json_object_get(call->request, "id");
        AUTO_FREE char *id = given ? json_dumps(given, JSON_COMPACT | JSON_ENCODE_ANY) : NULL;
        text_printf(&connection->unsent, "{\"v\":%d,%s%s%s\"ok\":%s,\"%s\":", PROTOCOL_VERSION,
                    id ? "\"id\":" : "", id ? id : "", id ? "," : "", ok ? "true" : "false", key);
        text_add(&connection->unsent, body, length);
        text_add_string(&connection->unsent, "}\n");
        DL_DELETE(connection->calls, call);
    }
    json_decref(call->request);
    free(call);
}

void call_succeed_with_text(struct call *call, const struct text *result)
{
    reply(call, true, "result", result->bytes, result->length);
}

void call_succeed(struct call *call, json_t *result)
{
    AUTO_FREE char *body = result ? json_dumps(result, JSON_COMPACT) : xstrdup("{}");
    json_decref(result);
    reply(call, true, "result", body, strlen(body));
}

void call_fail(struct call *call, const char *code, const char *format, ...)
{
    AUTO_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);
    AUTO_JSON json_t *error = json_pack("{ss so}", "code", code, "message", json_text(text_string(&message)));
    AUTO_FREE char *body = json_dumps(error, JSON_COMPACT);
    reply(call, false, "error", body, strlen(body));
}

struct peer call_peer(const struct call *call)
{
    return call->connection->peer;
}

bool call_is_abandoned(const struct call *call)
{
    return !call->connection;
}

void call_on_abandoned(struct call *call, void (*callback)(void *context, void *note), void *note)
{
    call->on_abandoned = callback;
    call->note = note;
}

void call_send(struct call *call, const char *key, json_t *value)
{
    AUTO_JSON json_t *message = json_pack("{si sO* so}", "v", PROTOCOL_VERSION, "id",
                                          json_object_get(call->request, "id"), key, value);
    if (call->connection)
        json_add_line(&call->connection->unsent, message);
}

bool call_has_room(struct call *call)
{
    bool was_skipping = call->is_skipping;
    call->is_skipping = !call->connection || is_backed_up(call->connection);
    if (call->is_skipping && !was_skipping)
        call_send(call, "skipped", json_true());
    return !call->is_skipping;
}

void call_subscribe(struct call *call)
{
    if (call->connection)
        call->connection->is_subscribed = true;
    call_succeed(call, NULL);
}

static struct call *new_call(struct connection *connection, json_t *request)
{
    struct call *call = xcalloc(1, sizeof *call);
    *call = (struct call){.connection = connection, .request = json_incref(request)};
    DL_APPEND(connection->calls, call);
    return call;
}

static void handle_line(struct connection *connection, const char *line, size_t length)
{
    if (strspn(line, " \t\r") >= length)
        return;
    json_error_t error;
    AUTO_JSON json_t *request = json_loadb(line, length, JSON_DECODE_ANY, &error);
    struct call *call = new_call(connection, request);
    const json_t *version = json_object_get(request, "v");
    if (!request)
        call_fail(call, "bad_request", "the request is not JSON: %s", error.text);
    else if (!json_is_object(request))
        call_fail(call, "bad_request", "a request is a JSON object");
    else if (!version)
        call_fail(call, "bad_request", "the request lacks \"v\": %d", PROTOCOL_VERSION);
    else if (json_number_value(version) != PROTOCOL_VERSION)
        call_fail(call, "bad_version", "this supervisor speaks version %d of the protocol", PROTOCOL_VERSION);
    else
        connection->server->owner->on_call(connection->server->context, call, request);
}

static void handle_requests(struct connection *connection);

static void on_next_batch(struct timer *timer)
{
    handle_requests(CONTAINER_OF(timer, struct connection, next_batch));
}

/* Sets `has_more` if it stops before the last whole line. */
static void handle_requests(struct connection *connection)
{
    struct text *received = &connection->received;
    connection->has_more = true;
    for (int count = 0; count < REQUESTS_PER_BATCH && !is_backed_up(connection); count++) {
        const char *line = text_string(received) + connection->consumed;
        size_t rest = received->length - connection->consumed;
        const char *newline = memchr(line, '\n', rest);
        size_t length = newline ? (size_t)(newline - line) : rest;
        if (length > PROTOCOL_MAX_REQUEST && !connection->skips_line) {
            call_fail(new_call(connection, NULL), "too_large", "a request may have 1 MiB at most");
            connection->skips_line = true;
        }
        if (!newline) {
            text_drop_front(received, connection->skips_line ? received->length : connection->consumed);
            connection->consumed = 0;
            connection->has_more = false;
            if (!received->length)
                text_release(received);
            return;
        }
        connection->consumed += length + 1;
        if (!connection->skips_line)
            handle_line(connection, line, length);
        connection->skips_line = false;
    }
}

static void close_connection(struct connection *connection)
{
    struct server *server = connection->server;
    while (connection->calls) {
        struct call *call = connection->calls;
        DL_DELETE(connection->calls, call);
        call->connection = NULL;
        if (call->on_abandoned)
            call->on_abandoned(server->context, call->note);
    }
    DL_DELETE(server->connections, connection);
    server->connection_count--;
    fd_watch_close(&connection->socket);
    timer_cancel(&connection->next_batch);
    text_release(&connection->received);
    text_release(&connection->unsent);
    free(connection);
}

static bool has_hung_up(const struct connection *connection)
{
    struct pollfd state = {.fd = connection->socket.fd};
    return poll(&state, 1, 0) > 0;
}

static void on_socket(struct fd_watch *socket, int events)
{
    struct connection *connection = CONTAINER_OF(socket, struct connection, socket);
    if (connection->input_ended && !connection->has_more && has_hung_up(connection)) {
        close_connection(connection);
        return;
    }
    if (!(events & UV_READABLE) || connection->has_more || connection->input_ended)
        return;
    char bytes[READ_SIZE];
    ssize_t length = read(socket->fd, bytes, sizeof bytes);
    if (length < 0 && errno == EAGAIN)
        return;
    connection->input_ended = length <= 0;
    connection->heard_at = loop_now();
    /* The last request need not end in a newline. */
    text_add(&connection->received, length > 0 ? bytes : "\n", length > 0 ? (size_t)length : 1);
    handle_requests(connection);
}

static void send_some(struct connection *connection)
{
    struct text *unsent = &connection->unsent;
    if (!unsent->length)
        return;
    ssize_t length = send(connection->socket.fd, unsent->bytes + connection->sent,
                          unsent->length - connection->sent, MSG_NOSIGNAL);
    /* On an error the output is discarded but the connection stays, so that its requests are still handled.
     */
    connection->sent = length >= 0       ? connection->sent + (size_t)length
                       : errno == EAGAIN ? connection->sent
                                         : unsent->length;
    if (connection->sent > unsent->length / 2) {
        text_drop_front(unsent, connection->sent);
        connection->sent = 0;
    }
    if (!unsent->length)
        text_release(unsent);
}

static void add_event(struct connection *connection, const struct text *line)
{
    text_printf(&connection->unsent, "{\"v\":%d,\"event\":%.*s}\n", PROTOCOL_VERSION, (int)line->length - 1,
                line->bytes);
}

static void send_missed_event(struct connection *connection)
{
    AUTO_JSON json_t *event =
        json_pack("{ss ss ss sI}", "time", stamp_now().text, "event", "missed", "message",
                  "events were dropped, because they were read too slowly", "count", connection->missed);
    AUTO_TEXT struct text line = {0};
    json_add_line(&line, event);
    add_event(connection, &line);
    connection->missed = 0;
}

void server_publish(struct server *server, const struct text *line)
{
    struct connection *connection;
    DL_FOREACH (server->connections, connection) {
        if (connection->is_subscribed && (connection->missed || is_backed_up(connection)))
            connection->missed++;
        else if (connection->is_subscribed)
            add_event(connection, line);
    }
}

static void flush(struct connection *connection)
{
    send_some(connection);
    if (connection->missed && !is_backed_up(connection))
        send_missed_event(connection);
    if (connection->has_more && !is_backed_up(connection))
        timer_set(&connection->next_batch, 0, on_next_batch);
    if (connection->input_ended && !connection->has_more && !connection->unsent.length &&
        !connection->calls && !connection->is_subscribed) {
        close_connection(connection);
        return;
    }
    /* Urgent data never arrives. Polling for it reports a hang-up without also reporting the end of input. */
    int input = connection->has_more ? 0 : connection->input_ended ? UV_PRIORITIZED : UV_READABLE;
    fd_watch_await(&connection->socket, input | (connection->unsent.length ? UV_WRITABLE : 0));
}

void server_flush(struct server *server)
{
    struct connection *connection, *next;
    DL_FOREACH_SAFE (server->connections, connection, next)
        flush(connection);
}

static void resume_accepting(struct timer *timer)
{
    fd_watch_await(&CONTAINER_OF(timer, struct server, retry)->listener, UV_READABLE);
}

/* Closes the oldest connection that has been silent for a while and is owed no reply. */
static bool close_idle(struct server *server, bool is_subscribed)
{
    struct connection *connection;
    DL_FOREACH (server->connections, connection) {
        if (connection->is_subscribed == is_subscribed && !connection->calls && !connection->has_more &&
            loop_now() - connection->heard_at >= ACCEPT_RETRY_MS) {
            close_connection(connection);
            return true;
        }
    }
    return false;
}

/* Clients must not take the descriptors that supervision needs, nor idle ones keep the others out. */
static bool make_room(struct server *server)
{
    if (server->connection_count < ASSURED_CONNECTIONS || !descriptors_are_scarce() ||
        close_idle(server, false))
        return true;
    const struct connection *newest = server->connections->prev;
    return loop_now() - newest->heard_at >= ACCEPT_RETRY_MS && close_idle(server, true);
}

static void on_client(struct fd_watch *listener, int events)
{
    (void)events;
    struct server *server = CONTAINER_OF(listener, struct server, listener);
    struct connection *connection = xcalloc(1, sizeof *connection);
    int error = make_room(server) ? fd_watch_open(&connection->socket, unix_socket_accept(listener->fd),
                                                  UV_READABLE, on_socket)
                                  : -EMFILE;
    if (error) {
        free(connection);
        if (error != -EAGAIN) { /* out of descriptors: the client waits in the queue */
            fd_watch_await(listener, 0);
            timer_set(&server->retry, ACCEPT_RETRY_MS, resume_accepting);
        }
        return;
    }
    connection->server = server;
    connection->heard_at = loop_now();
    DL_APPEND(server->connections, connection);
    server->connection_count++;

    struct peer *peer = &connection->peer;
    if (unix_socket_peer(connection->socket.fd, peer) < 0 || (peer->uid != 0 && peer->uid != geteuid())) {
        call_fail(new_call(connection, NULL), "forbidden", "this stack belongs to another user");
        connection->input_ended = true;
    }
}

static ino_t find_socket_file(int folder_fd)
{
    struct stat info;
    return fstatat(folder_fd, CONTROL_SOCKET, &info, 0) == 0 ? info.st_ino : 0;
}

bool server_is_in_place(const struct server *server)
{
    return find_socket_file(server->folder_fd) == server->socket_file;
}

int server_listen(struct server *server, const char *state_folder)
{
    AUTO_CLOSE int folder_fd = folder_open(state_folder);
    AUTO_CLOSE int fd = folder_fd < 0 ? -1 : socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (fd < 0)
        return -errno;
    if (server->socket_file && find_socket_file(folder_fd) == server->socket_file)
        return 0;
    struct sockaddr_un address = socket_address(state_folder, folder_fd);
    unlinkat(folder_fd, CONTROL_SOCKET, 0);
    if (bind(fd, (struct sockaddr *)&address, sizeof address) < 0 || listen(fd, SOMAXCONN) < 0)
        return -errno;

    close_descriptor(&server->folder_fd);
    server->folder_fd = take_descriptor(&folder_fd);
    server->socket_file = find_socket_file(server->folder_fd);
    fd_watch_close(&server->listener);
    timer_cancel(&server->retry);
    return fd_watch_open(&server->listener, take_descriptor(&fd), UV_READABLE, on_client);
}

int server_open(struct server **out, const char *state_folder, const struct server_owner *owner,
                void *context)
{
    struct server *server = xcalloc(1, sizeof *server);
    *server = (struct server){.owner = owner, .context = context, .folder_fd = -1};
    int error = server_listen(server, state_folder);
    if (error)
        server_close(server);
    else
        *out = server;
    return error;
}

const char *server_open_operation(const struct server *server, const struct call *except)
{
    for (const struct connection *each = server->connections; each; each = each->next)
        for (const struct call *call = each->calls; call; call = call->next)
            if (call != except && (!call->on_abandoned || each->skips_line))
                return json_get_string(call->request, "op");
    return NULL;
}

static void carry_connection(struct handover part, struct connection *connection, struct text *received,
                             struct text *unsent)
{
    handover_text(part, "received", received);
    handover_text(part, "unsent", unsent);
    HANDOVER_FLAG(part, "skips_line", connection->skips_line);
    HANDOVER_FLAG(part, "input_ended", connection->input_ended);
    HANDOVER_FLAG(part, "subscribed", connection->is_subscribed);
    HANDOVER_NUMBER(part, "missed", connection->missed);
}

void server_give(const struct server *server, struct handover stack, const struct call *upgrade)
{
    struct handover part = handover_part(stack, "control");
    handover_descriptor(part, "fd", server->listener.fd);
    handover_number(part, "inode", (long long)server->socket_file);
    size_t count = 0;
    for (struct connection *each = server->connections; each; each = each->next) {
        struct handover item = handover_item(part, "connections", count++);
        AUTO_TEXT struct text received = {0}, unsent = {0};
        for (const struct call *call = each->calls; call; call = call->next) {
            if (call == upgrade)
                json_object_set(item.object, "upgrade", call->request);
            else
                json_add_line(&received, call->request);
        }
        text_add(&received, text_string(&each->received) + each->consumed,
                 each->received.length - each->consumed);
        text_add(&unsent, text_string(&each->unsent) + each->sent, each->unsent.length - each->sent);
        handover_descriptor(item, "fd", each->socket.fd);
        carry_connection(item, each, &received, &unsent);
    }
}

struct call *server_take(struct server **out, struct handover stack, const char *state_folder,
                         const struct server_owner *owner, void *context)
{
    struct handover part = handover_part(stack, "control");
    struct server *server = *out = xcalloc(1, sizeof *server);
    *server = (struct server){.owner = owner,
                              .context = context,
                              .folder_fd = folder_open(state_folder),
                              .socket_file = (ino_t)handover_number(part, "inode", 0)};
    fd_watch_open(&server->listener, handover_descriptor(part, "fd", -1), UV_READABLE, on_client);
    struct call *upgrade = NULL;
    for (size_t index = 0; index < handover_count(part, "connections"); index++) {
        struct handover item = handover_item(part, "connections", index);
        struct connection *connection = xcalloc(1, sizeof *connection);
        *connection = (struct connection){.server = server, .heard_at = loop_now()};
        if (fd_watch_open(&connection->socket, handover_descriptor(item, "fd", -1), UV_READABLE, on_socket) <
            0) {
            free(connection);
            continue;
        }
        unix_socket_peer(connection->socket.fd, &connection->peer);
        carry_connection(item, connection, &connection->received, &connection->unsent);
        DL_APPEND(server->connections, connection);
        server->connection_count++;
        if (handover_has(item, "upgrade"))
            upgrade = new_call(connection, handover_part(item, "upgrade").object);
    }
    /* At once, so that an attached client misses no output. */
    for (struct connection *each = server->connections; each; each = each->next)
        handle_requests(each);
    return upgrade;
}

void server_close(struct server *server)
{
    unlinkat(server->folder_fd, CONTROL_SOCKET, 0);
    close_descriptor(&server->folder_fd);
    fd_watch_close(&server->listener);
    timer_cancel(&server->retry);
    millis deadline = loop_now() + CLOSE_TIMEOUT_MS;
    while (server->connections) {
        struct connection *connection = server->connections;
        struct pollfd room = {.fd = connection->socket.fd, .events = POLLOUT};
        send_some(connection);
        millis timeout = deadline - loop_now();
        if (!connection->unsent.length || timeout <= 0 || poll(&room, 1, (int)timeout) <= 0)
            close_connection(connection);
    }
    free(server);
}
