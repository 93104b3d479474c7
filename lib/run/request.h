/* The arguments of a control request. Each function that fails has answered the call. */
#pragma once

#include "control/server.h"
#include "run/supervisor.h"

struct control_request {
    struct supervisor *supervisor;
    struct call *call;
    const json_t *body;
    bool is_cast;
};

/* Each gives NULL or false on failure. */
const char *request_string(const struct control_request *request, const char *key);
struct node *request_node(const struct control_request *request, const char *key);
/* An absent list is empty. `out` is a growing array. */
bool request_strings(const struct control_request *request, const char *key, const char ***out);
bool request_nodes(const struct control_request *request, bool may_be_none, struct node ***out);
/* An absent flag is false. */
bool request_flag(const struct control_request *request, const char *key, bool *out);
/* The index of one of `count` words; 0 if it is absent, and -1 on failure. */
int request_choice(const struct control_request *request, const char *key, const char *const *words,
                   int count);
