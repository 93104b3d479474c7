#include "review/no_restart.h"

#include "core/forecast.h"
#include "core/node_set.h"
#include "core/simulation.h"

enum { MAX_NOTES = 30 };

struct review {
    const struct spec *spec;
    struct core *core;
    struct diag *diag;
    size_t notes;
};

static void note_edge(struct review *review, const struct entry *entry, int target, struct effect effect)
{
    EACH_REFERENCE (edge, entry->depends_on)
        if (edge->no_restart && edge->target == target && review->notes++ < MAX_NOTES)
            diag_note(review->diag, edge->at,
                      "in spite of 'restart: false', a crash of '%s' restarts '%s', which %s",
                      review->spec->entries[target].name, effect.name, effect.reason);
}

static void review_crash(struct review *review, int target)
{
    AUTO_FORECAST struct forecast crash =
        forecast_crash(review->core, core_find(review->core, review->spec->entries[target].name));
    AUTO_SET struct node_set seen = {0};
    EACH (effect, crash.effects) {
        /* The edge may be that of a pool or a group around it. */
        struct node *level = effect.kind == EFFECT_RESTART ? core_find(review->core, effect.name) : NULL;
        for (; level && node_set_add(&seen, level); level = level->parent)
            if (level->def.entry && !node_is_instance(level))
                note_edge(review, level->def.entry, target, effect);
    }
}

void review_no_restart_edges(const struct plan *plan, struct diag *diag)
{
    const struct spec *spec = plan->spec;
    AUTO_FREE bool *is_target = xcalloc(spec->count + 1, sizeof *is_target);
    AUTO_ARRAY const char **dependents = NULL;
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        EACH_REFERENCE (edge, entry->depends_on)
            if (edge->no_restart) {
                is_target[edge->target] = true;
                arrput(dependents, entry->name);
            }
    if (!dependents)
        return;

    AUTO_SIMULATION struct simulation simulation = simulation_boot(plan, dependents);
    struct review review = {.spec = spec, .core = simulation.core, .diag = diag};
    for (size_t i = 0; i < spec->count; i++)
        if (is_target[i])
            review_crash(&review, (int)i);
    if (review.notes > MAX_NOTES)
        diag_note(diag, (struct position){.file = spec->entries->at.file},
                  "%zu more notes about 'restart: false' are not shown", review.notes - MAX_NOTES);
}
