#include "core/update.h"

#include "core/actual.h"
#include "core/queue.h"
#include "core/timers.h"
#include "core/transaction.h"

void trial_begin(struct node *node)
{
    node->update.trial = TRIAL_RUNNING;
}

static void end_trial(struct core *core, struct node *node, enum trial trial)
{
    node->update.trial = trial;
    if (node->timer.kind == TIMER_MONITOR)
        node_timer_cancel(core, node);
    enqueue(core, node);
}

void trial_fail(struct core *core, struct node *node)
{
    end_trial(core, node, TRIAL_FAILED);
    if (node_has_previous_up(node)) {
        actual_restore_previous(core, node);
        return;
    }
    actual_went_down(core, node, OUTCOME_FAILED);
    transaction_begin_one(core, node);
}

void trial_pass(struct core *core, struct node *node)
{
    end_trial(core, node, TRIAL_NONE);
    actual_stop_previous(core, node);
}

void trial_cancel(struct core *core, struct node *node)
{
    end_trial(core, node, TRIAL_NONE);
    if (node_has_previous_up(node))
        actual_restore_previous(core, node);
}

void update_remember_finished(struct node *node)
{
    /* One that is frozen has been stopped by a deploy that this one supersedes. */
    node->update.was_finished =
        node_is_finished_job(node) || (node->update.was_finished && node->pending.is_frozen);
}

void update_remember(struct node *node, const struct entry *new_entry)
{
    struct update *update = &node->update;
    update->was_selected = node->desired.selected;
    update->was_wanted = node->desired.wanted;
    update->was_finished |= node_is_finished_job(node);
    update->is_resized =
        node_is_pool(node) && new_entry && new_entry->service->replicas != node->def.entry->service->replicas;
    update->recorded_number = node->def.number;
}

void update_inherit(struct node *node, const struct node *dropped)
{
    node->update = (struct update){.had_step = true,
                                   .is_newly_selected = dropped->update.is_newly_selected,
                                   .was_selected = dropped->update.was_selected,
                                   .was_wanted = dropped->update.was_wanted,
                                   .was_finished = dropped->update.was_finished};
}

void update_mark_unrecorded(struct core *core, struct node *node)
{
    node->update.is_unrecorded = node->update.is_changed = true;
    enqueue(core, node);
}

void update_mark_newly_selected(struct node *node)
{
    node->update.is_newly_selected = true;
}

void update_mark_changed(struct node *node)
{
    node->update.is_changed = true;
}

void update_set_pinned(struct node *node, bool is_pinned)
{
    node->update.is_pinned = is_pinned;
}

void update_set_obsolete(struct node *node, bool is_obsolete)
{
    node->update.is_obsolete = node->update.is_pinned = is_obsolete;
}

void update_note_step(struct node *node, bool was_replaced)
{
    node->update.is_pinned &= node->update.is_obsolete;
    node->update.had_step = true;
    node->update.was_replaced |= was_replaced;
}

void update_keep_done(struct node *job)
{
    job->update.stays_done = true;
}

void update_set_finishes_first(struct node *job, bool finishes_first)
{
    job->update.finishes_first = finishes_first;
}

void update_forget(struct core *core, struct node *node)
{
    if (node->update.is_unrecorded || node->update.is_resized) /* both show in what is saved */
        enqueue(core, node);
    node->update = (struct update){.trial = node->update.trial};
}
