/* Plays the stories of a file, such as stories.txt, through the core, and tells where it does otherwise. */
#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "base/cron.h"
#include "base/file.h"
#include "core/saved.h"
#include "log/stamp.h"
#include "stack_text.h"

struct habits {
    char *key;
    int failures;
    bool is_slow;
};

struct story {
    const char *title;
    struct text file, told;
    struct stack *stacks; /* a growing array: each file that it has had */
    struct core *core;
    const struct plan *recorded;
    struct boot_options options;
    const char **exit_with;
    struct habits *habits;
    millis now;
};

static struct habits *habits_of(struct story *story, const char *name)
{
    if (shgeti(story->habits, name) < 0)
        shputs(story->habits, (struct habits){.key = (char *)name});
    return shgetp(story->habits, name);
}

static void tell(struct story *story, const char *first, const char *second)
{
    text_printf(&story->told, "%s%s%s%s", story->told.length ? ", " : "", first, *second ? " " : "", second);
}

static void tell_news(struct story *story, struct action action)
{
    static const char *const answers[] = {"done", "failed", "superseded", "rolled back"};
    static const char *const endings[] = {"asked",   "complete", "job failed", "boot failed",
                                          "gave up", "decided",  "interrupted"};
    AUTO_FREE char *subject = xasprintf("%s %s", action.node ? action.node->name : "",
                                        action.kind == ACTION_DELAYED ? "waits" : "quits");
    if (action.kind == ACTION_DELAYED || action.kind == ACTION_TERMINATING)
        tell(story, subject, action.kind == ACTION_DELAYED ? duration_format(action.delay).text : "");
    else if (action.kind == ACTION_REPLY)
        tell(story, answers[action.reply], "");
    else if (action.kind == ACTION_SCHEDULED || action.kind == ACTION_UNSCHEDULED)
        tell(story, action.node->name, action.kind == ACTION_SCHEDULED ? "scheduled" : "unscheduled");
    else if (action.kind == ACTION_UPDATE_FAILED)
        tell(story, action.node->name, "does not pass");
    else if (action.kind == ACTION_BOOTED)
        tell(story, action.node ? "booted without" : "booted", action.node ? action.node->name : "");
    else if (action.kind == ACTION_FINISH)
        tell(story, "end:", endings[action.ending]);
}

static void complete(struct story *story, struct node *node)
{
    struct habits *habits = habits_of(story, node->name);
    if (node->actual.previous.is_stopping) {
        core_exited(story->core, node, node->actual.previous.invocation, REASON_SHUTDOWN);
    } else if (node->actual.phase == PHASE_STOPPING) {
        core_exited(story->core, node, node->actual.invocation, REASON_SHUTDOWN);
    } else if (habits->failures > 0) {
        habits->failures--;
        core_exited(story->core, node, node->actual.invocation, REASON_CRASH);
    } else if (node->def.is_job || node->def.is_periodic) {
        core_exited(story->core, node, node->actual.invocation, REASON_NORMAL);
    } else {
        core_ready(story->core, node, node->actual.invocation);
    }
}

static void drain(struct story *story)
{
    for (;;) {
        AUTO_ARRAY struct action *instructions = NULL;
        for (struct action action; core_next_action(story->core, &action);) {
            if (action_has_invocation(&action))
                arrput(instructions, action);
            if (action.kind == ACTION_COMMIT)
                story->recorded = core_plan_of(story->core, core_root(story->core));
            tell_news(story, action);
        }
        if (!instructions)
            return;
        AUTO_TEXT struct text wave = {0};
        EACH (instruction, instructions) {
            bool is_new = instruction.kind == ACTION_START && core_deploy_state(story->core) &&
                          instruction.plan == arrlast(story->stacks).plan;
            text_printf(&wave, " %c%s%s", instruction.kind == ACTION_START ? '+' : '-',
                        instruction.node->name, is_new ? "'" : "");
            if (!habits_of(story, instruction.node->name)->is_slow)
                complete(story, instruction.node);
        }
        tell(story, wave.bytes + 1, "");
    }
}

