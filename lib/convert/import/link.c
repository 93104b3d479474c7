#include "convert/import/link.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"

enum { MAX_SUGGESTIONS = 20, SUFFIX_ROOM = 8 };

struct named {
    const char *key;
    struct model_services value;
};

struct taken {
    const char *key;
    int value; /* the last suffix that was tried on it */
};

static void add_name(struct model *model, struct named **names, const char *name,
                     struct model_service *service)
{
    struct model_services same = shget(*names, name);
    MODEL_ADD(model, same, service);
    shput(*names, name, same);
}

static void report_missing(struct model *model, const struct model_edge *edge)
{
    if (edge->unless_missing) {
        diag_warning(model->diag, edge->at,
                     "the optional dependency '%s' is left out: there is no such service", edge->name);
        return;
    }
    struct suggestion nearest = {.typed = edge->name};
    for (size_t i = 0; i < model->services.count && model->diag->errors < MAX_SUGGESTIONS; i++)
        suggestion_offer(&nearest, model->services.items[i]->name);
    AUTO_FREE char *advice = did_you_mean(nearest.best);
    diag_error(model->diag, edge->at, "there is no service '%s'%s", edge->name, advice);
}

static void keep_edge(struct model *model, const struct model_service *service, struct model_edge edge,
                      struct model_edges *kept)
{
    if (edge.target->listed_by == service || !model_count_work(model, sizeof edge))
        return;
    edge.target->listed_by = service;
    MODEL_ADD(model, *kept, edge);
}

static void resolve_edges(struct model *model, struct model_service *service, struct named *names)
{
    struct model_edges kept = {0};
    for (size_t i = 0; i < service->edges.count; i++) {
        struct model_edge edge = service->edges.items[i];
        if (edge.target) {
            keep_edge(model, service, edge, &kept);
            continue;
        }
        struct model_services targets = shget(names, edge.name);
        if (!targets.count)
            report_missing(model, &edge);
        for (size_t j = 0; j < targets.count && model_count_work(model, 1); j++) {
            edge.target = targets.items[j];
            keep_edge(model, service, edge, &kept);
        }
    }
    service->edges = kept;
}

/* Calls `visit` for each edge of each service. */
static void each_edge(struct model *model,
                      void (*visit)(struct model *, const struct model_service *, struct model_edge *))
{
    for (size_t i = 0; i < model->services.count; i++) {
        struct model_service *service = model->services.items[i];
        for (size_t j = 0; j < service->edges.count; j++)
            visit(model, service, &service->edges.items[j]);
    }
}

static void make_job(struct model *model, const struct model_service *service, struct model_edge *edge)
{
    struct model_service *job = edge->target;
    if (edge->condition < UNTIL_COMPLETED)
        return;
    if (is_periodic(job)) {
        diag_warning(model->diag, edge->at, "'%s' runs on a schedule, so '%s' does not wait for it to end",
                     job->name, service->name);
        return;
    }
    job->allow_failure = edge->condition == UNTIL_COMPLETED && (!job->is_job || job->allow_failure);
    job->is_job = true;
    if (job->restart == RESTART_PERMANENT)
        diag_warning(model->diag, job->at, "'%s' becomes a job, so it is not restarted once it has succeeded",
                     job->name);
    if (has_probe(&job->ready) || has_probe(&job->health))
        diag_warning(model->diag, job->at, "'%s' becomes a job, so its probes are left out", job->name);
    if (job->stops_container)
        job->stop_command = (struct command_line){0}; /* as a teardown, it would find nothing and fail */
    if (has_command(&job->stop_command))
        diag_warning(model->diag, job->at,
                     "'%s' becomes a job, so its stop command also runs after it has ended", job->name);
    job->ready = job->health = (struct model_probe){0};
    job->ready_timeout = 0;
    job->update.count = 0;
    if (job->restart == RESTART_PERMANENT)
        job->restart = RESTART_TRANSIENT;
}

static void provide_probe(struct model *model, const struct model_service *service, struct model_edge *edge)
{
    struct model_service *target = edge->target;
    if (edge->condition != UNTIL_READY || target->is_job || has_probe(&target->ready))
        return;
    target->ready = target->ready_if_awaited;
    if (!has_probe(&target->ready))
        diag_warning(model->diag, edge->at, "'%s' has no probe for '%s' to wait for; give it a 'ready'",
                     target->name, service->name);
}

