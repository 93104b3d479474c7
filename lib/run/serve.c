#include "run/serve.h"
#include <string.h>

#include "base/file.h"
#include "core/forecast.h"
#include "run/attach.h"
#include "run/causes.h"
#include "run/creates.h"
#include "run/describe.h"
#include "run/forecast_json.h"
#include "run/invocation.h"
#include "run/needs.h"
#include "run/reload.h"
#include "run/replies.h"
#include "run/report.h"
#include "run/request.h"
#include "run/sockets.h"
#include "run/upgrade.h"
#include "run/watch.h"
#include "spec/variables.h"

static struct open_request *open_request_for(const struct control_request *request)
{
    return open_request_new(request->call, request->is_cast);
}

static void serve_status(const struct control_request *request)
{
    AUTO_TEXT struct text status = {0};
    describe_status(request->supervisor, &status);
    call_succeed_with_text(request->call, &status);
}

static void serve_graph(const struct control_request *request)
{
    const struct spec *spec = supervisor_spec(request->supervisor);
    json_t *graph = describe_graph(spec);
    if (json_is_true(json_object_get(request->body, "waits")))
        json_object_set_new(graph, "waits", describe_waits(spec));
    call_succeed(request->call, graph);
}

static void serve_impact(const struct control_request *request)
{
    static const char *const actions[] = {"crash", "restart", "stop", "start"};
    static struct forecast (*const forecasts[])(const struct core *, struct node *) = {
        forecast_crash, forecast_restart, forecast_stop, forecast_start};
    int action = request_choice(request, "action", actions, COUNT_OF(actions));
    struct node *node = action < 0 ? NULL : request_node(request, "name");
    if (!node)
        return;
    AUTO_FORECAST struct forecast forecast = forecasts[action](core_now(request->supervisor), node);
    json_t *result = forecast_json(&forecast);
    if (forecasts[action] == forecast_stop) /* as in 0.1.0, `restarts` lists what a stop takes */
        json_object_set(result, "restarts", json_object_get(result, "stops"));
    call_succeed(request->call, result);
}

static void change_nodes(const struct control_request *request,
                         refusal (*change)(struct core *, uint64_t, struct node **), bool is_forced)
{
    AUTO_ARRAY struct node **nodes = NULL;
    if (!request_nodes(request, false, &nodes))
        return;
    AUTO_TEXT struct text problem = {0};
    if (change != core_stop && !sockets_bind_for_start(request->supervisor, nodes, &problem)) {
        call_fail(request->call, "refused", "%s", problem.bytes);
        return;
    }
    struct open_request *open = open_request_for(request);
    refusal refused = change(core_now(request->supervisor), open_request_id(open), nodes);
    if (!refused)
        creates_request(request->supervisor, nodes, is_forced);
    open_request_submitted(request->supervisor, open, refused);
}

static void serve_start(const struct control_request *request)
{
    change_nodes(request, core_start, false);
}

static void serve_stop(const struct control_request *request)
{
    change_nodes(request, core_stop, false);
}

static void serve_restart(const struct control_request *request)
{
    bool is_forced;
    if (request_flag(request, "force", &is_forced))
        change_nodes(request, core_restart, is_forced);
}

static void on_wait_abandoned(void *supervisor, void *open)
{
    core_withdraw(core_now(supervisor), open_request_id(open));
    supervisor_dispatch(supervisor);
}

static void begin_wait(const struct control_request *request)
{
    AUTO_ARRAY struct node **nodes = NULL;
    bool any_instance = false;
    if (!request_nodes(request, true, &nodes) || !request_flag(request, "any_instance", &any_instance))
        return;
    if (request->is_cast || call_is_abandoned(request->call)) {
        call_succeed(request->call, NULL);
        return;
    }
    struct open_request *open = open_request_for(request);
    call_on_abandoned(request->call, on_wait_abandoned, open);
    open_request_submitted(request->supervisor, open,
                           (any_instance ? core_wait_for_any_instance : core_wait)(
                               core_now(request->supervisor), open_request_id(open), nodes));
}

static void serve_wait(const struct control_request *request)
{
    watcher_serve_when_settled(request, begin_wait);
}

