/* The executor's part, played on pretended processes. */
#include "world.h"

#include <stdio.h>
#include <string.h>

#include "stack_text.h"

void trace(const struct world *world, const char *format, ...)
{
    if (!world->is_traced || world->broken_rule)
        return;
    va_list arguments;
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    putchar('\n');
}

struct record *record_of(struct world *world, struct node *node)
{
    if (!node->user) {
        struct record *record = node->user = xcalloc(1, sizeof *record);
        record->node = node;
        record->is_disturbed = core_is_updating(world->core);
        record->serial = ++world->last_serial;
        snprintf(record->name, sizeof record->name, "%s", node->name);
        arrput(world->records, record);
    }
    return node->user;
}

void drop_record(struct world *world, struct record *record)
{
    ptrdiff_t index = 0;
    while (world->records[index] != record)
        index++;
    arrdel(world->records, index);
    EACH (call, world->calls)
        if (strcmp(call.name, record->name) == 0)
            *world->calls[call_index].name = '\0';
    if (record->node)
        record->node->user = NULL;
    free(record);
}

struct stack world_load(struct world *world)
{
    AUTO_TEXT struct text file = {0}, faults = {0};
    struct stack stack;
    design_write(&world->design, &file);
    trace(world, "%s", text_string(&file));
    if (!stack_from_text(&file, &stack, &faults)) {
        fprintf(stderr, "%s%s", text_string(&file), text_string(&faults));
        abort();
    }
    return stack;
}

static const char *const life_names[] = {[LIFE_STARTING] = "starting", "ready", "faulted", "stopping"};

static void end_run(struct world *world, struct record *record)
{
    record->run = LIFE_NONE;
    record->run_ended = world->now;
    record->run_due = world->now + record->node->def.entry->service->periodic->every;
}

static void end_life(struct world *world, struct record *record, enum exit_reason reason)
{
    const struct definition *def = &record->node->def;
    bool was_working =
        record->life == LIFE_STARTING || record->is_aborted || (record->life == LIFE_FAULTED && def->is_job);
    bool is_done = was_working && (reason == REASON_NORMAL || def->allows_failure);
    record->owes_teardown = is_done && def->is_job && def->entry->service->stop->command.script;
    record->ready_at = is_done ? world->step : record->ready_at;
    record->stopped_at = world->step;
    record->is_disturbed |= record->life != LIFE_STOPPING || record->is_aborted;
    record->life = record->run = LIFE_NONE;
}

void swap_processes(struct record *record)
{
    struct process previous = record->previous;
    record->previous =
        (struct process){record->life, record->invocation, record->version, record->instruction};
    record->life = previous.life;
    record->invocation = previous.invocation;
    record->version = previous.version;
    record->instruction = previous.instruction;
}

/* Which of two processes is the service's own is the core's to say. */
static void follow_swap(struct record *record)
{
    if (record->previous.invocation && record->previous.invocation == record->node->actual.invocation)
        swap_processes(record);
}

void previous_exit(struct world *world, struct record *record, enum exit_reason reason)
{
    trace(world, "the other process of %s exits", record->name);
    record->former = record->previous.invocation;
    record->previous = (struct process){0};
    record->stopped_at = world->step;
    core_exited(world->core, record->node, record->former, reason);
}

void previous_fault(struct world *world, struct record *record)
{
    trace(world, "the other process of %s faults", record->name);
    record->previous.life = LIFE_FAULTED;
    core_faulted(world->core, record->node, record->previous.invocation);
}

void process_exit(struct world *world, struct record *record, enum exit_reason reason)
{
    trace(world, "%s, %s, exits: %s", record->name, life_names[record->life], exit_reason_names[reason]);
    bool is_run = record->run && record->life == LIFE_READY;
    bool has_failed = record->is_aborted || reason != REASON_NORMAL;
    if (is_run)
        end_run(world, record);
    else
        end_life(world, record, reason);
    record->is_aborted = false;
    record->starts_alone |= record->node->update.trial == TRIAL_RUNNING;
    record->former = record->invocation;
    record->invocation = 0;
    enum verdict verdict = core_exited(world->core, record->node, record->former, reason);
    require(world, (verdict == VERDICT_FAILED_RUN) == (is_run && has_failed),
            "a failed run is reported as one", record->name);
    follow_swap(record);
}

