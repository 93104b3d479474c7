/* Asks the supervisor on behalf of a request. Each request has a connection of its own, so that none waits
 * for another, and a new supervisor is found without further ado. The operations are borrowed. */
#pragma once

#include "control/client.h"
#include "http.h"

enum timeout {
    BRIEFLY,    /* for a question, which a supervisor answers at once */
    UNTIL_DONE, /* for a change: as long as it takes, and the HTTP client waits */
};

/* Returns 0 with the reply, or a negative errno. `client` is opened, and the caller closes it. */
int supervisor_exchange(const struct request *request, struct client *client, json_t *operation,
                        enum timeout timeout, json_t **reply);

/* The result, or NULL after answering the request with the reason. */
json_t *supervisor_call(struct request *request, struct client *client, json_t *operation,
                        enum timeout timeout);
json_t *supervisor_status(struct request *request);
