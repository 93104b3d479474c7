#include "run/needs.h"

#include "core/reach.h"
#include "run/replies.h"
#include "run/sockets.h"
#include "run/watch.h"

/* From its edges, because the needs of the node itself include those that share its state. */
static struct node_set needs_of(struct node *node)
{
    AUTO_ARRAY struct node **direct = NULL;
    EACH_LEVEL (level, node)
        EACH (edge, level->def.needs)
            if (edge.kind != EDGE_AFTER)
                arrput(direct, edge.node);
    return reach_needs(direct);
}

/* A finished job stands, and one ready instance is enough. */
static bool is_to_be_named(const struct node *node)
{
    if (node_is_pool(node)) {
        EACH_CHILD (instance, node)
            if (node_is_up(instance) || node_is_finished_job(instance))
                return false;
        return true;
    }
    return node_is_service(node) && !node_is_instance(node) && !node->desired.leaving &&
           (node->desired.wanted || node_needs_starting(node));
}

static void start_needs(const struct control_request *request)
{
    struct supervisor *supervisor = request->supervisor;
    struct node *service = request_node(request, "name");
    if (!service)
        return;
    AUTO_SET struct node_set needed = needs_of(service);
    AUTO_ARRAY struct node **named = NULL;
    EACH (node, needed.nodes) {
        if (node->desired.hold) {
            call_fail(request->call, "refused",
                      "%s needs %s, which has been stopped; use 'coppice start %s', or --no-deps",
                      service->name, node->name, node->name);
            return;
        }
        if (node != service && is_to_be_named(node))
            arrput(named, node);
    }
    AUTO_TEXT struct text problem = {0};
    if (!named) {
        call_succeed(request->call, NULL);
    } else if (!sockets_bind_for_start(supervisor, named, &problem)) {
        call_fail(request->call, "refused", "%s", problem.bytes);
    } else {
        struct open_request *open = open_request_new(request->call, request->is_cast);
        open_request_submitted(supervisor, open,
                               core_start(core_now(supervisor), open_request_id(open), named));
    }
}

void needs_serve(const struct control_request *request)
{
    watcher_serve_when_settled(request, start_needs);
}
