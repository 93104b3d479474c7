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

void process_exit(struct world *world, struct record *record, enum exit_reason reason)
{
    static const char *const lives[] = {
        [LIFE_STARTING] = "starting", "ready", "faulted", [LIFE_STOPPING] = "stopping"};
    trace(world, "%s, %s, exits: %s", record->name, lives[record->life], exit_reason_names[reason]);
    bool is_faulted_job = record->life == LIFE_FAULTED && record->node->is_job;
    bool is_done = (record->life == LIFE_STARTING || is_faulted_job) && reason == REASON_NORMAL;
    record->owes_teardown =
        is_done && record->node->is_job && record->node->entry->service->stop_command.script;
    record->ready_at = is_done ? world->step : record->ready_at;
    record->stopped_at = world->step;
    record->is_disturbed |= record->life != LIFE_STOPPING;
    record->life = LIFE_NONE;
    core_exited(world->core, record->node, reason);
}

void process_fault(struct world *world, struct record *record)
{
    trace(world, "%s faults", record->name);
    record->life = LIFE_FAULTED;
    record->is_disturbed = true;
    core_faulted(world->core, record->node);
}

static void progress(struct world *world, struct record *record)
{
    if (record->life == LIFE_STOPPING) {
        process_exit(world, record, roll(&world->dice, REASON_COUNT));
    } else if (record->node->is_job) {
        process_exit(world, record, REASON_NORMAL);
    } else {
        trace(world, "%s is ready", record->name);
        record->life = LIFE_READY;
        record->ready_at = world->step;
        core_ready(world->core, record->node);
    }
}

bool world_progress(struct world *world)
{
    struct record *chosen = NULL;
    int candidates = 0;
    EACH (record, world->records)
        if ((record->life == LIFE_STARTING || record->life == LIFE_STOPPING) &&
            roll(&world->dice, ++candidates) == 0)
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
    record->life = LIFE_STARTING;
    record->started_at = record->stopped_at = world->step;
    record->relies_on = all_needs(world, record->node);
    record->starts_by_hand = record->was_due = false;
}

static void stop(struct world *world, struct record *record)
{
    trace(world, "    stop %s", record->name);
    check_stop(world, record);
    record->relies_on = record->life == LIFE_NONE ? 0 : record->relies_on;
    record->life = LIFE_STOPPING;
}

static void answer(struct world *world, const struct action *action)
{
    static const char *const answers[] = {"done", "failed", "superseded"};
    trace(world, "    answer %d: %s %s", (int)action->request, answers[action->answer],
          action->node ? action->node->name : "");
    EACH (call, world->calls)
        if (call.id == action->request) {
            check_answer(world, &call, world->last_answer = action->answer);
            arrdel(world->calls, call_index);
            return;
        }
    require(world, false, "a request is answered only once", "");
}

static void save(struct record *record)
{
    const struct node *node = record->node;
    record->is_saved = core_save(node, &record->saved);

    record->restart = node->restart;
    bool is_planned = !node->is_added && !node_is_instance(node);
    snprintf(record->parent, sizeof record->parent, "%s",
             is_planned || !node->parent ? "" : node->parent->name);
}

static void reshaped(struct world *world)
{
    trace(world, "    reshaped");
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
    static const char *const news[] = {[ACTION_RESTARTING] = "restarting",
                                       [ACTION_DELAYED] = "delayed",
                                       [ACTION_QUITTING] = "quitting",
                                       [ACTION_BOOTED] = "booted",
                                       [ACTION_SHUTTING_DOWN] = "shutting down"};
    trace(world, "    (%s %s)", news[action->kind], action->node ? action->node->name : "");
    world->tally->escalations += action->kind == ACTION_QUITTING;
    if (action->kind == ACTION_SHUTTING_DOWN) {
        require(world, !world->is_stopping, "a stack shuts down once", "");
        world->is_stopping = true;

        world->ending = action->ending;
    }
}

static void obey(struct world *world, const struct action *action)
{
    switch (action->kind) {
    case ACTION_START:
        start(world, record_of(world, action->node));
        break;
    case ACTION_STOP:
        stop(world, record_of(world, action->node));
        break;
    case ACTION_ANSWER:
        answer(world, action);
        break;
    case ACTION_CHANGED:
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
    case ACTION_RESHAPED:
        reshaped(world);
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
        record->was_due = record->node->stop_due;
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
    world->options.exit_with = chance(&world->dice, 4) ? names[1] : NULL;
    world->options.keep_going = chance(&world->dice, 60);
    trace(world, "up %s%s, exit with %s", world->options.names.count ? names[0] : "",
          world->options.keep_going ? " --keep-going" : "",
          world->options.exit_with ? world->options.exit_with : "none");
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
        /* A stop that was under way will be asked for again. */
        if (record->life == LIFE_STOPPING || record->life == LIFE_FAULTED)
            record->life = record->node->phase == PHASE_STARTING ? LIFE_STARTING : LIFE_READY;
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
