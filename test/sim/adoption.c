/* The supervisor is killed, and a new one takes over from what was saved. */
#include "world.h"

static struct node *find_again(struct world *world, const struct record *record)
{
    static const char *words[] = {"added", NULL};
    if (!record->is_saved || !*record->parent)
        return core_find(world->core, record->name);
    struct node *parent = core_find(world->core, record->parent);
    struct child_spec spec = {record->saved.number ? NULL : record->name, {words, 1}, record->restart};
    return parent ? core_restore_child(world->core, parent, record->saved.number, &spec) : NULL;
}

/* The record may have another kind of thing by the name of a stale process. */
static void follow_kind(struct record *record)
{
    const struct node *node = record->node;
    bool has_process = record->saved.has_process && node_is_service(node);
    record->started_at = node->desired.selected ? record->started_at : 0;
    record->owes_teardown &= node->actual.owes_teardown;
    record->is_held &= node->desired.hold != HOLD_NONE;
    record->run = has_process && node->def.is_periodic ? LIFE_READY : LIFE_NONE;
    if (node->def.is_periodic ? record->life : has_process)
        record->life = node->def.is_periodic ? LIFE_READY : record->life;
    else
        record->life = LIFE_NONE;
    if (!node_is_service(node))
        record->previous = (struct process){0};
}

static void restore(struct world *world, bool was_deploying)
{
    for (ptrdiff_t i = 0; i < arrlen(world->records); i++) {
        struct record *record = world->records[i];
        record->node = find_again(world, record);

        if (!record->node) {
            /* The executor stops what a deploy has added, since the record does not have it. */
            require(world, record->life == LIFE_NONE || was_deploying, "every process can be adopted",
                    record->name);
            drop_record(world, world->records[i--]);
            continue;
        }
        record->node->user = record;
        if (record->is_saved)
            core_restore(world->core, record->node, &record->saved);
        if (record->is_saved && record->saved.is_stale)
            follow_kind(record);
        if (record->previous.life == LIFE_READY)
            swap_processes(record);
        record->invocation = record->node->actual.invocation;
        record->previous.invocation = record->node->actual.previous.invocation;
        require(world, !record->previous.life == !record->previous.invocation, "every process can be adopted",
                record->name);
        record->previous.life = record->previous.life ? LIFE_FAULTED : LIFE_NONE;
        record->former = record->run_due = 0;
        record->is_aborted = false;
        record->run = record->run ? LIFE_READY : LIFE_NONE;
        /* A teardown that was under way is run again. */
        if (record->owes_teardown)
            record->life = LIFE_NONE;
        /* A stop that was under way will be asked for again. */
        if (record->life == LIFE_STOPPING || record->life == LIFE_FAULTED)
            record->life = record->node->actual.phase == PHASE_STARTING ? LIFE_STARTING : LIFE_READY;
    }
}

void world_adopt(struct world *world)
{
    trace(world, "the supervisor is killed");
    world->tally->adoptions++;
    bool was_deploying = core_deploy_state(world->core);
    core_free(world->core);
    arrfree(world->calls);
    stack_release(&world->next_stack);
    stack_release(&world->queued_stack);
    world->may_be_stale |= was_deploying;
    world->is_stopping = false;
    world->core = core_new(world->stack.plan);
    core_set_time(world->core, world->now);
    restore(world, was_deploying);
    follow_shape(world);
    core_resume(world->core);
}
