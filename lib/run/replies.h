/* Requests that the core has yet to reply to, and the calls that wait for them. */
#pragma once

#include "control/server.h"
#include "run/supervisor.h"

struct open_request {
    struct call **calls; /* a growing array; empty for a cast, or a request of the supervisor's own */
    json_t *result;      /* or NULL */
    struct text failure; /* of its update */
    bool is_cast, is_reload, has_rollback_failed;
};

struct open_request *open_request_new(struct call *call, bool is_cast);
/* What the core knows it by. */
uint64_t open_request_id(const struct open_request *request);
/* NULL for 0, which the boot's own have. */
struct open_request *open_request_of(uint64_t id);
/* Call it with what the core returned. If that is a refusal, the call fails and the request is freed. */
void open_request_submitted(struct supervisor *supervisor, struct open_request *request, refusal refused);
/* Takes an ACTION_UPDATE_FAILED, and keeps its words for the reply. */
void replies_note_failure(const struct action *action, const char *words);
/* Takes an ACTION_REPLY, and frees its request. */
void replies_deliver(const struct supervisor *supervisor, const struct action *action);