static void review_edge(struct model *model, const struct model_service *service, struct model_edge *edge)
{
    const struct model_service *target = edge->target;
    if (edge->condition == UNTIL_ORDERED)
        return;
    if (edge->unless_off && (target->manual || target->profiles.count)) {
        edge->condition = UNTIL_ORDERED;
        diag_warning(model->diag, edge->at, "this becomes 'after', since 'depends_on' would switch '%s' on",
                     target->name);
        return;
    }

    if (target->is_job && edge->condition < UNTIL_COMPLETED)
        diag_warning(model->diag, edge->at, "'%s' becomes a job, so this now waits for it to end",
                     target->name);
    else if (target->is_job && edge->condition == UNTIL_COMPLETED && !target->allow_failure)
        diag_warning(model->diag, edge->at, "'%s' has to succeed anyway, so this now waits for its success",
                     target->name);
    else if (edge->condition == UNTIL_STARTED && has_probe(&target->ready))
        model_warn_once(
            model, edge->at,
            "a dependency that has a probe is now waited for until it is ready, here and elsewhere");
    if (edge->restarts && service->restart == RESTART_TEMPORARY && !is_periodic(service) &&
        !service->is_job && !target->is_job && target->restart != RESTART_TEMPORARY)
        diag_warning(model->diag, service->at,
                     "'%s' is never restarted, so it now stops for good when a dependency restarts; "
                     "remove its 'restart' to have it come back",
                     service->name);
}

static const char *legal_name(struct model *model, const char *name)
{
    AUTO_TEXT struct text legal = {0};
    bool after_gap = false;
    for (; *name && legal.length < SPEC_MAX_NAME - SUFFIX_ROOM; name++) {
        bool is_word = isalnum((unsigned char)*name) || *name == '_';
        if (is_word || (legal.length && strchr(".-", *name))) {
            text_printf(&legal, "%s%c", after_gap && legal.length ? "-" : "", *name);
            after_gap = false;
        } else {
            after_gap = true;
        }
    }
    if (strncmp(text_string(&legal), "x-", 2) == 0) /* such a key is ignored */
        legal.bytes[1] = '_';
    return legal.length ? arena_strdup(&model->arena, legal.bytes) : "service";
}

static void rename_service(struct model *model, struct model_service *service, struct taken **taken)
{
    const char *stem = legal_name(model, service->name), *name = stem;
    while (shgeti(*taken, name) >= 0)
        name = arena_printf(&model->arena, "%s-%d", stem, ++shgetp(*taken, stem)->value);
    shput(*taken, name, 1);
    diag_warning(model->diag, service->at, "'%s' is renamed '%s': %s", service->name, name,
                 shgeti(*taken, service->name) >= 0 ? "the name is taken" : "coppice allows no such name");
    service->name = name;
}

/* Those that can keep their names have first choice. */
static void assign_names(struct model *model, struct model_services all)
{
    struct taken *taken = NULL;
    struct model_services misnamed = {0};
    shput(taken, "root", 1);
    for (size_t i = 0; i < all.count; i++) {
        const char *name = all.items[i]->name;
        if (spec_is_name(name) && strncmp(name, "x-", 2) != 0 && shgeti(taken, name) < 0)
            shput(taken, name, 1);
        else
            MODEL_ADD(model, misnamed, all.items[i]);
    }
    for (size_t i = 0; i < misnamed.count; i++)
        rename_service(model, misnamed.items[i], &taken);
    shfree(taken);
}

void model_link(struct model *model)
{
    struct named *names = NULL;
    struct model_services all = {0};
    for (size_t i = 0; i < model->services.count; i++) {
        struct model_service *service = model->services.items[i];
        add_name(model, &names, service->name, service);
        if (service->replica_of)
            add_name(model, &names, service->replica_of, service);
        MODEL_ADD(model, all, service);
    }
    for (size_t i = 0; i < model->groups.count; i++)
        MODEL_ADD(model, all, model->groups.items[i]);
    for (size_t i = 0; i < all.count; i++)
        resolve_edges(model, all.items[i], names);
    shfree(names);

    each_edge(model, make_job);
    each_edge(model, provide_probe);
    each_edge(model, review_edge);
    assign_names(model, all);
}
