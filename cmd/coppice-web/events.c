/* Events: as they happen, from the supervisor, and past ones, from the state folder; and incidents. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "control/event.h"
#include "control/incident_file.h"
#include "handlers.h"
#include "log/reader.h"
#include "loop/blocking.h"
#include "supervisor.h"

enum { WAIT_MS = 5000, BYTES_PER_BATCH = 65536 };

struct subscription {
    struct client client;
    int socket;
};

static bool produce(void *state, struct text *out)
{
    struct subscription *subscription = state;
    while (out->length < BYTES_PER_BATCH) {
        AUTO_JSON json_t *message = NULL;
        int error = client_receive(&subscription->client, 0, &message);
        if (error == -ETIMEDOUT)
            return out->length || blocking_wait_unless_hangup(subscription->client.fd, subscription->socket,
                                                              WAIT_MS) != -ECANCELED;
        if (error)
            return false;
        if (json_object_get(message, "event"))
            stream_add(out, json_object_get(message, "event"));
    }
    return true;
}

static void release(void *state)
{
    struct subscription *subscription = state;
    client_close(&subscription->client);
    free(subscription);
}

void get_events(struct request *request)
{
    struct subscription *subscription = xcalloc(1, sizeof *subscription);
    subscription->socket = request->socket;
    AUTO_JSON json_t *operation = json_pack("{ss}", "op", "subscribe");
    AUTO_JSON json_t *result = supervisor_call(request, &subscription->client, operation, WAIT_BRIEFLY);
    if (result)
        reply_stream(request, (struct stream_source){produce, release, subscription});
    else
        release(subscription);
}

void get_history(struct request *request)
{
    size_t limit = 1000;
    if (!request_limit(request, &limit))
        return;
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, request->state_folder);
    AUTO_JSON json_t *body = json_pack("{s[]}", "events");
    struct log_reader *reader = log_reader_open(path, limit, LOG_UNTIL_NOW);
    int result;
    for (struct log_line line; (result = log_reader_next(reader, &line)) > 0;) {
        /* A supervisor that is killed in the middle of a write leaves part of a line. */
        AUTO_JSON json_t *event = json_loadb(line.text, line.length, JSON_ALLOW_NUL, NULL);
        if (json_is_object(event))
            json_array_append(json_object_get(body, "events"), event);
    }
    log_reader_close(reader);
    if (result < 0)
        reply_error(request, "failed", "cannot read %s: %s", path, strerror(-result));
    else
        reply_json(request, MHD_HTTP_OK, body);
}

void get_incidents(struct request *request)
{
    /* Taken before the read, so that a change in between is sent again rather than never. */
    AUTO_FREE char *path = xasprintf("%s/" INCIDENT_FILE, request->state_folder);
    struct stat file = {0};
    stat(path, &file);
    AUTO_FREE char *revision = xasprintf("%lld-%lld.%ld", (long long)file.st_size,
                                         (long long)file.st_mtim.tv_sec, file.st_mtim.tv_nsec);
    AUTO_JSON json_t *body = json_pack("{ss}", "revision", revision);
    const char *known = request_parameter(request, "unless");
    if (!known || strcmp(known, revision) != 0) {
        json_t *incidents = incident_file_read(request->state_folder);
        if (!incidents) {
            reply_error(request, "failed", "cannot read %s: %s", path, strerror(errno));
            return;
        }
        json_object_set_new(body, "incidents", incidents);
    }
    reply_json(request, MHD_HTTP_OK, body);
}
