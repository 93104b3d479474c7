#include "core/desired.h"

#include "core/actual.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/queue.h"

void desired_init(struct node *node)
{
    node->desired = (struct desired){.listed = true, .wanted = !node_is_service(node)};
}

void desired_init_child(struct node *child, const struct node *parent)
{
    child->desired.selected = child->def.is_added || parent->desired.selected;
    child->desired.hold = child->def.is_added ? HOLD_NONE : parent->desired.hold;
}

void desired_restore(struct core *core, struct node *node, const struct saved_node *saved)
{
    node->desired = (struct desired){
        .selected = saved->selected,
        .listed = saved->listed,
        .wanted = saved->wanted || node == core->root,
        .leaving = saved->leaving && (node->def.is_added || node_is_instance(node)),
        .hold = saved->hold,
    };
}

void desired_restore_start_mode(struct node *node, enum start_mode mode)
{
    node->desired.start_mode = mode;
}

void desired_want(struct core *core, struct node *node, bool wanted)
{
    node->desired.wanted = wanted && !node->desired.leaving;
    enqueue(core, node);
    if (node->desired.wanted) {
        actual_set_outcome(core, node, OUTCOME_NONE);
    } else {
        delay_cancel(core, node);
        periodic_reset(node);
    }
}

static void want_if_allowed(struct core *core, struct node *node)
{
    desired_want(core, node,
                 node->desired.listed && node->parent->desired.wanted &&
                     (!node_is_service(node) || node_is_startable(node)));
}

void desired_enlist(struct core *core, struct node *node, enum start_mode mode)
{
    node->desired.listed = true;
    node->desired.start_mode = mode;
    want_if_allowed(core, node);
}

void desired_want_by_request(struct core *core, struct node *node, struct node ***covered)
{
    for (struct node *level = node; level && (level == node || !level->desired.wanted);
         level = level->parent) {
        level->desired.listed = true;
        level->desired.start_mode = START_BY_RESTART;
        actual_set_start_failed(level, false); /* the request is judged by the start that it makes */
        desired_want(core, level, true);
        arrput(*covered, level);
    }
}

bool stays_listed(const struct node *node, bool with_parent)
{
    if (with_parent && node->parent->def.rules.restores_children)
        return !node->def.is_added;
    if (node->def.restart == RESTART_TEMPORARY) /* only if its first start is still to come */
        return node->desired.wanted && node->pending.start_due && node_is_down(node);
    return node->desired.listed || with_parent;
}

static const struct node *outermost(const struct node *node)
{
    return node->def.outermost_group ? node->def.outermost_group : node;
}

/* Inside a group, an edge and a strategy can lead a restart back to the supervisor that has just counted it.
 * If that cleared the count, no limit would ever end a crash loop. */
static bool loses_history(const struct node *supervisor, const struct node *origin)
{
    const struct definition *counter = &origin->parent->def;
    bool is_below_counter =
        counter->position < supervisor->def.position && supervisor->def.position < counter->subtree_end;
    return is_below_counter || outermost(supervisor) != outermost(origin);
}

static void revive(struct core *core, struct node *node, const struct reach *reach)
{
    const struct node *parent = node->parent, *origin = reach->set.nodes[0];
    struct desired *desired = &node->desired;
    struct rules rules = parent->def.rules;
    bool with_parent = node_set_has(&reach->set, parent);
    if (parent->desired.wanted)
        desired->listed = stays_listed(node, with_parent);
    desired->leaving |= node->def.is_added && !desired->listed;

    if (rules.restores_children && with_parent && loses_history(parent, origin))
        limits_reset_backoff(core, node);
    if (rules.restarts_finished && node->timer.kind == TIMER_COOLDOWN)
        delay_cancel(core, node);
    if (node->limits.history && loses_history(node, origin))
        limits_clear_supervisor(node);

    /* A first start that is still to come keeps its mode. */
    if (with_parent || !desired->wanted || !node->pending.start_due || rules.restarts_finished)
        desired->start_mode = with_parent ? START_BY_PARENT : START_BY_RESTART;
    want_if_allowed(core, node);
}

/* Parents go first, because a child is wanted only below a supervisor that is. */
void desired_revive(struct core *core, const struct reach *reach, const struct node *except)
{
    EACH (top, reach->set.nodes) {
        if (node_set_has(&reach->set, top->parent))
            continue;
        for (struct node *node = top; node;) {
            bool applies = node != except && node_set_has(&reach->set, node);
            if (applies)
                revive(core, node, reach);
            node = applies ? node_next(node, top) : node_next_skipping_children(node, top);
        }
    }
}

void desired_revive_by_hand(struct core *core, struct node *top)
{
    top->desired.selected |= node_is_service(top);
    EACH_IN_SUBTREE (node, top) {
        limits_reset_backoff(core, node);
        node->desired.listed = node == top || stays_listed(node, true);
        node->desired.start_mode = node == top ? START_BY_HAND : START_BY_PARENT;
        want_if_allowed(core, node);
    }
}

void desired_unlist(struct core *core, struct node *node)
{
    desired_drop(node);
    desired_set_leaving(core, node, node->desired.leaving || node->def.is_added);
}

void desired_drop(struct node *node)
{
    node->desired.listed = false;
}

void desired_set_leaving(struct core *core, struct node *node, bool is_leaving)
{
    node->desired.leaving = is_leaving;
    desired_want(core, node, false);
}

void desired_set_start_mode(struct node *node, enum start_mode mode)
{
    node->desired.start_mode = mode;
}

void desired_set_halted(struct node *node, bool is_halted)
{
    node->desired.halted = is_halted;
}

void desired_set_needed(struct node *node, bool is_needed)
{
    node->desired.needed = is_needed;
}

void desired_set_ends_stack(struct node *node)
{
    node->desired.ends_stack = true;
}

void desired_set_leftover(struct node *node)
{
    node->desired.is_leftover = true;
}

void desired_select(struct core *core, struct node *node)
{
    if (!node->desired.selected)
        enqueue(core, node);
    node->desired.selected = true;
}

void desired_unselect(struct core *core, struct node *node)
{
    node->desired.selected = false;
    if (node_is_service(node))
        desired_want(core, node, false);
    enqueue(core, node);
}

void desired_hold(struct core *core, struct node *node, enum hold hold)
{
    if (node->desired.hold != hold)
        enqueue(core, node);
    node->desired.hold = hold;
    if (hold != HOLD_NONE && node_is_service(node)) {
        desired_want(core, node, false);
        actual_set_outcome(core, node, OUTCOME_NONE);
    }
}
