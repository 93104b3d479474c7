/* The server side of the control socket: connections, framing and replies. Its owner interprets the requests.
 */
#pragma once

#include <stdbool.h>

#include "control/protocol.h"

struct server;
/* A request that has yet to get its one reply. */
struct call;

struct server_owner {
    /* `request` is an object of the right version. */
    void (*on_call)(void *context, struct call *call, json_t *request);
    /* The client of a call that has a note has disconnected. The call must still be answered, now or later.
     */
    void (*on_abandoned)(void *context, void *note);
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

/* `line` is an event as a line of JSON. */
void server_publish(struct server *server, const struct text *line);

bool call_is_abandoned(const struct call *call);
/* Attaches a pointer for on_abandoned. */
void call_set_note(struct call *call, void *note);
/* Takes ownership of `result`; NULL stands for {}. */
void call_succeed(struct call *call, json_t *result);
/* The same, with a result that is already JSON. */
void call_succeed_with_text(struct call *call, const struct text *result);
void call_fail(struct call *call, const char *code, const char *format, ...) PRINTF(3);
/* Succeeds, and makes its client a subscriber. */
void call_subscribe(struct call *call);
