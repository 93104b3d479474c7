#include "run/replies.h"

#include "run/explain.h"

#include <stdlib.h>

struct open_request *open_request_new(struct call *call, bool is_cast)
{
    struct open_request *request = xcalloc(1, sizeof *request);
    *request = (struct open_request){.call = call, .is_cast = is_cast};
    return request;
}

uint64_t open_request_id(const struct open_request *request)
{
    return (uintptr_t)request;
}

static void request_free(struct open_request *request)
{
    json_decref(request->result);
    free(request);
}

void open_request_submitted(struct supervisor *supervisor, struct open_request *request, refusal refused)
{
    if (refused) {
        if (request->call)
            call_fail(request->call, core_is_stopping(supervisor->core) ? "superseded" : "refused", "%s",
                      refused);
        request_free(request);
    } else if (request->is_cast && request->call) {
        call_succeed(request->call, json_incref(request->result));
        request->call = NULL;
    }
    supervisor_dispatch(supervisor);
}

static void reply(const struct open_request *request, const struct action *action)
{
    if (action->reply == REPLY_DONE) {
        call_succeed(request->call, json_incref(request->result));
    } else if (action->reply == REPLY_SUPERSEDED) {
        call_fail(request->call, "superseded", "superseded by a later request, or by the end of the stack");
    } else {
        AUTO_TEXT struct text reason = {0};
        struct node *cause = action->other ? action->other : action->node;
        if (action->node && action->node != cause)
            text_printf(&reason, "%s is not up, because ", action->node->name);
        explain_failure(cause, &reason);
        call_fail(request->call, "failed", "%s", text_string(&reason));
    }
}

void replies_deliver(const struct action *action)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct open_request *request = (struct open_request *)(uintptr_t)action->request;
    if (request->call)
        reply(request, action);
    request_free(request);
}