static void pass_time(struct story *story, millis duration)
{
    for (millis end = story->now + duration; story->now < end; drain(story)) {
        millis deadline = core_deadline(story->core);
        core_set_time(story->core, story->now = deadline < end ? deadline : end);
    }
}

static millis next_time(const struct periodic_spec *spec, millis after)
{
    AUTO_TEXT struct text problem = {0};
    struct cron cron;
    cron_parse(spec->schedule, &cron, &problem);
    return cron_next(&cron, spec->timezone, after / 1000) * 1000;
}

static void set_clock(struct story *story, millis time)
{
    if (core_calendar(story->core).next)
        core_step_clock(story->core, story->now, time - story->now);
    else
        core_set_calendar(story->core, (struct calendar){time - story->now, next_time});
}

static bool ask(struct story *story, const char *verb, struct node *node, const char *argument)
{
    AUTO_ARRAY struct node **nodes = NULL;
    arrput(nodes, node);
    refusal refused = NULL;
    if (strcmp(verb, "start") == 0)
        refused = core_start(story->core, 0, nodes);
    else if (strcmp(verb, "stop") == 0)
        refused = core_stop(story->core, 0, nodes);
    else if (strcmp(verb, "restart") == 0)
        refused = core_restart(story->core, 0, nodes);
    else if (strcmp(verb, "wait") == 0)
        refused = core_wait(story->core, 0, nodes);
    else if (strcmp(verb, "trigger") == 0)
        refused = core_trigger(story->core, 0, node);
    else if (strcmp(verb, "scale") == 0)
        refused = core_scale(story->core, 0, node, (int)strtol(argument, NULL, 10));
    else if (strcmp(verb, "instantiate") == 0)
        refused = core_child_start(story->core, 0, node, &(struct child_spec){0}, &node);
    else if (strcmp(verb, "terminate") == 0)
        refused = core_child_terminate(story->core, 0, node);
    else
        return false;
    if (refused)
        tell(story, "refused", "");
    return true;
}

static bool act_on(struct story *story, const char *verb, struct node *node, const char *argument)
{
    for (enum exit_reason reason = 0; reason < REASON_COUNT; reason++)
        if (strcmp(verb, exit_reason_names[reason]) == 0) {
            core_exited(story->core, node, node->actual.invocation, reason);
            return true;
        }
    if (strcmp(verb, "break") == 0) {
        habits_of(story, node->name)->failures = (int)strtol(argument, NULL, 10);
    } else if (strcmp(verb, "crash-old") == 0) {
        core_exited(story->core, node, node->actual.previous.invocation, REASON_CRASH);
    } else if (strcmp(verb, "fault") == 0) {
        core_faulted(story->core, node, node->actual.invocation);
    } else if (strcmp(verb, "finish") == 0) {
        habits_of(story, node->name)->is_slow = false;
        complete(story, node);
    } else if (strcmp(verb, "exit-with") == 0) {
        arrput(story->exit_with, node->name);
        story->options.exit_with = (struct strings){story->exit_with, arrlenu(story->exit_with)};
    } else {
        return ask(story, verb, node, argument);
    }
    return true;
}

static void kill_and_adopt(struct story *story)
{
    struct core *core = core_new(story->recorded);
    core_set_time(core, story->now);
    EACH_IN_SUBTREE (old, core_root(story->core)) {
        struct saved_node saved;
        if (!core_save(old, &saved))
            continue;
        struct node *node = core_find(core, old->name);
        struct node *pool = node_is_instance(old) ? core_find(core, old->parent->name) : NULL;
        if (pool)
            node = core_restore_child(core, pool, saved.number, &(struct child_spec){0});
        if (node)
            core_restore(core, node, &saved);
    }
    core_resume(core);
    core_free(story->core);
    story->core = core;
}

