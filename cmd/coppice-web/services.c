/* The routes that are little more than an operation of the control socket. */
#include <string.h>

#include "control/shown.h"
#include "control/timing.h"
#include "handlers.h"
#include "proc/usage.h"
#include "supervisor.h"

/* Takes ownership of the operation. */
static void relay(struct request *request, json_t *operation, enum reply_wait wait, unsigned status)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    AUTO_JSON json_t *result = supervisor_call(request, &client, operation, wait);
    json_decref(operation);
    if (result)
        reply_json(request, status, result);
}

void get_status(struct request *request)
{
    AUTO_JSON json_t *status = supervisor_status(request);
    if (!status)
        return;
    json_object_set_new(status, "shown_states", shown_states(status));
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(status, "services"), index, row) {
        AUTO_TEXT struct text words = {0};
        shown_update(&words, row);
        if (words.length)
            json_object_set_new(row, "update_message", json_text(words.bytes));
    }
    reply_json(request, MHD_HTTP_OK, status);
}

void get_graph(struct request *request)
{
    relay(request, json_pack("{ss}", "op", "graph"), WAIT_BRIEFLY, MHD_HTTP_OK);
}

void get_timing(struct request *request)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    AUTO_JSON json_t *operation = json_pack("{sssb}", "op", "graph", "waits", true);
    AUTO_JSON json_t *graph = supervisor_call(request, &client, operation, WAIT_BRIEFLY);
    if (!graph)
        return;
    AUTO_JSON json_t *timing = timing_of_last_boot(request->state_folder, json_object_get(graph, "waits"));
    if (timing)
        reply_json(request, MHD_HTTP_OK, timing);
    else
        reply_error(request, "not_found", "the stack's events have no boot that has ended");
}

void get_impact(struct request *request)
{
    const char *action = request_parameter(request, "action");
    json_t *operation = json_pack("{sssoso}", "op", "impact", "name", json_text(request->name), "action",
                                  json_text(action ? action : "crash"));
    relay(request, operation, WAIT_BRIEFLY, MHD_HTTP_OK);
}

static void add_usage(json_t *row)
{
    struct usage usage;
    pid_t pid = (pid_t)json_get_integer(row, "pid");
    if (!pid || !usage_measure(json_get_string(row, "cgroup"), pid, &usage))
        return;
    json_object_set_new(row, "cpu_seconds", json_real((double)usage.cpu_microseconds / 1e6));
    json_object_set_new(row, "memory_bytes", json_integer((json_int_t)usage.memory_bytes));
    json_object_set_new(row, "processes", json_integer(usage.processes));
}

void get_service(struct request *request)
{
    AUTO_JSON json_t *status = supervisor_status(request);
    if (!status)
        return;
    size_t index;
    json_t *row;
    json_array_foreach (json_object_get(status, "services"), index, row) {
        if (strcmp(json_get_string(row, "name"), request->name) == 0) {
            add_usage(row);
            reply_json(request, MHD_HTTP_OK, row);
            return;
        }
    }
    reply_error(request, "not_found", "no service or instance is called '%s'", request->name);
}

/* Takes ownership of the operation. */
static void change(struct request *request, json_t *operation)
{
    bool wait = true;
    if (!request_boolean(request, "wait", &wait)) {
        json_decref(operation);
        return;
    }
    json_object_set_new(operation, "cast", json_boolean(!wait));
    relay(request, operation, wait ? WAIT_UNTIL_DONE : WAIT_BRIEFLY, wait ? MHD_HTTP_OK : MHD_HTTP_ACCEPTED);
}

void post_start(struct request *request)
{
    change(request, json_pack("{sss[o]}", "op", "start", "names", json_text(request->name)));
}

void post_stop(struct request *request)
{
    change(request, json_pack("{sss[o]}", "op", "stop", "names", json_text(request->name)));
}

void post_restart(struct request *request)
{
    change(request, json_pack("{sss[o]}", "op", "restart", "names", json_text(request->name)));
}

void post_trigger(struct request *request)
{
    change(request, json_pack("{ssso}", "op", "trigger", "name", json_text(request->name)));
}