void process_fault(struct world *world, struct record *record)
{
    trace(world, "%s faults", record->name);
    *(record->run ? &record->run : &record->life) = LIFE_FAULTED;
    record->is_disturbed |= !record->run;
    record->starts_alone |= record->node->update.trial == TRIAL_RUNNING;
    enum verdict verdict = core_faulted(world->core, record->node, record->invocation);
    record->is_aborted |= verdict == VERDICT_FAILED_RUN || verdict == VERDICT_ALLOWED_FAILURE;
    follow_swap(record);
}

void process_echo(struct world *world, struct record *record)
{
    trace(world, "late news of %s", record->name);
    uint64_t before = fingerprint(world);
    core_ready(world->core, record->node, record->former);
    bool is_ignored = core_faulted(world->core, record->node, record->former) == VERDICT_IGNORED &&
                      core_exited(world->core, record->node, record->former, REASON_CRASH) == VERDICT_IGNORED;
    require(world, is_ignored && fingerprint(world) == before, "late news changes nothing", record->name);
}

static bool is_stopping(const struct record *record)
{
    return record->life == LIFE_STOPPING || record->run == LIFE_STOPPING;
}

/* An instruction that a process has yet to answer. */
struct duty {
    struct record *record;
    bool is_of_previous;
    unsigned instruction;
};

static struct duty *list_duties(const struct world *world)
{
    struct duty *duties = NULL;
    EACH (record, world->records) {
        follow_swap(record);
        if (record->life == LIFE_STARTING || is_stopping(record))
            arrput(duties, ((struct duty){record, false, record->instruction}));
        if (record->previous.life == LIFE_STOPPING)
            arrput(duties, ((struct duty){record, true, record->previous.instruction}));
    }
    return duties;
}

static int compare_duties(const void *left, const void *right)
{
    return (int)((const struct duty *)left)->instruction - (int)((const struct duty *)right)->instruction;
}

static void progress(struct world *world, struct duty duty)
{
    struct record *record = duty.record;
    if (duty.is_of_previous) {
        previous_exit(world, record, roll(&world->dice, REASON_COUNT));
    } else if (is_stopping(record)) {
        process_exit(world, record, roll(&world->dice, REASON_COUNT));
    } else if (record->node->def.is_job) {
        process_exit(world, record, REASON_NORMAL);
    } else {
        trace(world, "%s is ready", record->name);
        record->life = LIFE_READY;
        record->ready_at = world->step;
        record->ready_since = world->now;
        core_ready(world->core, record->node, record->invocation);
    }
}

bool world_progress_all(struct world *world)
{
    AUTO_ARRAY struct duty *duties = list_duties(world);
    if (duties)
        qsort(duties, arrlenu(duties), sizeof *duties, compare_duties);
    EACH (duty, duties)
        progress(world, duty);
    return duties;
}

bool world_progress(struct world *world)
{
    AUTO_ARRAY struct duty *duties = list_duties(world);
    if (duties)
        progress(world, duties[roll(&world->dice, (int)arrlen(duties))]);
    return duties;
}

bool world_await_monitor(struct world *world)
{
    EACH (record, world->records)
        if (record->node->timer.kind == TIMER_MONITOR) {
            world_pass_time(world, core_deadline(world->core) - world->now);
            return true;
        }
    return false;
}

static void note_deed(struct world *world, const char *verb, const struct node *node)
{
    struct deed deed = {.verb = verb};
    memcpy(deed.name, record_of(world, (struct node *)node)->name, sizeof deed.name);
    arrput(world->deeds, deed);
}

void world_pass_time(struct world *world, millis duration)
{
    world->now += duration;
    trace(world, "the time is %lld", (long long)world->now);
    core_set_time(world->core, world->now);
}

