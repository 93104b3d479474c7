#include "core/requests.h"

#include "core/desired.h"
#include "core/limits.h"
#include "core/queue.h"
#include "core/transaction.h"

#include <stdlib.h>

struct request *request_open(struct core *core, uint64_t id, enum goal goal)
{
    struct request *request = xcalloc(1, sizeof *request);
    *request = (struct request){.id = id, .cause = core->cause, .goal = goal};
    arrput(core->requests, request);
    return request;
}

struct request *request_open_reload(struct core *core, uint64_t id)
{
    struct request *request = request_open(core, id, GOAL_UP);
    request->is_reload = true;
    return request;
}

void request_open_run(struct core *core, uint64_t id, struct node *periodic, unsigned run)
{
    struct request *request = request_open(core, id, GOAL_RUN);
    request->run = run;
    arrput(request->nodes, node_pin(periodic));
}

/* A node that is leaving, or that a reload holds, is to go down whatever else the request is for. */
static bool is_to_go_down(const struct request *request, const struct node *node)
{
    return request->goal == GOAL_DOWN || node->desired.leaving || (request->is_reload && node->desired.hold);
}

struct request *request_open_silent(struct core *core)
{
    struct request *request = request_open_reload(core, 0);
    request->is_silent = true;
    return request;
}

static void request_free(struct request *request)
{
    node_unpin_all(&request->nodes);
    rollout_release(&request->rollout);
    free(request);
}

static void close_because(struct core *core, struct request *request, enum reply reply, struct node *node,
                          struct node *cause)
{
    if (!request->is_silent)
        emit(core, (struct action){.kind = ACTION_REPLY,
                                   .request = request->id,
                                   .reply = request->failure ? request->failure : reply,
                                   .node = node,
                                   .other = cause});
    rollout_cancel(core, &request->rollout);
    ptrdiff_t index = 0;
    while (core->requests[index] != request)
        index++;
    arrdel(core->requests, index);
    request_free(request);
}

void request_close(struct core *core, struct request *request, enum reply reply, struct node *node)
{
    close_because(core, request, reply, node, reply == REPLY_FAILED ? node_root_cause(node) : NULL);
}

/* Such a request is reload.c's to carry on, and to end. */
static bool is_reload_under_way(const struct core *core, const struct request *request)
{
    return request == core->reload.request || request == core->next_reload.request;
}

/* The first of the request's nodes of which a later request, which covers `later`, wants the opposite. */
static struct node *first_contested(const struct request *request, const struct node_set *later)
{
    if (request->goal == GOAL_READY)
        return NULL;
    EACH (node, request->nodes)
        if (node_set_has(later, node) && node->desired.wanted == (request->goal == GOAL_DOWN))
            return node;
    AUTO_ARRAY struct node **remaining = rollout_remaining(&request->rollout);
    EACH (node, remaining)
        if (node_set_has(later, node) && !node->desired.wanted && !node->desired.leaving &&
            node_is_service(node) && (node->desired.hold || !node->def.is_job || node->update.stays_done))
            return node;
    return NULL;
}

void requests_supersede_contested(struct core *core, const struct request *request,
                                  const struct node_set *nodes)
{
    for (ptrdiff_t i = arrlen(core->requests) - 1; i >= 0; i--) {
        struct request *earlier = core->requests[i];
        struct node *contested =
            earlier == request || is_reload_under_way(core, earlier) ? NULL : first_contested(earlier, nodes);
        if (contested)
            request_close(core, earlier, REPLY_SUPERSEDED, contested);
    }
}

void request_track(struct core *core, struct request *request, struct node **nodes)
{
    AUTO_SET struct node_set tracked = {0};
    EACH (node, nodes) {
        bool is_relevant = request->goal != GOAL_UP || node->desired.wanted || is_to_go_down(request, node);
        if (node_is_service(node) && is_relevant && node_set_add(&tracked, node))
            arrput(request->nodes, node_pin(node));
    }
    if (request->goal != GOAL_READY)
        requests_supersede_contested(core, request, &tracked);
}

struct rollout_status request_advance(struct core *core, struct request *request)
{
    AUTO_ARRAY struct node **covered = NULL;
    struct rollout_status status = rollout_advance(core, &request->rollout, &covered);
    if (covered)
        request_track(core, request, covered);
    if (status.kind == ROLLOUT_FAILED && request->rollout.has_trials)
        emit(core, (struct action){.kind = ACTION_UPDATE_FAILED,
                                   .request = request->id,
                                   .is_rollback = request->rollout.is_rollback,
                                   .node = status.node,
                                   .other = status.culprit});
    return status;
}

void request_note_rollback(struct request *request, enum reply failure)
{
    request->failure = failure;
}

/* Two rollouts must not have one service on trial, nor wait for what the other holds back. */
static bool is_in_the_way(const struct rollout *earlier, const struct node_set *later)
{
    AUTO_ARRAY struct node **remaining = earlier->has_trials ? rollout_remaining(earlier) : NULL;
    EACH (node, remaining)
        if (node_set_has(later, node_is_instance(node) ? node->parent : node))
            return true;
    return earlier->has_trials && rollout_defers_any(earlier);
}

