#include "core/selection.h"

#include "core/desired.h"
#include "core/queue.h"
#include "core/reshape.h"
#include "core/restart.h"
#include "core/tree.h"

static struct node **named_nodes(struct core *core)
{
    struct node **named = NULL;
    for (size_t i = 0; i < core->options.names.count; i++) {
        struct node *node = tree_find(core, core->options.names.items[i]);
        if (node)
            arrput(named, node);
    }
    return named;
}

void selection_release_named(struct core *core, struct node ***covered)
{
    if (core->named_are_released)
        return;
    core->named_are_released = true;
    AUTO_ARRAY struct node **named = named_nodes(core), **to_start = NULL;
    AUTO_SET struct node_set needed = reach_needs(named);
    EACH (node, needed.nodes) {
        if (node->desired.selected && node_needs_starting(node))
            arrput(to_start, node);
        desired_hold(core, node, HOLD_NONE);
    }
    want_with_dependents(core, to_start, covered);
}

void selection_mark_leftovers(struct core *core)
{
    if (core->options.exit_with.count)
        return;
    AUTO_ARRAY struct node **named = named_nodes(core);
    AUTO_SET struct node_set asked_for = reach_needs(named);
    EACH_IN_SUBTREE (node, core->root)
        if (node->def.is_manual_job && node->desired.selected && !node_set_has(&asked_for, node)) {
            desired_set_leftover(node);
            core->has_leftover_task = true;
        }
}

void selection_keep_holds(struct core *core)
{
    core->named_are_released = true;
}

static struct node_set chosen_nodes(struct core *core)
{
    AUTO_ARRAY struct node **seeds = named_nodes(core);
    EACH_IN_SUBTREE (node, core->root) {
        const struct service *service =
            node->def.entry && !node_is_instance(node) ? node->def.entry->service : NULL;
        if (service && (node->desired.selected || (core->options.names.count == 0 &&
                                                   service_starts_by_itself(core->plan->spec, service))))
            arrput(seeds, node);
    }
    return reach_needs(seeds);
}

void selection_mark_needed(struct node **selected)
{
    AUTO_ARRAY struct node **services = NULL;
    EACH (node, selected)
        if ((node_is_service(node) || node_is_pool(node)) && !node->def.is_manual_job)
            arrput(services, node);
    AUTO_SET struct node_set needed = reach_needs(services);
    EACH (node, needed.nodes)
        desired_set_needed(node, true);
}

void selection_recount_needed(struct core *core)
{
    AUTO_ARRAY struct node **selected = NULL;
    bool has_manual_job = false;
    EACH_IN_SUBTREE (node, core->root) {
        desired_set_needed(node, false);
        has_manual_job |= node->def.is_manual_job;
        if (node->desired.selected)
            arrput(selected, node);
    }
    selection_mark_needed(has_manual_job ? selected : NULL);
}

void selection_extend(struct core *core, struct node ***covered)
{
    AUTO_SET struct node_set chosen = chosen_nodes(core);
    EACH (node, chosen.nodes) {
        if (node->desired.selected)
            continue;
        desired_select(core, node);
        if (node_is_service(node) && node->desired.hold == HOLD_NONE)
            desired_want_by_request(core, node, covered);
        else if (node_is_pool(node))
            arrput(*covered, node);
    }
    EACH_IN_SUBTREE (node, core->root)
        if (node_is_pool(node) && !node_is_template(node))
            reshape_pool(core, node, !is_deploying(core) || !node->def.has_update, covered);
    selection_recount_needed(core);
}

void selection_hold_dependents_of_held(struct core *core, struct node **others, struct node ***covered)
{
    AUTO_SET struct node_set candidates = {0};
    EACH (node, *covered)
        node_set_add(&candidates, node);
    EACH (node, others)
        node_set_add(&candidates, node);
    AUTO_REACH struct reach held = reach_held(candidates.nodes);
    EACH (node, candidates.nodes) {
        if (!node_set_has(&held.set, node) || !node_is_startable(node) || !node_is_active(node))
            continue;
        emit(core, (struct action){.kind = ACTION_COVERED, .node = node, .why.kind = WHY_HELD});
        desired_hold(core, node, HOLD_INDIRECT);
        arrput(*covered, node);
    }
}