static entries relied_on(const struct world *world, const struct node *node)
{
    entries needs = all_needs(world, node), absent = 0, bypassed = 0, due = 0;
    /* A chain of edges may have a gap: a rollback restores them without restarting anybody, and a restart
     * ends at a task that has succeeded. */
    bool has_gap = core_deploy_state(world->core);
    EACH (other, world->records) {
        const struct node *each = other->node;
        if (!node_is_service(each) || !each->def.entry || each->def.is_removed ||
            !(needs & bit_of(each->def.entry)))
            continue;
        has_gap |= node_has_had_its_run(each);
        /* `child restart` starts a service without what it needs. */
        absent |= each->desired.selected || node_is_instance(each) ? 0 : bit_of(each->def.entry);
        struct ties ties = ties_of(world, each);
        if (other->life != LIFE_NONE)
            bypassed |= ties.restarts_with & ~other->relies_on;
        else if (node_is_finished_job(each) && !each->pending.start_due)
            bypassed |= ties.restarts_with;
        /* Its start may be among the actions that are yet to be obeyed. */
        bool is_due = each->pending.start_due || (other->life == LIFE_NONE && !node_is_down(each));
        due |= is_due ? ties.is : 0;
    }
    /* Either gap outlasts its cause, until the service behind it has started. */
    has_gap |= (bypassed & due) != 0;
    return (has_gap ? ties_of(world, node).restarts_with : needs) & ~absent;
}

static void start(struct world *world, struct record *record)
{
    trace(world, "    start %s, v%d", record->name, record->version);
    note_deed(world, record->node->def.is_job ? "run" : "start", record->node);
    check_start(world, record);
    world->tally->starts++;
    record->starts++;
    record->life = LIFE_STARTING;
    record->started_at = record->stopped_at = world->step;
    record->relies_on = relied_on(world, record->node);
    record->starts_alone = record->was_due = false;
}

static void schedule(struct world *world, struct record *record)
{
    record->version = version_in(core_plan_of(world->core, record->node)->spec, record->name);
    start(world, record);
    record->life = LIFE_READY;
    record->ready_at = world->step;
    record->run_due = 0;
}

static void start_run(struct world *world, struct record *record)
{
    trace(world, "    run %s", record->name);
    check_run(world, record);
    record->run = LIFE_READY;
}

static void stop(struct world *world, struct record *record)
{
    trace(world, "    stop %s", record->name);
    if (record->is_aborted) {
        require(world, !is_stopping(record), "only what is there is stopped, and once", record->name);
        *(record->run ? &record->run : &record->life) = LIFE_STOPPING;
        return;
    }
    check_stop(world, record);
    record->relies_on = record->life == LIFE_NONE ? 0 : record->relies_on;
    record->life = LIFE_STOPPING;
}

static void obey_start(struct world *world, struct record *record, const struct action *action)
{
    bool is_periodic = action->node->def.is_periodic;
    if (record->life != LIFE_NONE && !is_periodic) {
        check_start_beside(world, record);
        swap_processes(record);
    }
    record->invocation = action->invocation;
    record->instruction = ++world->last_instruction;
    record->version = version_in(action->plan->spec, record->name);
    (is_periodic ? start_run : start)(world, record);
}

static void obey_stop(struct world *world, struct record *record, const struct action *action)
{
    bool is_teardown = action->kind == ACTION_TEAR_DOWN;
    require(world, !is_teardown || !world->forbids_jobs || world->is_stopping,
            "a rollback runs no job and no teardown", record->name);
    note_deed(world, is_teardown ? "teardown" : "stop", record->node);
    follow_swap(record);
    if (action->invocation != record->previous.invocation) {
        require(world, is_teardown || action->invocation == record->invocation,
                "only what is there is stopped, and once", record->name);
        record->invocation = action->invocation;
        record->instruction = ++world->last_instruction;
        stop(world, record);
        return;
    }
    trace(world, "    stop the other process of %s", record->name);
    check_stop_of_previous(world, record);
    record->previous.life = LIFE_STOPPING;
    record->previous.instruction = ++world->last_instruction;
}

static void reply(struct world *world, const struct action *action)
{
    static const char *const answers[] = {"done", "failed", "superseded", "rolled back"};
    trace(world, "    answer %d: %s %s", (int)action->request, answers[action->reply],
          action->node ? action->node->name : "");
    EACH (call, world->calls)
        if (call.id == action->request) {
            check_reply(world, &call, world->last_reply = action->reply);
            arrdel(world->calls, call_index);
            return;
        }
    require(world, false, "a request is answered only once", "");
}

