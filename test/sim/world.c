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
        record->serial = ++world->last_serial;
        snprintf(record->name, sizeof record->name, "%s", node->name);
        arrput(world->records, record);
    }
    return node->user;
}

static void drop_record(struct world *world, struct record *record)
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
    record->run_due = world->now + record->node->def.entry->service->periodic->every;
}

static void end_life(struct world *world, struct record *record, enum exit_reason reason)
{
    const struct definition *def = &record->node->def;
    bool was_working =
        record->life == LIFE_STARTING || record->is_aborted || (record->life == LIFE_FAULTED && def->is_job);
    bool is_done = was_working && (reason == REASON_NORMAL || def->allows_failure);
    record->owes_teardown = is_done && def->is_job && def->entry->service->stop_command.script;
    record->ready_at = is_done ? world->step : record->ready_at;
    record->stopped_at = world->step;
    record->is_disturbed |= record->life != LIFE_STOPPING || record->is_aborted;
    record->life = record->run = LIFE_NONE;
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
    record->former = record->invocation;
    record->invocation = 0;
    enum verdict verdict = core_exited(world->core, record->node, record->former, reason);
    require(world, (verdict == VERDICT_FAILED_RUN) == (is_run && has_failed),
            "a failed run is reported as one", record->name);
}

void process_fault(struct world *world, struct record *record)
{
    trace(world, "%s faults", record->name);
    *(record->run ? &record->run : &record->life) = LIFE_FAULTED;
    record->is_disturbed |= !record->run;
    enum verdict verdict = core_faulted(world->core, record->node, record->invocation);
    record->is_aborted |= verdict == VERDICT_FAILED_RUN || verdict == VERDICT_ALLOWED_FAILURE;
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

static void progress(struct world *world, struct record *record)
{
    if (is_stopping(record)) {
        process_exit(world, record, roll(&world->dice, REASON_COUNT));
    } else if (record->node->def.is_job) {
        process_exit(world, record, REASON_NORMAL);
    } else {
        trace(world, "%s is ready", record->name);
        record->life = LIFE_READY;
        record->ready_at = world->step;
        core_ready(world->core, record->node, record->invocation);
    }
}

void world_progress_all(struct world *world)
{
    EACH (record, world->records)
        if (record->life == LIFE_STARTING || is_stopping(record))
            progress(world, record);
}

bool world_progress(struct world *world)
{
    struct record *chosen = NULL;
    int candidates = 0;
    EACH (record, world->records)
        if ((record->life == LIFE_STARTING || is_stopping(record)) && roll(&world->dice, ++candidates) == 0)
            chosen = record;
    if (chosen)
        progress(world, chosen);
    return chosen;
}

void world_pass_time(struct world *world, millis duration)
{
    world->now += duration;
    trace(world, "the time is %lld", (long long)world->now);
    core_set_time(world->core, world->now);
}

static void start(struct world *world, struct record *record)
{
    trace(world, "    start %s", record->name);
    check_start(world, record);
    world->tally->starts++;
    record->starts++;
    record->life = LIFE_STARTING;
    record->started_at = record->stopped_at = world->step;
    record->relies_on = all_needs(world, record->node);
    record->starts_by_hand = record->was_due = false;
}

static void schedule(struct world *world, struct record *record)
{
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

static void commit(struct world *world)
{
    trace(world, "    committed");
    if (!world->next_stack.plan)
        return;
    stack_release(&world->stack);
    world->stack = world->next_stack;
    world->next_stack = (struct stack){0};
    world->tally->reloads++;
    EACH (record, world->records)
        if (record->relies_on)
            record->relies_on &= all_needs(world, record->node);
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
    if (action->kind == ACTION_SHUTTING_DOWN) {
        require(world, !world->is_stopping, "a stack shuts down once", "");
        world->is_stopping = true;

        world->ending = action->ending;
    }
}

static void obey(struct world *world, const struct action *action)
{
    if (action_has_invocation(action))
        record_of(world, action->node)->invocation = action->invocation;
    switch (action->kind) {
    case ACTION_COVERED:
        break;
    case ACTION_START:
        (action->node->def.is_periodic ? start_run : start)(world, record_of(world, action->node));
        break;
    case ACTION_SCHEDULED:
        schedule(world, record_of(world, action->node));
        break;
    case ACTION_UNSCHEDULED: {
        struct record *record = record_of(world, action->node);
        require(world, !record->run, "no run outlives its schedule", record->name);
        stop(world, record);
        end_life(world, record, REASON_SHUTDOWN);
        break;
    }
    case ACTION_STOP:
    case ACTION_TEAR_DOWN:
        stop(world, record_of(world, action->node));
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
        require(world, record->life == LIFE_NONE, "no process is forgotten", record->name);
        require(world, !record->owes_teardown, "no teardown is forgotten", record->name);
        drop_record(world, record);
        break;
    }
    case ACTION_COMMIT:
        commit(world);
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
    if (arrlen(world->calls) > 0 || core_is_booting(world->core))
        world->commanded_at = world->step;
    EACH (record, world->records)
        record->was_due = record->node->pending.stop_due;
    for (struct action action; core_next_action(world->core, &action);)
        obey(world, &action);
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

static struct node *find_again(struct world *world, const struct record *record)
{
    static const char *words[] = {"added", NULL};
    if (!record->is_saved || !*record->parent)
        return core_find(world->core, record->name);
    struct node *parent = core_find(world->core, record->parent);
    struct child_spec spec = {record->saved.number ? NULL : record->name, {words, 1}, record->restart};
    return parent ? core_restore_child(world->core, parent, record->saved.number, &spec) : NULL;
}

static void restore(struct world *world)
{
    for (ptrdiff_t i = 0; i < arrlen(world->records); i++) {
        struct record *record = world->records[i];
        record->node = find_again(world, record);

        if (!record->node) {
            require(world, record->life == LIFE_NONE, "every process can be adopted", record->name);
            drop_record(world, world->records[i--]);
            continue;
        }
        record->node->user = record;
        if (record->is_saved)
            core_restore(world->core, record->node, &record->saved);
        record->invocation = record->node->actual.invocation;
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
    core_free(world->core);
    arrfree(world->calls);
    stack_release(&world->next_stack);
    world->is_stopping = false;
    world->core = core_new(world->stack.plan);
    core_set_time(world->core, world->now);
    restore(world);
    core_resume(world->core);
}

void world_release(struct world *world)
{
    core_free(world->core);
    EACH (record, world->records)
        free(record);
    arrfree(world->records);
    arrfree(world->calls);
    stack_release(&world->stack);
    stack_release(&world->next_stack);
}
