/* An event costs the core in proportion to the services that it covers and their edges. The cost is counted,
 * not timed: this program's copy of the core calls __sanitizer_cov_trace_pc in each of its basic blocks. */
#include <inttypes.h>
#include <stdio.h>

#include "base/containers.h"
#include "core/forecast.h"
#include "core/saved.h"
#include "stack_text.h"

enum { FEW = 400, MANY = 10 * FEW };

enum shape {
    SHAPE_INDEPENDENT,
    SHAPE_CHAIN,
    SHAPE_LADDER,
    SHAPE_STAR,
    SHAPE_FUNNEL,
    SHAPE_GROUP,
    SHAPE_REPLICAS,
    /* Each group has a service and the next group, which is its first child or its last. */
    SHAPE_SERIAL_FIRST,
    SHAPE_SERIAL_LAST,
    SHAPE_PARALLEL_FIRST,
    SHAPE_PARALLEL_LAST,
    SHAPE_COUNT
};
static const char *const shape_names[SHAPE_COUNT] = {
    "independent", "chain",        "ladder",      "star",           "funnel",       "group",
    "replicas",    "serial first", "serial last", "parallel first", "parallel last"};

/* The same services twice, with different commands. In each shape nothing depends on the last one. */
struct bench {
    struct stack stacks[2];
    struct core *core;
    struct node **services;
    millis now;
};

static uint64_t blocks;

void __sanitizer_cov_trace_pc(void) /* NOLINT(bugprone-reserved-identifier) */
{
    blocks++;
}

static void write_edges(enum shape shape, int index, int size, struct text *out)
{
    if (shape == SHAPE_LADDER && index > 1) {
        text_printf(out, ", depends_on: [s%d, s%d]", index - 1, index - 2);
    } else if (shape == SHAPE_CHAIN || shape == SHAPE_LADDER || shape == SHAPE_STAR) {
        text_printf(out, ", depends_on: s%d", shape == SHAPE_STAR ? 0 : index - 1);
    } else if (shape == SHAPE_FUNNEL && index == size - 1) {
        for (int i = 0; i < index; i++)
            text_printf(out, "%ss%d", i ? ", " : ", depends_on: [", i);
        text_add_string(out, "]");
    }
}

static void write_nested_groups(enum shape shape, int size, struct text *out)
{
    bool is_first = shape == SHAPE_SERIAL_FIRST || shape == SHAPE_PARALLEL_FIRST;
    const char *start = shape >= SHAPE_PARALLEL_FIRST ? ", start: parallel" : "";
    text_printf(out, "groups:\n  g0: {children: s0}\n");
    for (int i = 1; i < size; i++)
        text_printf(out,
                    is_first ? "  g%1$d: {children: [g%2$d, s%1$d]%3$s}\n"
                             : "  g%1$d: {children: [s%1$d, g%2$d]%3$s}\n",
                    i, i - 1, start);
}

static struct stack load(enum shape shape, int size, const char *command)
{
    AUTO_TEXT struct text file = {0}, faults = {0};
    text_add_string(&file, "supervisor: {max_restarts: 2, restart_scope: dependents}\nservices:\n");
    for (int i = 0; i < (shape == SHAPE_REPLICAS ? 1 : size); i++) {
        text_printf(&file, "  s%d: {command: %s", i, command);
        if (i > 0)
            write_edges(shape, i, size, &file);
        if (shape == SHAPE_REPLICAS)
            text_printf(&file, ", replicas: %d", size);
        text_add_string(&file, "}\n");
    }
    for (int i = 0; shape == SHAPE_GROUP && i < size; i++)
        text_printf(&file, "%ss%d%s", i ? ", " : "groups:\n  all: {on_limit: backoff, children: [", i,
                    i == size - 1 ? "]}\n" : "");
    if (shape >= SHAPE_SERIAL_FIRST)
        write_nested_groups(shape, size, &file);
    struct stack stack;
    if (!stack_from_text(&file, &stack, &faults)) {
        fputs(text_string(&faults), stderr);
        exit(1);
    }
    return stack;
}

