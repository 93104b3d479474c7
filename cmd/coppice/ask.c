#include "ask.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "await.h"
#include "base/utf8.h"
#include "locate.h"

const struct flag ask_timeout_flags[] = {ASK_TIMEOUT_FLAG, {0}};

static int report_error(const json_t *error)
{
    static const char *const usage_errors[] = {"bad_request", "bad_version", "too_large", "bad_file"};
    int code = EXIT_FAILED;
    for (size_t index = 0; index < COUNT_OF(usage_errors); index++) {
        if (strcmp(json_get_string(error, "code"), usage_errors[index]) == 0)
            code = EXIT_USAGE;
    }
    const char *message = json_get_string(error, "message");
    size_t length = strlen(message);
    return fail_as(code, json_get_string(error, "code"), "%.*s",
                   (int)(length && message[length - 1] == '\n' ? length - 1 : length), message);
}

int ask_exit_code(const json_t *reply)
{
    return json_is_true(json_object_get(reply, "ok")) ? EXIT_DONE
                                                      : report_error(json_object_get(reply, "error"));
}

static bool may_update(const json_t *request)
{
    const char *operation = json_get_string(request, "op");
    return (strcmp(operation, "reload") == 0 || strcmp(operation, "restart") == 0) &&
           !json_is_true(json_object_get(request, "cast")) &&
           !json_is_true(json_object_get(request, "dry_run"));
}

static int exchange(const char *state_folder, json_t *request, millis timeout, json_t **result)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    int code = locate_connect(state_folder, NULL, &client);
    if (code)
        return code;
    if (may_update(request) && !fail_is_in_json())
        await_subscribe(&client);
    /* Any other failure shows in what is received: a refusal can come before the request has been sent. */
    if (client_send(&client, request) == -EMSGSIZE)
        return fail(EXIT_USAGE, "the request is larger than the limit of %d bytes", PROTOCOL_MAX_REQUEST);
    AUTO_JSON json_t *reply = NULL;
    int error = await_reply(&client, state_folder, timeout, &reply);
    if (error)
        return error == -ETIMEDOUT ? EXIT_FAILED
                                   : fail(EXIT_FAILED, "the supervisor went away before it answered");
    *result = json_incref(json_object_get(reply, "result"));
    return ask_exit_code(reply);
}

int ask(const struct cli_args *cli, json_t *request, json_t **result)
{
    AUTO_JSON json_t *owned = request;
    const char *limit = flag_value(cli, "timeout");
    millis timeout = FOREVER;
    if (limit && !flag_duration("timeout", limit, &timeout))
        return EXIT_USAGE;
    if (flag_given(cli, "no-wait"))
        json_object_set_new(request, "cast", json_true());
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    return state_folder ? exchange(state_folder, owned, timeout, result) : EXIT_NO_STACK;
}

void ask_print_json(const json_t *value)
{
    json_dumpf(value, stdout, JSON_COMPACT);
    putchar('\n');
}

int ask_and_print(const struct cli_args *cli, json_t *request, void (*print)(const json_t *result))
{
    AUTO_JSON json_t *result = NULL;
    int code = ask(cli, request, &result);
    if (!code && flag_given(cli, "json"))
        ask_print_json(result);
    else if (!code && print)
        print(result);
    return code;
}

bool ask_can_send(const char *word)
{
    if (utf8_is_valid(word))
        return true;
    AUTO_TEXT struct text shown = {0};
    utf8_add_valid(&shown, word, strlen(word));
    fail(EXIT_USAGE, "'%s' is not UTF-8, and a request can carry nothing else", shown.bytes);
    return false;
}

json_t *ask_words(const struct cli_args *cli, int first)
{
    json_t *words = json_array();
    for (int index = first; index < cli->arg_count; index++)
        json_array_append_new(words, json_text(cli->args[index]));
    return words;
}

int ask_about_names(const struct cli_args *cli)
{
    json_t *request = json_pack("{ss so}", "op", cli->command->name, "names", ask_words(cli, 0));
    return ask_and_print(cli, request, NULL);
}
