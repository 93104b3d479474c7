#include "core/reshape.h"

#include "core/desired.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/transaction.h"
#include "core/tree.h"

/* An added child, an instance or an obsolete service, which the plan does not mention, and the name of its
 * supervisor. */
struct unplanned {
    struct node *node;
    const char *supervisor;
};

const struct entry *entry_in_plan(const struct node *node, const struct plan *plan)
{
    int index = spec_find(plan->spec, node->name);
    if (index == UNSET || node->def.is_added ||
        plan->nodes[plan->node_of_entry[index]].kind != node->def.kind)
        return NULL;
    const struct entry *entry = &plan->spec->entries[index];
    return !node_is_pool(node) || entry->service->is_template == node_is_template(node) ? entry : NULL;
}

bool survives_reshape(const struct node *node, const struct plan *plan)
{
    if (node_is_instance(node))
        return entry_in_plan(node->parent, plan) != NULL;
    if (node->def.is_added)
        return spec_find(plan->spec, node->name) == UNSET;
    return !node->def.entry || entry_in_plan(node, plan);
}

/* Takes the old tree apart, and returns the nodes that survive, parents first. */
static struct node **dismantle(struct core *core, const struct plan *plan, struct unplanned **unplanned)
{
    AUTO_ARRAY struct node **dropped = NULL;
    struct node **kept = NULL;
    EACH_IN_SUBTREE (node, core->root) {
        if (!node->update.is_obsolete && !survives_reshape(node, plan)) {
            arrput(dropped, node);
            continue;
        }
        arrput(kept, node);
        if (node->def.is_added || node_is_instance(node) || node->update.is_obsolete)
            arrput(*unplanned, ((struct unplanned){node, node->parent->name}));
    }
    EACH (node, kept)
        tree_detach(node);
    EACH (node, dropped)
        tree_detach(node);
    EACH (node, dropped)
        tree_remove(core, node);
    return kept;
}

static void add_edges(const struct plan *plan, struct node **nodes, struct node *node,
                      struct references references, enum edge_kind kind)
{
    EACH_REFERENCE (reference, references)
        tree_add_edge(node, nodes[plan->node_of_entry[reference->target]],
                      reference->no_restart ? EDGE_NO_RESTART : kind);
}

static void build(struct core *core, const struct plan *plan)
{
    AUTO_FREE struct node **nodes = xcalloc(plan->count, sizeof *nodes);
    bool is_first = !core->root;
    tree_set_plan(core, plan);
    for (size_t i = 0; i < plan->count; i++) {
        const struct plan_node *planned = &plan->nodes[i];
        struct node *parent = i ? nodes[planned->parent] : NULL;
        nodes[i] = is_first ? NULL : tree_find(core, planned->name);
        if (!nodes[i]) {
            nodes[i] = tree_create(core, planned->name, planned->kind);
            if (parent && !parent->desired.wanted)
                desired_want(core, nodes[i], false);
        }
        tree_place(core, nodes[i], planned, parent);
    }
    for (size_t i = 0; i < plan->count; i++) {
        const struct entry *entry = nodes[i]->def.entry;
        if (entry) {
            add_edges(plan, nodes, nodes[i], entry->depends_on, EDGE_DEPENDS_ON);
            add_edges(plan, nodes, nodes[i], entry->after, EDGE_AFTER);
        }
    }
}

/* An added child whose supervisor has gone moves to the root. */
static struct node *new_parent(struct core *core, struct unplanned child)
{
    struct node *parent = tree_find(core, child.supervisor);
    if (node_is_instance(child.node))
        return parent;
    bool is_gone = !parent || !parent->parent || node_is_service(parent) || node_is_pool(parent);
    return is_gone || child.node->update.is_obsolete ? core->root : parent;
}

/* It keeps its edges, so that it still stops before what it needs. */
static void add_obsolete_edges(struct core *core, struct node *node, struct references references,
                               enum edge_kind kind)
{
    EACH_REFERENCE (reference, references) {
        struct node *target = tree_find(core, other_plan(core)->spec->entries[reference->target].name);
        if (target && target->def.entry)
            tree_add_edge(node, target, reference->no_restart ? EDGE_NO_RESTART : kind);
    }
}

/* Makes the transactions that were under way hold in the new shape. */
static void resume_transactions(struct core *core, struct node **kept)
{
    AUTO_ARRAY struct node **due = NULL, **revived = NULL;
    EACH (node, kept) {
        if (!node->parent && node != core->root) {
            tree_remove(core, node); /* a generated supervisor that the new plan has no use for */
            continue;
        }
        if (node->desired.wanted && node->parent && !node->parent->desired.wanted)
            desired_want_by_request(core, node->parent, &revived);
        if (node->pending.start_due)
            arrput(due, node);
        progress_set(core, node, node->wait.own);
        enqueue(core, node);
    }
    ordering_impose(core, due);
}

void reshape(struct core *core, const struct plan *plan)
{
    AUTO_ARRAY struct unplanned *unplanned = NULL;
    AUTO_ARRAY struct node **kept = dismantle(core, plan, &unplanned);
    build(core, plan);
    EACH (child, unplanned)
        tree_place_child(core, child.node, new_parent(core, child));
    EACH (child, unplanned)
        if (child.node->update.is_obsolete && !node_is_instance(child.node)) {
            add_obsolete_edges(core, child.node, child.node->def.entry->depends_on, EDGE_DEPENDS_ON);
            add_obsolete_edges(core, child.node, child.node->def.entry->after, EDGE_AFTER);
        }
    resume_transactions(core, kept);
}

void reshape_pool(struct core *core, struct node *pool, bool may_shrink, struct node ***covered)
{
    /* Instances leave in any order, so there may be gaps. */
    int size = pool->def.number;
    AUTO_FREE struct node **by_number = xcalloc((size_t)size + 1, sizeof *by_number);
    AUTO_ARRAY struct node **instances = NULL, **surplus = NULL;
    EACH_CHILD (instance, pool) {
        if (instance->def.number <= size)
            by_number[instance->def.number] = instance;
        else
            arrput(surplus, instance);
    }
    for (int number = 1; number <= size; number++) {
        struct node *instance =
            by_number[number] ? by_number[number] : tree_add_child(core, pool, number, NULL);
        arrput(instances, instance);
        if (by_number[number] && !instance->desired.leaving)
            continue;
        desired_set_leaving(core, instance, false);
        desired_enlist(core, instance, START_BY_RESTART);
        arrput(*covered, instance);
    }
    EACH (instance, surplus) {
        arrput(instances, instance);
        if (!may_shrink)
            continue;
        desired_set_leaving(core, instance, true);
        arrput(*covered, instance);
    }
    tree_reorder(core, pool, instances);
}
