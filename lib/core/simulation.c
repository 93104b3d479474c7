#include "core/simulation.h"

#include "base/containers.h"

/* An intrinsic job ends its group each time that it succeeds, so a permanent group never comes to rest. */
enum { MAX_INTRINSIC_ROUNDS = 16 };

static void answer(struct core *core, struct action instruction)
{
    struct node *service = instruction.node;
    if (instruction.kind != ACTION_START)
        core_exited(core, service, instruction.invocation, REASON_SHUTDOWN);
    else if (service->def.is_job)
        core_exited(core, service, instruction.invocation, REASON_NORMAL);
    else
        core_ready(core, service, instruction.invocation);
}

void simulation_drain(struct simulation *simulation)
{
    for (;;) {
        for (struct action action; core_next_action(simulation->core, &action);) {
            if (simulation->observe)
                simulation->observe(simulation, &action);
            simulation->intrinsic_endings += action.termination == TERMINATION_INTRINSIC;
            if (action_has_invocation(&action)) {
                arrput(simulation->instructions, action);
                node_pin(action.node);
            }
        }
        if (arrlen(simulation->instructions) == 0)
            return;
        EACH (instruction, simulation->instructions) {
            answer(simulation->core, instruction);
            node_unpin(instruction.node);
        }
        ARRAY_CLEAR(simulation->instructions);
    }
}

static void set_clock(struct simulation *simulation, millis time)
{
    core_set_time(simulation->core, time > core_time(simulation->core) ? time : core_time(simulation->core));
    simulation_drain(simulation);
}

void simulation_run_until(struct simulation *simulation, millis time)
{
    struct core *core = simulation->core;
    simulation_drain(simulation);
    int rounds = 0;
    while (time == FOREVER ? core_awaits_time(core) && rounds < MAX_INTRINSIC_ROUNDS
                           : core_deadline(core) < time) {
        size_t endings = simulation->intrinsic_endings;
        set_clock(simulation, core_deadline(core));
        rounds += simulation->intrinsic_endings > endings;
    }
    if (time != FOREVER)
        set_clock(simulation, time);
}

struct simulation simulation_boot(const struct plan *plan, const char **extra)
{
    struct simulation simulation = {.core = core_new(plan)};
    const struct spec *spec = plan->spec;
    EACH (name, extra)
        arrput(simulation.selection, name);
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        if (entry->service && service_starts_by_itself(spec, entry->service))
            arrput(simulation.selection, entry->name);
    /* A stack of nothing but jobs must still be there to be asked about. */
    struct boot_options options = {.names = {simulation.selection, arrlenu(simulation.selection)},
                                   .stays_up = true};
    core_boot(simulation.core, plan, &options);
    simulation_run_until(&simulation, FOREVER);
    options.stays_up = false;
    core_boot(simulation.core, plan, &options);
    return simulation;
}

static void add_order(struct simulation *simulation, enum action_kind kind, struct node *node,
                      invocation_id invocation)
{
    arrput(simulation->instructions,
           ((struct action){.kind = kind, .node = node_pin(node), .invocation = invocation}));
}

struct simulation simulation_copy(const struct core *core)
{
    struct simulation simulation = {.core = core_copy(core)};
    struct node *root = core_root(simulation.core);
    EACH_IN_SUBTREE (node, root) {
        const struct actual *actual = &node->actual;
        if (actual->phase == PHASE_STARTING || actual->phase == PHASE_STOPPING)
            add_order(&simulation, actual->phase == PHASE_STARTING ? ACTION_START : ACTION_STOP, node,
                      actual->invocation);
        if (actual->previous.is_stopping)
            add_order(&simulation, ACTION_STOP, node, actual->previous.invocation);
    }
    return simulation;
}

void simulation_release(struct simulation *simulation)
{
    core_free(simulation->core);
    arrfree(simulation->selection);
    arrfree(simulation->instructions);
}
