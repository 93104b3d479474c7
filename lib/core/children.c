/* OTP's operations on one child. They apply no strategy, follow no edge and count toward no limit. */
#include "core/actual.h"
#include "core/desired.h"
#include "core/requests.h"
#include "core/restart.h"
#include "core/transaction.h"
#include "core/tree.h"

#include <limits.h>

static refusal refuse_unless_alive(const struct core *core, const struct node *supervisor)
{
    if (is_stopping(core))
        return REFUSAL_STOPPING;
    if (!supervisor)
        return "the root has no supervisor";
    EACH_LEVEL (level, supervisor)
        if (!level->desired.wanted || level->pending.termination || node_is_delayed(level))
            return "the supervisor is not running";
    return NULL;
}

static refusal refuse_unless_listed(const struct core *core, const struct node *child)
{
    refusal refused = refuse_unless_alive(core, child->parent);
    bool is_listed = child->desired.listed && !child->desired.leaving;
    return refused || is_listed ? refused : "its supervisor no longer lists it";
}

static refusal refuse_unless_stopped(const struct core *core, const struct node *child)
{
    refusal refused = refuse_unless_listed(core, child);
    if (refused)
        return refused;
    if (node_is_template(child->parent))
        return "an instance of a template can only be terminated";
    if (child->desired.wanted || child->pending.termination)
        return node_state(child) == STATE_RUNNING ? "it is running" : "it is starting or restarting";
    return NULL;
}

static refusal refuse_new_child(struct core *core, const struct node *supervisor,
                                const struct child_spec *spec)
{
    if (node_is_service(supervisor))
        return "it is neither a supervisor nor a template";
    refusal refused = refuse_unless_alive(core, supervisor);
    if (refused)
        return refused;
    bool is_template = node_is_template(supervisor);
    if (node_is_pool(supervisor) && !is_template)
        return "it has replicas: scale it instead";
    if (is_template == (spec->name != NULL))
        return is_template ? "a template names its own instances" : "the child needs a name";
    if (is_template && !node_is_startable(supervisor))
        return "the template is stopped: start it first";
    if (!is_template && (!spec_is_name(spec->name) || spec->args.count == 0))
        return "the child needs a valid name and a command";
    if (!is_template && tree_find(core, spec->name))
        return "that name is already in use";
    if (!is_template && core->reload.plan && spec_find(core->reload.plan->spec, spec->name) != UNSET)
        return "that name is about to be in use";
    return core->services >= SPEC_MAX_SERVICES || supervisor->def.number == INT_MAX ? REFUSAL_TOO_MANY : NULL;
}

static void apply_to_subtree(struct core *core, uint64_t request, enum goal goal, struct node *top)
{
    AUTO_ARRAY struct node **nodes = NULL;
    EACH_IN_SUBTREE (node, top)
        arrput(nodes, node);
    transaction_begin(core, nodes);
    request_track(core, request_open(core, request, goal), nodes);
}

refusal core_child_start(struct core *core, uint64_t request, struct node *supervisor,
                         const struct child_spec *spec, struct node **child)
{
    refusal refused = refuse_new_child(core, supervisor, spec);
    if (refused)
        return refused;
    if (node_is_template(supervisor))
        tree_set_number(core, supervisor, supervisor->def.number + 1);
    *child = tree_add_child(core, supervisor, supervisor->def.number, spec);
    desired_enlist(core, *child, START_BY_HAND);
    apply_to_subtree(core, request, GOAL_UP, *child);
    return NULL;
}

refusal core_child_terminate(struct core *core, uint64_t request, struct node *child)
{
    refusal refused = refuse_unless_listed(core, child);
    if (refused)
        return refused;
    if (child->desired.wanted)
        actual_set_outcome(core, child, OUTCOME_NONE);
    if (child->def.restart == RESTART_TEMPORARY || node_is_template(child->parent))
        desired_unlist(core, child);
    take_down(core, child);
    apply_to_subtree(core, request, GOAL_DOWN, child);
    return NULL;
}

refusal core_child_restart(struct core *core, uint64_t request, struct node *child)
{
    refusal refused = refuse_unless_stopped(core, child);
    if (refused)
        return refused;
    if (child->desired.hold != HOLD_NONE)
        return "`stop` holds it down: use `start`";
    desired_revive_by_hand(core, child);
    apply_to_subtree(core, request, GOAL_UP, child);
    return NULL;
}

refusal core_child_delete(struct core *core, uint64_t request, struct node *child)
{
    refusal refused = refuse_unless_stopped(core, child);
    if (refused)
        return refused;
    desired_unlist(core, child);
    apply_to_subtree(core, request, GOAL_DOWN, child);
    return NULL;
}
