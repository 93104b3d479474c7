#include "run/replies.h"

#include "run/explain.h"

#include <stdlib.h>

struct open_request *open_request_new(struct call *call, bool is_cast)
{
    struct open_request *request = xcalloc(1, sizeof *request);
    *request = (struct open_request){.is_cast = is_cast};
    if (call)
        arrput(request->calls, call);
    return request;
}

uint64_t open_request_id(const struct open_request *request)
{
    return (uintptr_t)request;
}

struct open_request *open_request_of(uint64_t id)
{
    return (struct open_request *)(uintptr_t)id; // NOLINT(performance-no-int-to-ptr)
}

static void request_free(struct open_request *request)
{
    arrfree(request->calls);
    json_decref(request->result);
    text_release(&request->failure);
    free(request);
}

void open_request_submitted(struct supervisor *supervisor, struct open_request *request, refusal refused)
{
    if (refused) {
        EACH (call, request->calls)
            call_fail(call, core_is_stopping(supervisor->core) ? "superseded" : "refused", "%s", refused);
        request_free(request);
    } else if (request->is_cast && request->calls) {
        call_succeed(arrpop(request->calls), json_incref(request->result));
    }
    supervisor_dispatch(supervisor);
}

static const char *aftermath(const struct open_request *request, enum reply reply)
{
    if (request->has_rollback_failed)
        return "\nthe earlier file is in force; 'coppice status' shows what is down or stale";
    if (reply == REPLY_ROLLED_BACK)
        return "\nthe reload has been rolled back";
    if (request->is_reload)
        return "\nthe new file stays in force";
    return request->failure.length ? "\nthe restart has gone no further, and has nothing to go back to" : "";
}

static void reply(const struct supervisor *supervisor, const struct open_request *request, struct call *call,
                  const struct action *action)
{
    if (action->reply == REPLY_DONE) {
        call_succeed(call, json_incref(request->result));
    } else if (action->reply == REPLY_SUPERSEDED) {
        call_fail(call, "superseded", "superseded by %s",
                  core_is_stopping(supervisor->core) ? "the end of the stack" : "a later request");
    } else {
        AUTO_TEXT struct text reason = {0};
        if (request->failure.length)
            text_add_string(&reason, request->failure.bytes);
        else
            explain_not_up(action->node, action->other, &reason);
        call_fail(call, "failed", "%s%s", text_string(&reason), aftermath(request, action->reply));
    }
}

void replies_note_failure(const struct action *action, const char *words)
{
    struct open_request *request = open_request_of(action->request);
    if (!request)
        return;
    text_printf(&request->failure, "%s%s", request->failure.length ? "\n" : "", words);
    request->has_rollback_failed |= action->is_rollback;
}

void replies_deliver(const struct supervisor *supervisor, const struct action *action)
{
    struct open_request *request = open_request_of(action->request);
    EACH (call, request->calls)
        reply(supervisor, request, call, action);
    request_free(request);
}
