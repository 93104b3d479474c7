/* The legal combinations of a node's parts. The simulator checks each node after each step. */
#include "core/node.h"

#include "base/memory.h"

static bool implies(bool condition, bool consequence)
{
    return !condition || consequence;
}

static bool counts_its_children(const struct node *node)
{
    unsigned stopping = 0, at[PROGRESS_COUNT] = {0};
    EACH_CHILD (child, node) {
        stopping += child->wait.has_stop_due;
        at[child->wait.progress]++;
    }
    for (enum progress progress = PROGRESS_IDLE + 1; progress < PROGRESS_COUNT; progress++)
        if (at[progress] != node->wait.children_at[progress])
            return false;
    return stopping == node->wait.children_stopping;
}

const char *node_check(const struct node *node)
{
    const struct desired *desired = &node->desired;
    const struct actual *actual = &node->actual;
    const struct pending *pending = &node->pending;
    bool is_service = node_is_service(node), is_down = node_is_down(node);
    const struct {
        bool holds;
        const char *text;
    } invariants[] = {
        {implies(!is_service, is_down), "a supervisor has no process"},
        {implies(is_down, !actual->invocation), "what is down has no invocation"},
        {implies(!is_down && !node->def.is_periodic, actual->invocation), "what is up has an invocation"},
        {implies(node->def.is_job, actual->phase != PHASE_RUNNING || pending->stop_due),
         "a job is never running"},
        {implies(actual->owes_teardown, node->def.is_job), "only a job owes a teardown"},
        {implies(actual->is_aborted, actual->phase == PHASE_STOPPING), "what is aborted is stopping"},
        {implies(actual->phase == PHASE_STOPPING, pending->stop_due || actual->is_aborted),
         "a stop is part of a transaction"},
        {implies(!is_down && !desired->wanted, pending->stop_due), "what is up is wanted, or due to stop"},
        {implies(desired->leaving, !desired->wanted && pending->start_due), "what leaves is on its way out"},
        {implies(is_service && desired->hold, !desired->wanted), "what is held is not wanted"},
        {implies(is_service && desired->wanted, desired->selected), "what is wanted is selected"},
        {implies(pending->stop_due, pending->start_due && pending->transaction),
         "a turn to stop comes before a turn to start"},
        {implies(pending->termination, !is_service), "only a supervisor terminates"},
        {implies(node_is_delayed(node), desired->wanted), "only what is wanted is delayed"},
        {implies(node->timer.kind == TIMER_NEXT_RUN, actual->phase == PHASE_RUNNING && !actual->invocation),
         "a run is planned only between runs"},
        {implies(node->wait.blocker, pending->start_due), "only what is due waits"},
        {implies(node_has_previous_up(node), node->update.trial == TRIAL_RUNNING),
         "a previous process is up only during a trial"},
        {implies(node->timer.kind == TIMER_MONITOR, node->update.trial == TRIAL_RUNNING),
         "only a trial is monitored"},
        {counts_its_children(node), "a supervisor counts its children's progress"},
    };
    for (size_t i = 0; i < COUNT_OF(invariants); i++)
        if (!invariants[i].holds)
            return invariants[i].text;
    return NULL;
}
