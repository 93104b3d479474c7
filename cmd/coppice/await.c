#include "await.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "locate.h"
#include "log/printable.h"
#include "loop/timer.h"
#include "progress.h"

enum { FIRST_PAUSE_MS = 3000, MAX_PAUSE_MS = 5 * 60 * 1000, MAX_NAMED = 5 };

static void add_pending_services(const json_t *rows, struct text *out)
{
    int count = 0;
    for (size_t index = 0; index < json_array_size(rows); index++) {
        const json_t *row = json_array_get(rows, index);
        const char *state = json_get_string(row, "state"), *exit = json_get_string(row, "last_exit");
        const char *step = json_get_string(json_object_get(row, "update"), "step");
        if (*step && strcmp(step, "waiting") != 0)
            state = step;
        else if (strcmp(state, "starting") != 0 && strcmp(state, "stopping") != 0 &&
                 strcmp(state, "backoff") != 0)
            continue;
        if (count++ >= MAX_NAMED)
            continue;
        text_printf(out, "\n  %s: %s%s", json_get_string(row, "name"), state, *exit ? "; last time it " : "");
        printable_add(out, exit, strlen(exit), false);
    }
    if (count > MAX_NAMED)
        text_printf(out, "\n  and %d more", count - MAX_NAMED);
}

static void print_progress(const struct client *client, const char *state_folder, const char *opening)
{
    AUTO_JSON json_t *status = locate_status(state_folder);
    AUTO_TEXT struct text details = {0};
    if (status)
        add_pending_services(json_object_get(status, "services"), &details);
    else
        text_printf(&details, ": the supervisor, pid %d, does not answer; is it suspended?",
                    client->supervisor);
    fail(EXIT_FAILED, "%s%s", opening, text_string(&details));
}

/* The `id` tells its reply from that of the request. */
void await_subscribe(struct client *client)
{
    AUTO_JSON json_t *request = json_pack("{ss ss}", "op", "subscribe", "id", "events");
    client_send(client, request);
}

int await_reply(struct client *client, const char *state_folder, millis timeout, json_t **reply)
{
    AUTO_PROGRESS struct progress progress = {0};
    millis began = loop_now(), pause = FIRST_PAUSE_MS, remind_at = began + pause;
    for (;;) {
        millis left = timeout - (loop_now() - began), quiet = remind_at - loop_now();
        AUTO_JSON json_t *message = NULL;
        int error = client_receive(client, (int)MAX(0, MIN(left, quiet)), &message);
        const json_t *event = json_object_get(message, "event");
        if (error == -ETIMEDOUT) {
            print_progress(client, state_folder,
                           left <= quiet ? "not done within the --timeout" : "still waiting");
            if (left <= quiet)
                return error;
            pause = pause < MAX_PAUSE_MS ? pause * 2 : pause;
            remind_at = loop_now() + pause;
        } else if (error || (!event && !json_is_string(json_object_get(message, "id")))) {
            *reply = json_incref(message);
            return error;
        } else if (event && progress_show(&progress, event)) {
            pause = FIRST_PAUSE_MS;
            remind_at = loop_now() + json_get_integer(event, "monitor_ms") + pause;
        }
    }
}