static void serve_scale(const struct control_request *request)
{
    const json_t *count = json_object_get(request->body, "count");
    json_int_t size = json_integer_value(count);
    if (!json_is_integer(count) || size < 0) {
        call_fail(request->call, "bad_request", "\"count\" must be a whole number, 0 or more");
        return;
    }
    struct node *pool = request_node(request, "name");
    if (!pool)
        return;
    struct open_request *open = open_request_for(request);
    open_request_submitted(request->supervisor, open,
                           core_scale(core_now(request->supervisor), open_request_id(open), pool,
                                      size > SPEC_MAX_SERVICES ? SPEC_MAX_SERVICES + 1 : (int)size));
}

static void serve_signal(const struct control_request *request)
{
    const char *word = request_string(request, "signal");
    int signal = word ? signal_parse(word) : 0;
    if (word && !signal)
        call_fail(request->call, "bad_request", "there is no signal '%.40s'", word);
    struct node *top = signal ? request_node(request, "name") : NULL;
    if (!top)
        return;
    AUTO_JSON json_t *signalled = json_array();
    EACH_IN_SUBTREE (node, top) {
        const struct invocation *invocation = node_invocation(node);
        if (!node_pid(node) ||
            process_tree_signal(&invocation->tree, signal, invocation_has_shell(invocation)) < 0)
            continue;
        json_array_append_new(signalled, json_string(node->name));
        report_event(request->supervisor,
                     (struct event){.kind = EVENT_SIGNALLED,
                                    .name = node->name,
                                    .details = json_pack("{ss}", "signal", signal_format(signal).text)},
                     "was sent signal %s", signal_format(signal).text);
    }
    if (json_array_size(signalled))
        call_succeed(request->call, json_pack("{sO}", "signalled", signalled));
    else
        call_fail(request->call, "refused", "%s has no process to signal", top->name);
}

static bool is_file_of_stack(const struct supervisor *supervisor, const char *path)
{
    for (const char *const *file = supervisor->files; file && *file; file++) {
        AUTO_FREE char *joined = xasprintf("%s/%s", **file == '/' ? "" : supervisor->folder, *file);
        AUTO_FREE char *own = path_absolute(joined);
        if (strcmp(own, path) == 0)
            return true;
    }
    return false;
}

static void serve_reload(const struct control_request *request)
{
    bool is_dry_run;
    AUTO_ARRAY const char **overlays = NULL, **profiles = NULL;
    if (!request_flag(request, "dry_run", &is_dry_run) || !request_strings(request, "overlays", &overlays) ||
        !request_strings(request, "profiles", &profiles))
        return;
    EACH (path, overlays) {
        if (!is_file_of_stack(request->supervisor, path)) {
            call_fail(request->call, "bad_request",
                      "a reload reads the files that 'up' was given, and %s is not among them; to run other "
                      "files, use 'coppice down' and 'coppice up'",
                      path);
            return;
        }
    }
    reload_serve(request->supervisor, request->call, strings_view(profiles), is_dry_run, request->is_cast);
}

static void serve_down(const struct control_request *request)
{
    if (request->is_cast)
        call_succeed(request->call, NULL);
    else
        arrput(request->supervisor->down_calls, request->call);
    core_shut_down(core_now(request->supervisor));
    supervisor_dispatch(request->supervisor);
}

static bool read_child_spec(const struct control_request *request, const struct node *parent,
                            struct child_spec *spec)
{
    int restart = request_choice(request, "restart", restart_names, RESTART_COUNT);
    if (restart < 0)
        return false;
    spec->restart = restart;
    if (node_is_template(parent) && !json_object_get(request->body, "name"))
        return true;
    if (!(spec->name = request_string(request, "name")))
        return false;
    if (!spec_is_name(spec->name))
        call_fail(request->call, "bad_request",
                  "'%.200s' cannot be a name: use letters, digits, '_', '.' and '-'", spec->name);
    else if (!spec->args.count && !node_is_template(parent))
        call_fail(request->call, "bad_request", "\"args\" must hold the command of the new child");
    else
        return true;
    return false;
}

