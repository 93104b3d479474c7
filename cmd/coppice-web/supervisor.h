/* Calls the supervisor on behalf of an HTTP request. Each request has a connection of its own, so that none
 * waits for another, and a restarted supervisor needs no special handling. The operations are borrowed. */
#pragma once

#include "control/client.h"
#include "http.h"

enum reply_wait {
    WAIT_BRIEFLY,    /* for a query, which the supervisor answers at once */
    WAIT_UNTIL_DONE, /* for a change: until it is complete, or the HTTP client leaves */
};

/* Returns 0 with the reply, or a negative errno. `client` is opened, and the caller closes it. */
int supervisor_exchange(const struct request *request, struct client *client, json_t *operation,
                        enum reply_wait wait, json_t **reply);

/* The result, or NULL after answering the request with the reason. */
json_t *supervisor_call(struct request *request, struct client *client, json_t *operation,
                        enum reply_wait wait);
json_t *supervisor_status(struct request *request);
