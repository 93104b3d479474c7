#include "connection.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

enum {
    STATUS_EVERY_MS = 1000,
    STATUS_AFTER_EVENT_MS = 150,
    UNRESPONSIVE_AFTER_MS = 2000,
    MESSAGES_PER_TICK = 10000
};

static void disconnect(struct top *top)
{
    client_close(&top->client);
    top->awaits_status = top->status_is_stale = false;
    top->notice_until = 0;
    if (top->mode == MODE_CONFIRM) {
        question_release(&top->question);
        top->mode = MODE_TREE;
    }
}

/* Takes ownership of the request. Its id is a copy of itself, so that the reply says what was asked. */
static bool send_request(struct top *top, json_t *request)
{
    json_object_set_new(request, "id", json_copy(request));
    bool sent = top->client.fd >= 0 && client_send(&top->client, request) == 0;
    json_decref(request);
    if (!sent)
        disconnect(top);
    return sent;
}

static void send_for_user(struct top *top, json_t *request)
{
    if (!send_request(top, request))
        notify(top, true, "no supervisor is running");
}

void connection_request_impact(struct top *top)
{
    send_for_user(top, json_pack("{ss ss ss}", "op", "impact", "name", top->question.name, "action",
                                 top->question.action));
}

void connection_request_if_unchanged(struct top *top, const char *action, const char *name, json_int_t agreed)
{
    send_for_user(
        top, json_pack("{ss ss ss sI}", "op", "impact", "name", name, "action", action, "agreed", agreed));
}

void connection_request_action(struct top *top, const char *action, const char *name)
{
    notify(top, false, "%s %s: under way…", action, name);
    top->notice_until = FOREVER;
    send_for_user(top, json_pack("{ss s[s]}", "op", action, "names", name));
}

bool connection_is_unresponsive(const struct top *top)
{
    return top->awaits_status && top->now - top->asked_at > UNRESPONSIVE_AFTER_MS;
}

static void act_or_ask(struct top *top, const char *action, const char *name, json_int_t agreed,
                       json_t *effects)
{
    if (effects_hash(effects) == agreed) {
        connection_request_action(top, action, name);
    } else if (top->mode == MODE_TREE || top->mode == MODE_LOG) {
        bool was_asked = agreed || strcmp(action, "start") != 0;
        top->question = (struct question){xstrdup(action), xstrdup(name), json_incref(effects), was_asked};
        top->mode = MODE_CONFIRM;
    } else {
        notify(top, true, "%s %s: not done, because it would change other services", action, name);
    }
}

static void handle_impact(struct top *top, const json_t *request, const json_t *result, const char *error)
{
    struct question *question = &top->question;
    const char *action = json_get_string(request, "action"), *name = json_get_string(request, "name");
    const json_t *agreed = json_object_get(request, "agreed");
    bool is_awaited = !agreed && top->mode == MODE_CONFIRM && !question->effects &&
                      strcmp(name, question->name) == 0 && strcmp(action, question->action) == 0;
    AUTO_JSON json_t *effects = effects_on_others(result, name);
    if (!result)
        notify(top, true, "%s %s: %s", action, name, error);
    else if (agreed)
        act_or_ask(top, action, name, json_integer_value(agreed), effects);
    else if (is_awaited)
        question->effects = json_incref(effects);
    if (!result && is_awaited) {
        question_release(question);
        top->mode = MODE_TREE;
    }
}

static void handle_message(struct top *top, const json_t *message)
{
    const json_t *request = json_object_get(message, "id");
    const char *op = json_get_string(request, "op");
    const char *error = json_get_string(json_object_get(message, "error"), "message");
    const char *name = json_string_value(json_array_get(json_object_get(request, "names"), 0));
    json_t *result = json_object_get(message, "result");

    if (strcmp(op, "status") == 0) {
        top->awaits_status = false;
        if (result)
            table_set_status(&top->table, result, json_get_integer(result, "pid") == top->client.supervisor);
        else
            notify(top, true, "%s", error);
    } else if (strcmp(op, "impact") == 0) {
        handle_impact(top, request, result, error);
    } else {
        top->status_is_stale = true;
        if (name)
            notify(top, !result, "%s %s: %s", op, name, result ? "done" : error);
    }
}

void connection_update(struct top *top)
{
    for (int i = 0; i < MESSAGES_PER_TICK && top->client.fd >= 0; i++) {
        AUTO_JSON json_t *message = NULL;
        int error = client_receive(&top->client, 0, &message);
        if (error == -ETIMEDOUT)
            break;
        if (error)
            disconnect(top);
        else
            handle_message(top, message);
    }

    if (top->awaits_status ||
        top->now - top->asked_at < (top->status_is_stale ? STATUS_AFTER_EVENT_MS : STATUS_EVERY_MS))
        return;
    if (top->client.fd < 0 && client_open(&top->client, top->state_folder) == 0) {
        fcntl(top->client.fd, F_SETFL, O_NONBLOCK);
        send_request(top, json_pack("{ss}", "op", "subscribe"));
    }
    top->asked_at = top->now;
    top->status_is_stale = false;
    if (top->client.fd >= 0)
        top->awaits_status = send_request(top, json_pack("{ss}", "op", "status"));
}
