/* Plays scenarios through the core as oracle.py does through Erlang: one in and one result out, a line each.
 * In place of a `tree` each has a `stack`, which translate.py makes. */
#include <jansson.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "core/core.h"
#include "stack_text.h"

struct play {
    struct core *core;
    millis now;
    json_t *failures; /* how many of each worker's next starts fail */
    json_t *events;
};

static void note(struct play *play, const char *verb, const struct node *worker)
{
    json_array_append_new(play->events, json_sprintf("%s %s", verb, worker->name));
}

static void obey(struct play *play, struct action instruction)
{
    json_t *failures = json_object_get(play->failures, instruction.node->name);
    if (instruction.kind != ACTION_START) {
        note(play, "stop", instruction.node);
        core_exited(play->core, instruction.node, instruction.invocation, REASON_SHUTDOWN);
    } else if (json_integer_value(failures) > 0) {
        note(play, "fail", instruction.node);
        json_integer_set(failures, json_integer_value(failures) - 1);
        core_exited(play->core, instruction.node, instruction.invocation, REASON_CRASH);
    } else {
        note(play, "start", instruction.node);
        core_ready(play->core, instruction.node, instruction.invocation);
    }
}

/* OTP does one thing at a time, so two instructions at once are a difference, in whatever order. */
static void drain(struct play *play)
{
    for (;;) {
        AUTO_ARRAY struct action *instructions = NULL;
        for (struct action action; core_next_action(play->core, &action);)
            if (action_has_invocation(&action))
                arrput(instructions, action);
        if (!instructions)
            return;
        EACH (instruction, instructions) {
            if (instruction_index > 0)
                note(play, "overlap", instruction.node);
            obey(play, instruction);
        }
    }
}

static void pass_time(struct play *play, millis duration)
{
    millis end = play->now + duration;
    do {
        drain(play);
        millis deadline = core_deadline(play->core);
        core_set_time(play->core, play->now = deadline < end ? deadline : end);
    } while (play->now < end);
    drain(play);
}

static json_t *take_events(struct play *play)
{
    drain(play);
    json_t *events = play->events;
    play->events = json_array();
    return events;
}

static struct node *named_by(struct play *play, const json_t *step, const char *key)
{
    const char *name = json_string_value(json_object_get(step, key));
    return name ? core_find(play->core, name) : NULL;
}

static void take_step(struct play *play, const json_t *step)
{
    struct node *node;
    if ((node = named_by(play, step, "exit"))) {
        const char *name = json_string_value(json_object_get(step, "reason"));
        for (enum exit_reason reason = 0; reason < REASON_COUNT; reason++)
            if (strcmp(name, exit_reason_names[reason]) == 0)
                core_exited(play->core, node, node->actual.invocation, reason);
    } else if ((node = named_by(play, step, "fail_starts"))) {
        json_object_set(play->failures, node->name, json_object_get(step, "count"));
    } else if ((node = named_by(play, step, "terminate"))) {
        core_child_terminate(play->core, 0, node);
    } else if ((node = named_by(play, step, "restart"))) {
        core_child_restart(play->core, 0, node);
    } else if ((node = named_by(play, step, "delete"))) {
        core_child_delete(play->core, 0, node);
    } else {
        pass_time(play, json_integer_value(json_object_get(step, "sleep_ms")));
    }
}

static json_t *play_scenario(const struct plan *plan, const json_t *scenario)
{
    struct play play = {core_new(plan), 0, json_object_get(scenario, "fail_starts"), json_array()};
    core_boot(play.core, plan, &(struct boot_options){0});
    drain(&play);
    if (core_is_booting(play.core))
        pass_time(&play, core_deadline(play.core));
    json_t *boot = take_events(&play), *results = json_array(), *running = json_array();

    const json_t *steps = json_object_get(scenario, "steps");
    for (size_t i = 0; i < json_array_size(steps); i++) {
        take_step(&play, json_array_get(steps, i));
        json_array_append_new(results, take_events(&play));
    }
    EACH_IN_SUBTREE (node, core_root(play.core))
        if (node->actual.phase != PHASE_DOWN)
            json_array_append_new(running, json_string(node->name));
    const char *root = core_is_stopping(play.core) ? "dead" : "alive";
    core_shut_down(play.core);
    json_t *result = json_pack("{so so so ss so}", "boot", boot, "steps", results, "running", running, "root",
                               root, "shutdown", take_events(&play));
    json_decref(play.events);
    core_free(play.core);
    return result;
}

int main(void)
{
    for (json_t *scenario; (scenario = json_loadf(stdin, JSON_DISABLE_EOF_CHECK, NULL));) {
        AUTO_TEXT struct text file = {0}, faults = {0};
        AUTO(stack_release) struct stack stack = {0};
        text_add_string(&file, json_string_value(json_object_get(scenario, "stack")));
        if (!stack_from_text(&file, &stack, &faults)) {
            fputs(text_string(&faults), stderr);
            return 1;
        }
        json_t *result = play_scenario(stack.plan, scenario);
        json_dumpf(result, stdout, JSON_COMPACT);
        putchar('\n');
        json_decref(result);
        json_decref(scenario);
    }
    return 0;
}