/* False if there is no such step. */
static bool act(struct story *story, const char *step)
{
    char verb[32] = "", object[32] = "", argument[32] = "";
    sscanf(step, "%31s %31s %31s", verb, object, argument);
    millis duration, time;
    if (strcmp(verb, "up") == 0) {
        story->options.keep_going = strcmp(object, "--keep-going") == 0;
        core_boot(story->core, arrlast(story->stacks).plan, &story->options);
    } else if (strcmp(verb, "reload") == 0) {
        core_reload(story->core, 0, arrlast(story->stacks).plan);
    } else if (strcmp(verb, "kill") == 0) {
        kill_and_adopt(story);
    } else if (strcmp(verb, "down") == 0) {
        core_shut_down(story->core);
    } else if (strcmp(verb, "pass") == 0 && duration_parse(object, &duration) == QUANTITY_OK) {
        pass_time(story, duration);
    } else if (strcmp(verb, "clock") == 0 && stamp_parse(object, &time)) {
        set_clock(story, time);
    } else if (strcmp(verb, "slow") == 0) {
        habits_of(story, object)->is_slow = true;
    } else {
        struct node *node = core_find(story->core, object);
        return node && act_on(story, verb, node, argument);
    }
    return true;
}

static bool play_line(struct story *story, char *line)
{
    if (story->file.length) {
        AUTO_TEXT struct text faults = {0};
        if (!stack_from_text(&story->file, arraddnptr(story->stacks, 1), &faults)) {
            fputs(text_string(&faults), stderr);
            exit(2);
        }
        text_release(&story->file);
    }
    if (!story->core) {
        story->core = core_new(story->stacks[0].plan);
        sh_new_strdup(story->habits);
    }
    char *arrow = strstr(line, " -> ");
    const char *expected = arrow ? arrow + strlen(" -> ") : "";
    AUTO_FREE char *steps = xasprintf("%.*s", (int)(arrow ? (size_t)(arrow - line) : strlen(line)), line);
    text_release(&story->told);
    for (char *rest = steps, *step; (step = strsep(&rest, ";")); drain(story))
        for (char *part; (part = strsep(&step, "&"));)
            if (!act(story, part))
                tell(story, "no such step:", part);
    bool agrees = strcmp(text_string(&story->told), expected) == 0;
    if (!agrees)
        printf("differs: %s\n  %s\n  but: %s\n", story->title, line, text_string(&story->told));
    return agrees;
}

static void story_release(struct story *story)
{
    core_free(story->core);
    EACH (stack, story->stacks)
        stack_release(&stack);
    arrfree(story->stacks);
    arrfree(story->exit_with);
    text_release(&story->file);
    text_release(&story->told);
    shfree(story->habits);
}

int main(int argc, char **argv)
{
    AUTO_TEXT struct text book = {0};
    if (argc < 2 || argc > 3 || file_read(AT_FDCWD, argv[1], 1 << 20, &book) != 0) {
        fputs("usage: stories FILE [START_OF_TITLE]\n", stderr);
        return 2;
    }
    AUTO(story_release) struct story story = {0};
    int stories = 0, differences = 0;
    bool agrees = true;
    for (char *rest = book.bytes, *line; (line = strsep(&rest, "\n"));) {
        if (*line == '=') {
            story_release(&story);
            story = (struct story){.title = line + strlen("= ")};
            agrees = argc == 2 || strncmp(story.title, argv[2], strlen(argv[2])) == 0; /* or it is skipped */
            stories += agrees;
        } else if (*line == ' ') {
            text_printf(&story.file, "%s\n", line);
        } else if (*line && *line != '#' && agrees) {
            agrees = play_line(&story, line);
            differences += !agrees;
        }
    }
    printf("%d stories, %d differ\n", stories, differences);
    return differences || !stories;
}