static void save(struct record *record)
{
    const struct node *node = record->node;
    record->is_saved = core_save(node, &record->saved);

    record->restart = node->def.restart;
    bool is_planned = !node->def.is_added && !node_is_instance(node);
    snprintf(record->parent, sizeof record->parent, "%s",
             is_planned || !node->parent ? "" : node->parent->name);
}

/* A reload that shortens the period brings the next run forward. */
static void follow_period(struct record *record)
{
    if (!record->node->def.is_periodic || record->node->def.is_removed)
        return;
    millis due = record->run_ended + record->node->def.entry->service->periodic->every;
    record->run_due = due < record->run_due ? due : record->run_due;
}

/* A process no longer relies on what the tree's new shape does not tie it to. */
void follow_shape(struct world *world)
{
    const struct spec *shape = core_plan_of(world->core, core_root(world->core))->spec;
    if (shape == world->shape)
        return;
    world->shape = shape;
    EACH (record, world->records) {
        if (record->relies_on)
            record->relies_on &= all_needs(world, record->node);
        record->owes_teardown &= record->node->def.is_job || core_deploy_state(world->core) != DEPLOY_BACK;
        follow_period(record);
    }
}

static void end_reload(struct world *world, const struct action *action)
{
    bool is_committed = action->kind == ACTION_COMMIT;
    trace(world, is_committed ? "    committed" : "    discarded");
    if (!world->next_stack.plan)
        return;
    struct stack dropped = is_committed ? world->stack : world->next_stack;
    if (is_committed)
        world->stack = world->next_stack;
    world->next_stack = world->queued_stack;
    world->queued_stack = (struct stack){0};
    world->may_be_stale = !is_committed && (world->may_be_stale || action->reply == REPLY_SUPERSEDED);
    world->tally->reloads += is_committed;
    world->tally->rollbacks += !is_committed;
    /* The instances that a rollback removes have no teardown. */
    EACH (record, world->records)
        record->owes_teardown &=
            is_committed || !node_is_instance(record->node) || record->node->actual.owes_teardown;
    check_commit(world);
    if (world->broken_rule)
        arrput(world->wrecks, dropped);
    else
        stack_release(&dropped);
}

static void take_news(struct world *world, const struct action *action)
{
    static const char *const news[] = {
        [ACTION_RESTARTING] = "restarting",       [ACTION_DELAYED] = "delayed",
        [ACTION_TERMINATING] = "terminating",     [ACTION_BOOTED] = "booted",
        [ACTION_SHUTTING_DOWN] = "shutting down", [ACTION_UPDATING] = "updating",
        [ACTION_MONITORING] = "monitoring",       [ACTION_UPDATED] = "updated",
        [ACTION_UPDATE_FAILED] = "update failed"};
    trace(world, "    (%s %s)", news[action->kind], action->node ? action->node->name : "");
    world->tally->escalations += action->kind == ACTION_TERMINATING;
    world->tally->updates += action->kind == ACTION_UPDATED;
    world->may_be_stale |= action->kind == ACTION_UPDATE_FAILED && action->is_rollback;
    world->blocked_updates += action->kind == ACTION_UPDATE_FAILED && action->other != action->node;
    world->forbids_jobs |= action->kind == ACTION_UPDATE_FAILED && world->awaits_rollback;
    if (action->kind ==
        ACTION_BOOTED) /* what is down at the end of a boot has failed, or waits for one that has */
        EACH (record, world->records)
            record->was_failing |= record->life == LIFE_NONE;
    if (action->kind == ACTION_MONITORING)
        note_deed(world, "monitor", action->node);
    if (action->kind == ACTION_SHUTTING_DOWN) {
        require(world, !world->is_stopping, "a stack shuts down once", "");
        world->is_stopping = true;

        world->ending = action->ending;
    }
}

/* Also for the actions that lead up to ACTION_DISCARD, when the core has ended the deploy already. */
static bool is_rolling_back(const struct world *world)
{
    return world->next_stack.plan && world->shape == world->stack.spec;
}

