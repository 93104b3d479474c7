/* The server side of the control socket: connections, framing and replies. Its owner interprets the requests.
 */
#pragma once

#include "loop/unix_socket.h"

#include <stdbool.h>

#include "control/handover.h"

struct server;
/* A request that has yet to get its one reply. */
struct call;

struct server_owner {
    /* `request` is an object of the right version. */
    void (*on_call)(void *context, struct call *call, json_t *request);
};

/* Replaces any socket that is in the folder. 0, or a negative errno. */
int server_open(struct server **out, const char *state_folder, const struct server_owner *owner,
                void *context);
/* Whether its socket is still in the folder, and listening there anew if it is not. Its clients stay
 * connected. */
bool server_is_in_place(const struct server *server);
int server_listen(struct server *server, const char *state_folder);
/* Sends what it can of the replies and events so far. Call it before the loop sleeps. */
void server_flush(struct server *server);
/* Every call must have been answered. */
void server_close(struct server *server);

/* An upgrade keeps the socket and its connections, and the new program serves anew each call that may be
 * abandoned. This gives the operation of a call that cannot be kept so, or NULL. */
const char *server_open_operation(const struct server *server, const struct call *except);
void server_give(const struct server *server, struct handover stack, const struct call *upgrade);
/* In place of server_open. Returns the call that asked for the upgrade, or NULL. */
struct call *server_take(struct server **out, struct handover stack, const char *state_folder,
                         const struct server_owner *owner, void *context);

/* `line` is an event as a line of JSON. */
void server_publish(struct server *server, const struct text *line);

/* Its client, who must still be connected. */
struct peer call_peer(const struct call *call);
bool call_is_abandoned(const struct call *call);
/* If its client disconnects, `callback` gets the server's context and `note`. The call must still be
 * answered, then or later. */
void call_on_abandoned(struct call *call, void (*callback)(void *context, void *note), void *note);
/* Sends a message ahead of the reply, with `value`, which it takes, under `key`. */
void call_send(struct call *call, const char *key, json_t *value);
/* False while its client is far behind. The client is then told that messages have been skipped. */
bool call_has_room(struct call *call);
/* Takes ownership of `result`; NULL stands for {}. */
void call_succeed(struct call *call, json_t *result);
/* The same, with a result that is already JSON. */
void call_succeed_with_text(struct call *call, const struct text *result);
void call_fail(struct call *call, const char *code, const char *format, ...) PRINTF(3);
/* Succeeds, and makes its client a subscriber. */
void call_subscribe(struct call *call);
