#include "core/reach.h"

#include "core/queue.h"

struct walk {
    unsigned follow;
    struct reach reach;
    unsigned *work;           /* positions in the reach; one comes again if it gets a stronger `why` */
    struct node_set named;    /* by a strategy */
    struct node_set followed; /* the supervisors whose edges have been */
};

static bool is_spared(const struct walk *walk, const struct node *node, enum why_kind kind)
{
    if (kind < WHY_CRASHED && node_has_had_its_run(node))
        return true;
    if (kind != WHY_STRATEGY && kind != WHY_TERMINATION)
        return false;
    bool spares_finished = node->parent && !node->parent->def.rules.restarts_finished;
    if (kind == WHY_TERMINATION)
        return spares_finished && node_is_finished_job(node);
    if (!node->desired.listed && !node_set_has(&walk->reach.set, node->parent))
        return true;
    if (node_is_service(node) && !node_is_startable(node))
        return true;
    return spares_finished && (node->def.restart == RESTART_TEMPORARY || node_is_finished_job(node));
}

static void offer(struct walk *walk, struct node *node, struct why why)
{
    struct reach *reach = &walk->reach;
    if (is_spared(walk, node, why.kind))
        return;
    ptrdiff_t position = arrlen(reach->why);
    if (node_set_add(&reach->set, node))
        arrput(reach->why, why);
    else if (why.kind > reach->why[position = node_set_find(&reach->set, node)].kind)
        reach->why[position] = why;
    else
        return;
    arrput(walk->work, position);
}

static void follow_children(struct walk *walk, struct node *supervisor, struct why why)
{
    if (why.kind == WHY_CRASHED)
        why = (struct why){WHY_STRATEGY, .via = supervisor, .supervisor = supervisor};
    EACH_CHILD (child, supervisor)
        offer(walk, child, why);
}

static void follow_strategy(struct walk *walk, struct node *node)
{
    struct node *supervisor = node->parent;
    struct rules rules = supervisor->def.rules;
    struct node *named = rules.restarts_all ? supervisor->children : rules.restarts_later ? node->next : NULL;
    for (; named && node_set_add(&walk->named, named); named = named->next)
        offer(walk, named, (struct why){WHY_STRATEGY, node, supervisor});
}

/* An edge to a group is an edge to each of its members. */
static void follow_edges(struct walk *walk, struct node *node)
{
    for (struct node *level = node; level && (node_is_service(level) || node_set_add(&walk->followed, level));
         level = level->parent) {
        if (walk->follow & FOLLOW_DEPENDENTS)
            EACH (edge, level->def.dependents)
                if (edge.kind == EDGE_DEPENDS_ON)
                    offer(walk, edge.node, (struct why){WHY_DEPENDENCY, .via = level});
        if ((walk->follow & FOLLOW_SHARING) && level->def.kind == NODE_SHARED && level != node)
            offer(walk, level, (struct why){WHY_SHARING, .via = node});
    }
}

/* A node that is only waiting to start loses nothing, and so its supervisor's strategy is not applied. */
static bool really_restarts(const struct node *node)
{
    bool is_waiting = node->pending.start_due && node->desired.wanted && node_is_down(node);
    return !is_waiting && node->desired.listed && node->def.restart != RESTART_TEMPORARY &&
           node->parent->desired.wanted && (!node_is_service(node) || node_is_startable(node));
}

static void visit(struct walk *walk, struct node *node, struct why why)
{
    bool is_lone_instance = node_is_instance(node) && !node_set_has(&walk->reach.set, node->parent);
    follow_children(walk, node, why);
    if (!is_lone_instance && (node_is_service(node) || why.kind >= WHY_DEPENDENCY))
        follow_edges(walk, node);
    if (why.kind == WHY_DEPENDENCY && (walk->follow & FOLLOW_STRATEGIES) && really_restarts(node))
        follow_strategy(walk, node);
    if (why.kind == WHY_CRASHED && (walk->follow & FOLLOW_OWN_STRATEGY))
        follow_strategy(walk, node);
}

struct reach reach_from(struct node **seeds, enum why_kind kind, unsigned follow)
{
    struct walk walk = {.follow = follow};
    EACH (seed, seeds)
        offer(&walk, seed, (struct why){kind, .supervisor = kind == WHY_TERMINATION ? seed : NULL});
    EACH (position, walk.work)
        visit(&walk, walk.reach.set.nodes[position], walk.reach.why[position]);
    arrfree(walk.work);
    node_set_release(&walk.named);
    node_set_release(&walk.followed);
    return walk.reach;
}

struct reach reach_from_one(struct node *seed, enum why_kind kind, unsigned follow)
{
    AUTO_ARRAY struct node **seeds = NULL;
    arrput(seeds, seed);
    return reach_from(seeds, kind, follow);
}

void reach_release(struct reach *reach)
{
    node_set_release(&reach->set);
    arrfree(reach->why);
}

void reach_announce(struct core *core, const struct reach *reach)
{
    EACH (node, reach->set.nodes)
        if (node_is_service(node))
            emit(core, (struct action){.kind = ACTION_COVERED, .node = node, .why = reach->why[node_index]});
}

struct node_set reach_needs(struct node **seeds)
{
    struct node_set needed = {0};
    AUTO_SET struct node_set followed = {0};
    EACH (seed, seeds)
        node_set_add(&needed, seed);
    EACH (node, needed.nodes) {
        EACH_CHILD (child, node)
            node_set_add(&needed, child);
        for (struct node *level = node; level && node_set_add(&followed, level); level = level->parent) {
            EACH (edge, level->def.needs)
                if (edge.kind != EDGE_AFTER)
                    node_set_add(&needed, edge.node);
            if (level->def.kind == NODE_SHARED && !node_is_instance(node))
                node_set_add(&needed, level);
        }
    }
    return needed;
}

struct reach reach_held(struct node **nodes)
{
    AUTO_ARRAY struct node **named = NULL;
    AUTO_SET struct node_set seen = {0};
    EACH (node, nodes)
        for (struct node *level = node; level->parent && node_set_add(&seen, level); level = level->parent)
            if (!level->parent->parent)
                EACH_IN_SUBTREE (member, level)
                    if (member->desired.hold == HOLD_NAMED)
                        arrput(named, member);
    return reach_from(named, WHY_NAMED, FOLLOW_AS_REQUEST);
}
