/* Commands, given to any node whether they make sense there or not. */
#include <stdio.h>

#include "world.h"

enum { MAX_RECORDS = 60 };

static const char *const verb_names[VERB_COUNT] = {
    "start",  "stop",        "restart",         "wait",          "scale",
    "reload", "child start", "child terminate", "child restart", "child delete"};

struct node *random_node(struct world *world)
{
    struct node *chosen = NULL;
    int total = 0;
    EACH_IN_SUBTREE (node, core_root(world->core)) {
        int weight = node->def.entry || node->def.is_added ? 6 : 1;
        total += weight;
        if (roll(&world->dice, total) < weight)
            chosen = node;
    }
    return chosen;
}

static refusal add_child(struct world *world, uint64_t id, struct node **node)
{
    static const char *words[] = {"added", NULL};
    char name[16]; /* now and then one that a later file may use */
    snprintf(name, sizeof name, "%c%d", chance(&world->dice, 25) ? 'n' : 'x',
             roll(&world->dice, MAX_ENTRIES));
    struct child_spec spec = {
        node_is_template(*node) ? NULL : name, {words, 1}, roll(&world->dice, RESTART_COUNT)};
    if (arrlen(world->records) >= MAX_RECORDS)
        return "there are enough";
    trace(world, "  as %s, %s", name, restart_names[spec.restart]);
    return core_child_start(world->core, id, *node, &spec, node);
}

static refusal ask(struct world *world, enum verb verb, uint64_t id, struct node **node, struct node *second)
{
    AUTO_ARRAY struct node **nodes = NULL;
    arrput(nodes, *node);
    if (second) {
        arrput(nodes, second);
        EACH_IN_SUBTREE (each, second)
            record_of(world, each)->is_disturbed |= verb != VERB_WAIT;
        trace(world, "  and %s", second->name);
    }
    int size = roll(&world->dice, 5);
    switch (verb) {
    case VERB_START:
        return core_start(world->core, id, nodes);
    case VERB_STOP:
        return core_stop(world->core, id, nodes);
    case VERB_RESTART:
        return core_restart(world->core, id, nodes);
    case VERB_WAIT:
        return core_wait(world->core, id, (*node)->parent ? nodes : NULL);
    case VERB_SCALE:
        trace(world, "  to %d", size);
        return core_scale(world->core, id, *node, size);
    case VERB_CHILD_START:
        return add_child(world, id, node);
    case VERB_CHILD_TERMINATE:
        return core_child_terminate(world->core, id, *node);
    case VERB_CHILD_RESTART:
        return core_child_restart(world->core, id, *node);
    default:
        return core_child_delete(world->core, id, *node);
    }
}

static void await(struct world *world, enum verb verb, const char *name)
{
    struct call call = {world->last_call, verb, .made_at = world->step};
    snprintf(call.name, sizeof call.name, "%s", name);
    arrput(world->calls, call);
    world->tally->requests++;
}

/* A request for a group does not name the tasks in it, but OTP's restart of a supervisor starts them all. */
static void name_task(struct world *world, struct node *top, enum verb verb)
{
    EACH_IN_SUBTREE (node, top)
        if (node == top || node_is_pool(top) || verb == VERB_CHILD_RESTART)
            record_of(world, node)->is_done_task = false;
}

refusal operator_call(struct world *world, enum verb verb, struct node *node, struct node *second)
{
    trace(world, "request %d: %s %s", (int)++world->last_call, verb_names[verb], node->name);
    refusal refused = ask(world, verb, world->last_call, &node, second);
    if (refused) {
        trace(world, "    refused: %s", refused);
        return refused;
    }
    await(world, verb, node->name);
    world->may_leave_down |= verb == VERB_STOP || verb > VERB_CHILD_START;
    EACH_IN_SUBTREE (each, node) {
        struct record *record = record_of(world, each);
        record->is_disturbed |= verb != VERB_WAIT;
        record->is_held |= verb == VERB_STOP;

        record->starts_alone |= verb == VERB_CHILD_RESTART;
    }
    if (verb == VERB_START || verb == VERB_RESTART)
        EACH (record, world->records) {
            record->is_held = false;
            /* What it needs by an edge with `restart: false` may be in another domain. */
            record->is_disturbed |= record->node->pending.start_due;
        }
    if (verb == VERB_START || verb == VERB_RESTART || verb == VERB_CHILD_RESTART) {
        name_task(world, node, verb);
        name_task(world, second, verb);
    }
    return NULL;
}

struct stack operator_edit(struct world *world)
{
    struct design design = chance(&world->dice, 10) ? world->earlier_design : world->design;
    bool is_release = design.odds.update && chance(&world->dice, 60);
    if (is_release)
        design_new_release(&design, &world->dice);
    for (int edits = roll(&world->dice, is_release ? 3 : 4); edits > 0; edits--)
        design_edit(&design, &world->dice);
    world->earlier_design = world->design;
    world->design = design;
    struct stack stack = world_load(world);
    /* A pool has succeeded only as a whole, and what is to be a job no more is as good as not done. */
    EACH (record, world->records) {
        const struct entry *entry = spec_entry_of(stack.spec, record->name);
        record->is_done_task &=
            !node_is_instance(record->node) && (!entry || !entry->service || service_is_job(entry->service));
    }
    return stack;
}

void operator_reload(struct world *world, struct stack stack)
{
    trace(world, "request %d: reload", (int)++world->last_call);
    struct stack *place = &stack;
    if (!core_reload(world->core, world->last_call, stack.plan)) {
        await(world, VERB_RELOAD, "root");
        place = core_deploy_state(world->core) ? &world->queued_stack : &world->next_stack;
    }
    struct stack superseded = *place;
    *place = stack;
    stack_release(&superseded);
    EACH (record, world->records)
        record->is_disturbed = true;
}

void operator_withdraw(struct world *world)
{
    if (arrlen(world->calls) == 0)
        return;
    uint64_t id = world->calls[roll(&world->dice, (int)arrlen(world->calls))].id;
    trace(world, "request %d is abandoned", (int)id);
    core_withdraw(world->core, id);
}
