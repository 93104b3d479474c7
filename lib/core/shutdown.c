#include "core/shutdown.h"

#include "core/actual.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/queue.h"
#include "core/reload.h"
#include "core/requests.h"
#include "core/restart.h"
#include "core/transaction.h"

static bool has_adopted_process(struct core *core)
{
    EACH_IN_SUBTREE (node, core->root)
        if (node->actual.is_adopted && !node_is_down(node) && !node->pending.stop_due)
            return true;
    return false;
}

void shutdown_begin(struct core *core, enum ending ending, struct node *culprit)
{
    /* Only being asked adds anything to a shutdown that is under way, because that spares nothing. */
    if (core->stage == STAGE_FINISHED || (core->stage == STAGE_STOPPING && ending != ENDING_ASKED))
        return;
    if (core->stage != STAGE_STOPPING) {
        core->stage = STAGE_STOPPING;
        core->ending = ending;
        core->boot_ends = FOREVER;
        node_unpin_all(&core->exit_with);
        emit(core, (struct action){.kind = ACTION_SHUTTING_DOWN, .ending = ending, .node = culprit});
        reload_abandon(core);
        requests_supersede_starts(core);
    }

    bool spares_adopted = ending == ENDING_BOOT_FAILED && has_adopted_process(core);
    AUTO_ARRAY struct node **nodes = NULL;
    EACH_IN_SUBTREE (node, core->root) {
        delay_cancel(core, node);
        desired_set_halted(node, !(spares_adopted && node->actual.is_adopted));
        if (node->desired.halted)
            arrput(nodes, node);
    }
    transaction_begin(core, nodes);
}

bool shutdown_if_booting(struct core *core, struct node *culprit)
{
    if (core->stage != STAGE_BOOTING || core->options.keep_going || node_is_outside_boot(culprit))
        return false;
    restart_later(core, culprit);
    actual_claim(culprit); /* what has failed is not worth sparing */
    shutdown_begin(core, ENDING_BOOT_FAILED, culprit);
    return true;
}

void shutdown_if_all_exited(struct core *core)
{
    bool has_any_exited = false;
    EACH (node, core->exit_with) {
        struct node *cause = node_root_cause(node);
        if (!cause->desired.ends_stack || !node_has_had_its_run(cause) ||
            (cause != node && cause->actual.outcome != OUTCOME_FAILED))
            return;
        has_any_exited = true;
    }
    if (has_any_exited)
        shutdown_begin(core, ENDING_EXIT_WITH, NULL);
}

void shutdown_if_interrupted(struct core *core)
{
    EACH (node, core->exit_with)
        if (node->pending.stop_due && !node_is_down(node))
            shutdown_begin(core, ENDING_INTERRUPTED, node);
}

void shutdown_note_domain_gave_up(struct core *core)
{
    core->domain_gave_up = true;
}

void core_shut_down(struct core *core)
{
    shutdown_begin(core, ENDING_ASKED, NULL);
}

void core_abandon_boot(struct core *core)
{
    if (core->stage == STAGE_BOOTING)
        shutdown_begin(core, ENDING_BOOT_FAILED, NULL);
}