/* Answers one instruction at a time, as a busy machine would. Returns how many there were. */
static int drain(struct core *core)
{
    AUTO_ARRAY struct action *instructions = NULL;
    for (ptrdiff_t answered = 0;; answered++) {
        for (struct action action; core_next_action(core, &action);)
            if (action_has_invocation(&action))
                arrput(instructions, action);
        if (answered == arrlen(instructions))
            return (int)answered;
        if (instructions[answered].kind == ACTION_START)
            core_ready(core, instructions[answered].node, instructions[answered].invocation);
        else
            core_exited(core, instructions[answered].node, instructions[answered].invocation,
                        REASON_SHUTDOWN);
    }
}

static int let_a_minute_pass(struct bench *bench)
{
    int instructions = drain(bench->core);
    core_set_time(bench->core, bench->now += 60000);
    return instructions + drain(bench->core);
}

static int boot(struct bench *bench)
{
    core_boot(bench->core, bench->stacks[0].plan, &(struct boot_options){0});
    arrfree(bench->services);
    int instructions = let_a_minute_pass(bench);
    struct node *root = core_root(bench->core);
    EACH_IN_SUBTREE (node, root)
        if (node_is_service(node))
            arrput(bench->services, node);
    return instructions;
}

static int crash_last(struct bench *bench)
{
    core_exited(bench->core, arrlast(bench->services), arrlast(bench->services)->actual.invocation,
                REASON_CRASH);
    return let_a_minute_pass(bench);
}

static int crash_first(struct bench *bench)
{
    core_exited(bench->core, bench->services[0], bench->services[0]->actual.invocation, REASON_CRASH);
    return let_a_minute_pass(bench);
}

/* Returns the number of effects. */
static int forecast_last(struct bench *bench)
{
    AUTO_FORECAST struct forecast forecast = forecast_crash(bench->core, arrlast(bench->services));
    return (int)arrlen(forecast.effects);
}

static int crash_innermost(struct bench *bench)
{
    struct node *service = core_find(bench->core, "s0");
    AUTO_FORECAST struct forecast forecast = forecast_crash(bench->core, service);
    core_exited(bench->core, service, service->actual.invocation, REASON_CRASH);
    return (int)arrlen(forecast.effects) + let_a_minute_pass(bench);
}

/* Until each has to back off. Where services depend on one another, that is as many cascades. */
static int crash_each(struct bench *bench)
{
    for (ptrdiff_t i = arrlen(bench->services) - 1; i >= 0; i--)
        while (bench->services[i]->actual.phase == PHASE_RUNNING) {
            core_exited(bench->core, bench->services[i], bench->services[i]->actual.invocation, REASON_CRASH);
            drain(bench->core);
        }
    return let_a_minute_pass(bench);
}

static int restart_last(struct bench *bench)
{
    AUTO_ARRAY struct node **named = NULL;
    arrput(named, arrlast(bench->services));
    core_restart(bench->core, 1, named);
    return drain(bench->core);
}

static int stop_and_start(struct bench *bench)
{
    core_stop(bench->core, 2, bench->services);
    int instructions = drain(bench->core);
    core_start(bench->core, 3, bench->services);
    return instructions + drain(bench->core);
}

static int adopt(struct bench *bench)
{
    struct core *old = bench->core, *heir = bench->core = core_new(bench->stacks[0].plan);
    core_set_time(heir, bench->now);
    struct node *root = core_root(old);
    struct saved_node saved;
    EACH_IN_SUBTREE (node, root) {
        if (node_is_instance(node))
            core_restore_child(heir, core_find(heir, node->parent->name), node->def.number, NULL);
        if (core_save(node, &saved))
            core_restore(heir, core_find(heir, node->name), &saved);
    }
    core_free(old);
    core_resume(heir);
    return boot(bench);
}

