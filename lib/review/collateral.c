#include "review/collateral.h"

#include "core/node_set.h"
#include "review/crashes.h"
#include "review/no_restart.h"

enum { MAX_REVIEWED = 1000, PAIRS_NAMED = 3 };

const char *collateral_remedy(const struct node *supervisor, struct arena *arena)
{
    const struct entry *group = supervisor->def.entry;
    if (group)
        return arena_printf(arena, "'strategy: one_for_one' in %s (%s:%u)", group->name, group->at.file,
                            group->at.line);
    return supervisor->def.kind == NODE_SHARED ? NULL : "'supervisor: {restart_scope: dependents}'";
}

/* What the narrower scope would change about one crash. */
struct saving {
    const struct entry *crashed;
    const struct entry *spared; /* the first of those that it would spare */
    size_t restarts, spared_restarts;
};

static struct saving saving_of(struct crashes *now, struct crashes *narrower, const struct entry *entry)
{
    struct crash wide = crash_of(now, entry), narrow = crash_of(narrower, entry);
    AUTO_OUTCOME struct crash_outcome outcome = forecast_outcome(wide.core, wide.node),
                                      anyway = forecast_outcome(narrow.core, narrow.node);
    AUTO_SET struct node_set unspared = {0};
    EACH (node, anyway.restarted)
        node_set_add(&unspared, core_find(wide.core, node->name));
    struct saving saving = {.crashed = entry, .restarts = arrlenu(outcome.restarted)};
    EACH (node, outcome.restarted)
        if (!node_set_has(&unspared, node) && saving.spared_restarts++ == 0)
            saving.spared = node->def.entry;
    return saving;
}

static int greatest_first(const void *left, const void *right)
{
    const struct saving *a = left, *b = right;
    if (a->spared_restarts != b->spared_restarts)
        return a->spared_restarts > b->spared_restarts ? -1 : 1;
    return (a->crashed > b->crashed) - (a->crashed < b->crashed);
}

static void add_pairs(struct text *out, const struct saving *worst)
{
    for (ptrdiff_t i = 0; i < arrlen(worst) && i < PAIRS_NAMED; i++) {
        text_printf(out, "%s of '%s' restarts '%s'", i ? "; one" : "a crash", worst[i].crashed->name,
                    worst[i].spared->name);
        if (worst[i].spared_restarts > 1)
            text_printf(out, " and %zu more", worst[i].spared_restarts - 1);
        if (i == 0)
            text_printf(out, ", which %s not depend on it", worst[i].spared_restarts > 1 ? "do" : "does");
    }
}

static void review_scope(const struct plan *plan, struct diag *diag)
{
    struct spec spec = *plan->spec;
    struct plan rescoped = *plan;
    spec.scope = SCOPE_DEPENDENTS;
    rescoped.spec = &spec;
    AUTO_CRASHES struct crashes now = {.plan = plan}, narrower = {.plan = &rescoped};
    AUTO_ARRAY struct saving *worst = NULL;
    size_t total = 0, spared = 0;
    for (const struct entry *entry = spec.entries; entry < spec.entries + spec.count; entry++) {
        struct saving saving = entry->service ? saving_of(&now, &narrower, entry) : (struct saving){0};
        total += saving.restarts;
        spared += saving.spared_restarts;
        /* A finished job seldom crashes, so it is no example. */
        if (saving.spared && !service_is_job(entry->service))
            arrput(worst, saving);
    }
    if (!worst)
        return;
    qsort(worst, arrlenu(worst), sizeof *worst, greatest_first);
    AUTO_TEXT struct text pairs = {0};
    add_pairs(&pairs, worst);
    diag_note(
        diag, worst->crashed->at,
        "%s. 'supervisor: {restart_scope: dependents}' would spare %zu of %zu restarts, over one crash of "
        "each service; see 'coppice impact %s'",
        pairs.bytes, spared, total, worst->crashed->name);
}

void collateral_review(const struct plan *plan, struct diag *diag)
{
    if (!crashes_fit(plan, MAX_REVIEWED))
        return;
    if (!plan->spec->scope_is_written)
        review_scope(plan, diag);
    review_no_restart_edges(plan, diag);
}
