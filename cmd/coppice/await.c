#include "await.h"

#include <errno.h>
#include <string.h>

#include "locate.h"
#include "log/printable.h"
#include "loop/timer.h"

enum { FIRST_PAUSE_MS = 3000, MAX_PAUSE_MS = 5 * 60 * 1000, MAX_NAMED = 5 };

static void add_pending_services(const json_t *rows, struct text *out)
{
    int count = 0;
    for (size_t index = 0; index < json_array_size(rows); index++) {
        const json_t *row = json_array_get(rows, index);
        const char *state = json_get_string(row, "state"), *exit = json_get_string(row, "last_exit");
        bool is_pending =
            !strcmp(state, "starting") || !strcmp(state, "stopping") || !strcmp(state, "backoff");
        if (!is_pending || count++ >= MAX_NAMED)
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

int await_reply(struct client *client, const char *state_folder, millis timeout, json_t **reply)
{
    millis began = loop_now();
    for (millis pause = FIRST_PAUSE_MS;; pause = pause < MAX_PAUSE_MS ? pause * 2 : pause) {
        millis left = timeout - (loop_now() - began);
        int error = client_receive(client, (int)(left < 0 ? 0 : left < pause ? left : pause), reply);
        if (error != -ETIMEDOUT)
            return error;
        print_progress(client, state_folder,
                       left <= pause ? "not done within the --timeout" : "still waiting");
        if (left <= pause)
            return error;
    }
}