static void obey(struct world *world, const struct action *action)
{
    follow_shape(world);
    switch (action->kind) {
    case ACTION_COVERED:
        if (action->node->user)
            record_of(world, action->node)->was_finished = false;
        break;
    case ACTION_START:
        obey_start(world, record_of(world, action->node), action);
        break;
    case ACTION_SCHEDULED:
        schedule(world, record_of(world, action->node));
        break;
    case ACTION_UNSCHEDULED: {
        struct record *record = record_of(world, action->node);
        require(world, !record->run, "no run outlives its schedule", record->name);
        note_deed(world, "stop", record->node);
        stop(world, record);
        end_life(world, record, REASON_SHUTDOWN);
        break;
    }
    case ACTION_STOP:
    case ACTION_TEAR_DOWN:
        obey_stop(world, record_of(world, action->node), action);
        break;
    case ACTION_REPLY:
        reply(world, action);
        break;
    case ACTION_SAVE:
        save(record_of(world, action->node));
        break;
    case ACTION_FORGET: {
        struct record *record = record_of(world, action->node);
        trace(world, "    forget %s", record->name);
        require(world, !record->life && !record->previous.life, "no process is forgotten", record->name);
        require(world, !record->owes_teardown || is_rolling_back(world), "no teardown is forgotten",
                record->name);
        drop_record(world, record);
        break;
    }
    case ACTION_COMMIT:
    case ACTION_DISCARD:
        end_reload(world, action);
        break;
    case ACTION_FINISH:
        trace(world, "    finished");
        require(world, world->is_stopping && !world->is_finished, "a stack finishes once", "");
        world->is_finished = true;
        break;
    default:
        take_news(world, action);
    }
}

void world_obey(struct world *world)
{
    if (arrlen(world->calls) > 0 || core_is_booting(world->core) || core_is_updating(world->core))
        world->commanded_at = world->step;
    EACH (record, world->records) {
        record->was_due = record->node->pending.stop_due;
        record->was_finished = node_is_finished_job(record->node);
        record->was_failing =
            record->node->wait.own == PROGRESS_STALLED || record->node->wait.own == PROGRESS_RETRYING;
    }
    for (struct action action; core_next_action(world->core, &action);)
        obey(world, &action);
    follow_shape(world);
    EACH (record, world->records)
        follow_swap(record);
    check_step(world);
    world->step++;
    world->tally->steps++;
}

void world_boot(struct world *world)
{
    const struct stack *stack = world->next_stack.plan ? &world->next_stack : &world->stack;
    const char *names[2];
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        static const char *const all[MAX_ENTRIES] = {"n0", "n1", "n2", "n3", "n4",  "n5",
                                                     "n6", "n7", "n8", "n9", "n10", "n11"};
        const struct entry *entry = &stack->spec->entries[roll(&world->dice, (int)stack->spec->count)];
        bool can_decide = entry->service && entry->service->replicas == UNSET && !entry->service->is_template;
        names[i] = i == 0 || can_decide ? all[strtol(entry->name + 1, NULL, 10)] : NULL;
    }
    world->named[0] = names[0];
    world->options.names = (struct strings){world->named, chance(&world->dice, 12)};
    world->named[1] = names[1];
    world->options.exit_with = (struct strings){&world->named[1], chance(&world->dice, 4) && names[1]};
    world->may_leave_down |= world->options.exit_with.count > 0;
    world->options.keep_going = chance(&world->dice, 60);
    trace(world, "up %s%s, exit with %s", world->options.names.count ? names[0] : "",
          world->options.keep_going ? " --keep-going" : "",
          world->options.exit_with.count ? names[1] : "none");
    EACH (record, world->records) {
        record->is_disturbed = true;
        record->is_held &= world->options.names.count == 0;
    }
    core_boot(world->core, stack->plan, &world->options);
}

void world_release(struct world *world)
{
    core_free(world->core);
    EACH (record, world->records)
        free(record);
    arrfree(world->records);
    arrfree(world->calls);
    arrfree(world->deeds);
    EACH (wreck, world->wrecks)
        stack_release(&wreck);
    arrfree(world->wrecks);
    stack_release(&world->stack);
    stack_release(&world->next_stack);
    stack_release(&world->queued_stack);
}
