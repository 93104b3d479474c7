/* What the commands that talk to a supervisor share. A function that returns an exit code has printed any
 * error. */
#pragma once

#include "command.h"
#include "control/client.h"

#define ASK_TIMEOUT_FLAG                                                                                     \
    {                                                                                                        \
        .name = "timeout", .value = "DURATION",                                                              \
        .help = "Exit 1 if it is not done by then; the change goes on"                                       \
    }

extern const struct flag ask_timeout_flags[];

/* The exit code that a reply stands for. */
int ask_exit_code(const json_t *reply);
/* Takes ownership of `request`, and sends it to the stack that the command line selects; with --no-wait, as a
 * cast. */
int ask(const struct cli_args *cli, json_t *request, json_t **result);
/* The same, and then prints the result: as it is with --json, and otherwise by `print`, unless that is NULL.
 */
int ask_and_print(const struct cli_args *cli, json_t *request, void (*print)(const json_t *result));

/* The arguments from `first` on, as a list. */
json_t *ask_words(const struct cli_args *cli, int first);
/* Applies the operation that is named like the command to the names on the command line. */
int ask_about_names(const struct cli_args *cli);
void ask_print_json(const json_t *value);
/* False, after saying so, if JSON would change the word. Names need no check: such a one is never found. */
bool ask_can_send(const char *word);
