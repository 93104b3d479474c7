#include "run/attach.h"

#include "run/input.h"
#include "run/readiness.h"

#include <limits.h>
#include <string.h>

enum { RECENT_LINES = 10 };

static const struct service *definition_of(const struct node *node)
{
    const struct invocation *invocation = node_invocation(node);
    if (invocation && invocation->service)
        return invocation->service;
    return node->def.entry ? node->def.entry->service : NULL;
}

/* NULL after answering the call. */
static struct invocation *find_process(const struct control_request *request)
{
    const struct node *node = request_node(request, "name");
    if (!node)
        return NULL;
    const struct service *service = definition_of(node);
    struct invocation *invocation = node_is_service(node) ? node_invocation(node) : NULL;
    if (node_is_pool(node))
        call_fail(request->call, "refused", "%s has instances; name one, such as %s@1", node->name,
                  node->name);
    else if (!node_is_service(node))
        call_fail(request->call, "refused", "%s is a supervisor, not a service", node->name);
    else if (!service || !service->stdin_open)
        call_fail(request->call, "refused",
                  "%s takes no input; give it 'stdin_open: true', and 'tty: true' for a terminal",
                  node->name);
    else if (invocation && invocation->tree.has_main)
        return invocation;
    else if (node->desired.wanted && node->actual.outcome == OUTCOME_NONE)
        call_fail(request->call, "not_started", "%s has yet to start", node->name);
    else
        call_fail(request->call, "refused", "%s is not running", node->name);
    return NULL;
}

static void on_output(struct capture *capture, const char *bytes, size_t length)
{
    const struct invocation *invocation = CONTAINER_OF(capture, struct slot, capture)->invocation;
    if (!invocation || !arrlen(invocation->attached)) {
        capture->on_bytes = NULL;
        return;
    }
    EACH (call, invocation->attached)
        if (call_has_room(call))
            call_send(call, "output", json_octets(bytes, length));
}

static void on_client_gone(void *supervisor, void *note)
{
    (void)supervisor;
    struct invocation *invocation = note;
    for (ptrdiff_t index = arrlen(invocation->attached) - 1; index >= 0; index--) {
        if (call_is_abandoned(invocation->attached[index])) {
            call_succeed(invocation->attached[index], NULL);
            arrdel(invocation->attached, index);
        }
    }
    readiness_review_health(invocation);
}

/* So that a prompt from before the client came is seen. */
static json_t *recent_output(const struct capture *capture)
{
    AUTO_TEXT struct text lines = {0};
    capture_quote(capture, RECENT_LINES, "\n", &lines);
    if (lines.length && capture->tail.bytes[capture->tail.length - 1] == '\n')
        text_add_string(&lines, "\n");
    return json_text(lines.length ? lines.bytes + 1 : "");
}

void attach_serve(const struct control_request *request)
{
    struct invocation *invocation = find_process(request);
    if (!invocation)
        return;
    struct capture *capture = &invocation->slot->capture;
    AUTO_FREE char *input = slot_input_path(invocation->slot);
    call_send(request->call, "attached",
              json_pack("{si sb ss so}", "pid", invocation->tree.pid, "tty", invocation->service->tty,
                        "input", input + strlen(request->supervisor->options->state_folder) + 1, "recent",
                        recent_output(capture)));
    call_on_abandoned(request->call, on_client_gone, invocation);
    arrput(invocation->attached, request->call);
    capture->on_bytes = on_output;
    readiness_review_health(invocation);
}

void attach_serve_resize(const struct control_request *request)
{
    long long rows = json_get_integer(request->body, "rows");
    long long columns = json_get_integer(request->body, "columns");
    if (rows < 1 || rows > USHRT_MAX || columns < 1 || columns > USHRT_MAX) {
        call_fail(request->call, "bad_request", "\"rows\" and \"columns\" must be from 1 to %d", USHRT_MAX);
        return;
    }
    const struct invocation *invocation = find_process(request);
    if (invocation && invocation->service->tty && input_resize(invocation, (int)rows, (int)columns))
        call_succeed(request->call, NULL);
    else if (invocation)
        call_fail(request->call, "refused", "%s has no terminal", invocation->unit->node->name);
}
