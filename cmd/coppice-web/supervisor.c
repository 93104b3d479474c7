#include "supervisor.h"

#include <errno.h>
#include <string.h>

#include "loop/blocking.h"

enum { REPLY_TIMEOUT_SECONDS = 10 };

static int wait_for_change(const struct request *request, struct client *client)
{
    /* The HTTP client is waiting for us, so its idle timeout must not run. */
    MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT, 0U);
    int error = blocking_wait_unless_hangup(client->fd, request->socket, -1);
    MHD_set_connection_option(request->connection, MHD_CONNECTION_OPTION_TIMEOUT,
                              (unsigned)HTTP_IDLE_SECONDS);
    return error;
}

int supervisor_exchange(const struct request *request, struct client *client, json_t *operation,
                        enum reply_wait wait, json_t **reply)
{
    json_object_set_new(operation, "via", json_string("dashboard"));
    int error = client_open(client, request->state_folder);
    if (!error)
        error = client_send(client, operation);
    if (!error && wait == WAIT_UNTIL_DONE)
        error = wait_for_change(request, client);
    return error ? error : client_receive(client, REPLY_TIMEOUT_SECONDS * 1000, reply);
}

json_t *supervisor_call(struct request *request, struct client *client, json_t *operation,
                        enum reply_wait wait)
{
    AUTO_JSON json_t *reply = NULL;
    int error = supervisor_exchange(request, client, operation, wait, &reply);
    const json_t *failure = json_object_get(reply, "error");
    if (error == -ENOENT || error == -ECONNREFUSED)
        reply_error(request, "no_stack", "no stack is running");
    else if (error == -ECONNRESET || error == -EPIPE)
        reply_error(request, "no_stack", "the supervisor went away");
    else if (error == -ETIMEDOUT)
        reply_error(request, "timeout", "the supervisor has not answered for %d seconds",
                    REPLY_TIMEOUT_SECONDS);
    else if (error && error != -ECANCELED)
        reply_error(request, "failed", "cannot ask the supervisor: %s", strerror(-error));
    else if (failure)
        reply_error(request, json_get_string(failure, "code"), "%s", json_get_string(failure, "message"));
    return json_incref(json_object_get(reply, "result"));
}

json_t *supervisor_status(struct request *request)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    AUTO_JSON json_t *operation = json_pack("{ss}", "op", "status");
    return supervisor_call(request, &client, operation, WAIT_BRIEFLY);
}