static void serve_child_start(const struct control_request *request)
{
    AUTO_ARRAY const char **args = NULL;
    struct node *parent =
        request_strings(request, "args", &args) ? request_node(request, "supervisor") : NULL;
    struct child_spec spec = {.args = strings_view(args)};
    if (!parent || !read_child_spec(request, parent, &spec))
        return;
    struct open_request *open = open_request_for(request);
    struct node *child = NULL;
    refusal refused =
        core_child_start(core_now(request->supervisor), open_request_id(open), parent, &spec, &child);
    if (!refused)
        open->result = json_pack("{ss}", "name", child->name);
    open_request_submitted(request->supervisor, open, refused);
}

static void change_node(const struct control_request *request,
                        refusal (*change)(struct core *, uint64_t, struct node *))
{
    struct node *child = request_node(request, "name");
    if (!child)
        return;
    struct open_request *open = open_request_for(request);
    open_request_submitted(request->supervisor, open,
                           change(core_now(request->supervisor), open_request_id(open), child));
}

static void serve_child_terminate(const struct control_request *request)
{
    change_node(request, core_child_terminate);
}

static void serve_child_restart(const struct control_request *request)
{
    change_node(request, core_child_restart);
}

static void serve_child_delete(const struct control_request *request)
{
    change_node(request, core_child_delete);
}

static void serve_trigger(const struct control_request *request)
{
    change_node(request, core_trigger);
}

static void ask_supervisor(const struct control_request *request,
                           json_t *(*describe)(const struct node *supervisor))
{
    const struct node *node = request_node(request, "supervisor");
    if (node && node_is_service(node))
        call_fail(request->call, "refused", "%s is a service, not a supervisor", node->name);
    else if (node && !node->desired.wanted)
        call_fail(request->call, "refused", "%s is not running", node->name);
    else if (node)
        call_succeed(request->call, describe(node));
}

static void serve_child_which(const struct control_request *request)
{
    ask_supervisor(request, describe_children);
}

static void serve_child_count(const struct control_request *request)
{
    ask_supervisor(request, describe_child_counts);
}

static void serve_subscribe(const struct control_request *request)
{
    call_subscribe(request->call);
}

static void on_call(void *supervisor, struct call *call, json_t *body)
{
    static const struct {
        const char *name;
        void (*serve)(const struct control_request *request);
        bool is_change; /* it begins a chain of events */
    } operations[] = {
        {"status", serve_status, false},
        {"graph", serve_graph, false},
        {"impact", serve_impact, false},
        {"start", serve_start, true},
        {"stop", serve_stop, true},
        {"restart", serve_restart, true},
        {"wait", serve_wait, false},
        {"trigger", serve_trigger, true},
        {"scale", serve_scale, true},
        {"signal", serve_signal, true},
        {"reload", serve_reload, true},
        {"down", serve_down, true},
        {"upgrade", upgrade_serve, true},
        {"child_start", serve_child_start, true},
        {"child_terminate", serve_child_terminate, true},
        {"child_restart", serve_child_restart, true},
        {"child_delete", serve_child_delete, true},
        {"child_which", serve_child_which, false},
        {"child_count", serve_child_count, false},
        {"start_needs", needs_serve, true},
        {"attach", attach_serve, false},
        {"resize", attach_serve_resize, false},
        {"subscribe", serve_subscribe, false},
    };
    struct control_request request = {.supervisor = supervisor, .call = call, .body = body};
    const char *name = request_string(&request, "op");
    if (!name || !request_flag(&request, "cast", &request.is_cast))
        return;
    for (size_t index = 0; index < COUNT_OF(operations); index++) {
        if (strcmp(operations[index].name, name) == 0) {
            struct actor actor = {call_peer(call), strcmp(json_get_string(body, "via"), "dashboard") == 0};
            causes_follow(supervisor, operations[index].is_change ? causes_begin(supervisor, &actor, 0) : 0);
            operations[index].serve(&request);
            causes_follow(supervisor, 0);
            return;
        }
    }
    call_fail(call, "bad_request", "there is no operation '%.40s'", name);
}

const struct server_owner serve_owner = {.on_call = on_call};