static int reload(struct bench *bench)
{
    core_reload(bench->core, 4, bench->stacks[1].plan);
    return drain(bench->core);
}

static int shut_down(struct bench *bench)
{
    core_shut_down(bench->core);
    return drain(bench->core);
}

enum {
    ALL = (1 << SHAPE_COUNT) - 1,
    FLAT = (1 << SHAPE_SERIAL_FIRST) - 1,
    DEEP = 1 << SHAPE_CHAIN | 1 << SHAPE_LADDER,
    FUNNEL = 1 << SHAPE_FUNNEL,
    CASCADING = DEEP | 1 << SHAPE_STAR,
    UNRELATED = FLAT & ~CASCADING & ~FUNNEL,
};

static const struct task {
    const char *name;
    int (*perform)(struct bench *bench);
    unsigned shapes, constant_in;              /* sets of shapes */
    int instructions_each, instructions_extra; /* how many starts and stops it takes */
} tasks[] = {
    {"boot", boot, ALL, 0, 1, 0},
    {"one crash", crash_last, ALL, FLAT & ~FUNNEL, 0, 1},
    {"a forecast", forecast_last, ALL, 0, 0, 1},
    {"deep crash", crash_innermost, ALL & ~FLAT, 0, 0, 2},
    {"a cascade", crash_first, CASCADING, 0, 2, -1},
    /* It makes sure of all that the service depends on. */
    {"one restart", restart_last, FLAT, FLAT & ~FUNNEL & ~DEEP, 0, 2},
    {"all back off", crash_each, UNRELATED | 1 << SHAPE_STAR, 0, 1, 0},
    {"stop, start", stop_and_start, FLAT, 0, 2, 0},
    {"adoption", adopt, FLAT, 0, 0, 0},
    {"reload", reload, FLAT, 0, 2, 0},
    {"shutdown", shut_down, ALL, 0, 1, 0},
};

static bool measure(enum shape shape, int size, uint64_t costs[COUNT_OF(tasks)])
{
    struct bench bench = {.stacks = {load(shape, size, "old"), load(shape, size, "new")}};
    bench.core = core_new(bench.stacks[0].plan);
    bool is_right = true;
    for (size_t i = 0; i < COUNT_OF(tasks); i++) {
        if (!(tasks[i].shapes >> shape & 1))
            continue;
        blocks = 0;
        int instructions = tasks[i].perform(&bench);
        costs[i] = blocks;
        if (instructions != tasks[i].instructions_each * size + tasks[i].instructions_extra) {
            printf("%s, %s: %d instructions for %d services\n", shape_names[shape], tasks[i].name,
                   instructions, size);
            is_right = false;
        }
    }
    core_free(bench.core);
    arrfree(bench.services);
    stack_release(&bench.stacks[0]);
    stack_release(&bench.stacks[1]);
    return is_right;
}

int main(void)
{
    bool passes = true;
    printf("basic blocks run for %19d and %8d services\n", FEW, MANY);
    for (enum shape shape = 0; passes && shape < SHAPE_COUNT; shape++) {
        uint64_t few[COUNT_OF(tasks)] = {0}, many[COUNT_OF(tasks)] = {0};
        if (!measure(shape, FEW, few) || !measure(shape, MANY, many))
            return 1;
        for (size_t i = 0; i < COUNT_OF(tasks); i++) {
            if (!(tasks[i].shapes >> shape & 1))
                continue;
            double growth = (double)many[i] / (double)few[i];
            bool is_within = growth <= (tasks[i].constant_in >> shape & 1 ? 1.5 : 12);
            printf("%-14s %-12s %12" PRIu64 " %12" PRIu64 "  x%.1f%s\n", shape_names[shape], tasks[i].name,
                   few[i], many[i], growth, is_within ? "" : "  too much");
            passes &= is_within;
        }
    }
    return passes ? 0 : 1;
}