void requests_supersede_updates(struct core *core, const struct request *request)
{
    AUTO_SET struct node_set services = {0};
    EACH (step, request->rollout.steps)
        node_set_add(&services, node_is_instance(step.node) ? step.node->parent : step.node);
    for (ptrdiff_t i = arrlen(core->requests) - 1; i >= 0; i--) {
        struct request *earlier = core->requests[i];
        if (earlier != request && !earlier->is_reload && is_in_the_way(&earlier->rollout, &services))
            request_close(core, earlier, REPLY_SUPERSEDED, NULL);
    }
}

void requests_supersede_starts(struct core *core)
{
    for (ptrdiff_t i = arrlen(core->requests) - 1; i >= 0; i--)
        if (core->requests[i]->goal != GOAL_DOWN)
            request_close(core, core->requests[i], REPLY_SUPERSEDED, NULL);
}

void core_withdraw(struct core *core, uint64_t request)
{
    for (ptrdiff_t i = arrlen(core->requests) - 1; i >= 0; i--)
        if (core->requests[i]->id == request && core->requests[i]->goal == GOAL_READY)
            request_close(core, core->requests[i], REPLY_SUPERSEDED, NULL);
}

enum attainment { GOAL_PENDING, GOAL_MET, GOAL_MISSED };

static enum attainment attainment_of_run(unsigned run, const struct node *node)
{
    if (node->def.is_removed)
        return GOAL_MISSED;
    if (node->periodic.runs != run)
        return node->periodic.is_triggered && node->wait.own != PROGRESS_STALLED ? GOAL_PENDING : GOAL_MISSED;
    return node->actual.invocation ? GOAL_PENDING : node->periodic.has_succeeded ? GOAL_MET : GOAL_MISSED;
}

static bool is_to_be_replaced(const struct core *core, const struct node *node)
{
    EACH (request, core->requests)
        if (request->rollout.steps && rollout_has_remaining(&request->rollout, node))
            return true;
    return false;
}

static enum attainment attainment_of(const struct core *core, const struct request *request,
                                     struct node *node)
{
    if (request->goal == GOAL_RUN)
        return attainment_of_run(request->run, node);
    if (request->takes_any_instance && core->stage == STAGE_RUNNING && node_is_instance(node) &&
        !node->def.is_removed && node->parent->wait.instances_ready)
        return GOAL_MET;
    if (is_to_go_down(request, node)) {
        bool failed_to_start = request->goal == GOAL_UP && node->actual.start_failed &&
                               node->desired.start_mode == START_BY_HAND;
        return node->pending.stop_due ? GOAL_PENDING : failed_to_start ? GOAL_MISSED : GOAL_MET;
    }
    bool waits_for_update =
        request->goal == GOAL_READY && !request->takes_any_instance && node->def.has_update;
    if (node->wait.own == PROGRESS_BUSY || (waits_for_update && is_to_be_replaced(core, node)))
        return GOAL_PENDING;
    if (node_is_up(node) || node->actual.outcome == OUTCOME_DONE)
        return GOAL_MET;
    bool may_yet_start = node->desired.wanted &&
                         (node->wait.own == PROGRESS_RETRYING || node_is_delayed(node_root_cause(node)));
    return request->goal == GOAL_READY && may_yet_start ? GOAL_PENDING : GOAL_MISSED;
}

/* True if the request is still open. */
static bool review(struct core *core, struct request *request)
{
    core->cause = request->cause;
    struct rollout_status status = request_advance(core, request);
    if (status.kind == ROLLOUT_FAILED)
        close_because(core, request, REPLY_FAILED, status.node, status.culprit);
    if (status.kind != ROLLOUT_PASSED || core->queue)
        return status.kind != ROLLOUT_FAILED;
    while (request->nodes_done < arrlen(request->nodes)) {
        struct node *node = request->nodes[request->nodes_done];
        enum attainment attainment = attainment_of(core, request, node);
        if (attainment == GOAL_MISSED &&
            request->failure) /* it has failed already, and only waits for the rest */
            attainment = GOAL_MET;
        bool was_removed_by_reload = node->def.is_removed && !node->desired.leaving;
        if (attainment == GOAL_MISSED)
            request_close(core, request, was_removed_by_reload ? REPLY_SUPERSEDED : REPLY_FAILED, node);
        if (attainment != GOAL_MET)
            return attainment == GOAL_PENDING;
        request->nodes_done++;
    }
    request_close(core, request, REPLY_DONE, NULL);
    return false;
}

void requests_review(struct core *core)
{
    /* A step sets the tree moving, and the other requests must wait until it is at rest again. */
    for (ptrdiff_t i = 0; i < arrlen(core->requests) && !core->queue;)
        if (is_reload_under_way(core, core->requests[i]) || review(core, core->requests[i]))
            i++;
}

void requests_release(struct core *core)
{
    EACH (request, core->requests)
        request_free(request);
    arrfree(core->requests);
}
