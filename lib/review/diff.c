#include "review/diff.h"

#include "core/reach.h"
#include "review/crashes.h"

static const char **names_only_in(const struct spec *spec, const struct spec *other)
{
    const char **names = NULL;
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        if (spec_find(other, entry->name) == UNSET)
            arrput(names, entry->name);
    return names;
}

static struct diff_change *changes_between(const struct spec *old, const struct spec *new)
{
    struct diff_change *changes = NULL;
    for (const struct entry *entry = new->entries; entry < new->entries + new->count; entry++) {
        const struct entry *before = spec_entry_of(old, entry->name);
        struct spec_change change = before ? spec_compare(old, before, new, entry) : (struct spec_change){0};
        if (change.keys)
            arrput(changes, ((struct diff_change){entry->name, change}));
        else
            spec_change_release(&change);
    }
    return changes;
}

static struct diff_edge *edges_of(const struct spec *spec)
{
    struct diff_edge *edges = NULL;
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        const struct references lists[LINK_COUNT] = {[LINK_DEPENDS_ON] = entry->depends_on,
                                                     [LINK_AFTER] = entry->after,
                                                     [LINK_SHARES_STATE] = entry->shares_state_with};
        for (enum link_kind kind = 0; kind < LINK_COUNT; kind++)
            for (size_t i = 0; i < lists[kind].count; i++) {
                struct reference edge = lists[kind].items[i];
                arrput(edges, ((struct diff_edge){entry->name, spec->entries[edge.target].name, kind,
                                                  edge.no_restart}));
            }
    }
    return edges;
}

static const char *edge_key(struct diff_edge edge, struct arena *arena)
{
    return arena_printf(arena, "%s %s %d %d", edge.from, edge.to, edge.kind, edge.no_restart);
}

static struct diff_edge *edges_only_in(const struct spec *spec, const struct spec *other)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY struct diff_edge *own = edges_of(spec), *others = edges_of(other);
    struct known_edge {
        const char *key;
    } *known = NULL;
    EACH (edge, others)
        shputs(known, (struct known_edge){edge_key(edge, &arena)});
    struct diff_edge *edges = NULL;
    EACH (edge, own)
        if (shgeti(known, edge_key(edge, &arena)) < 0)
            arrput(edges, edge);
    shfree(known);
    return edges;
}

static struct forecast forecast_of_reload(const struct plan *old, const struct plan *new)
{
    AUTO_SIMULATION struct simulation simulation = simulation_boot(old, NULL);
    /* As after an `up` that names nothing, so that the reload starts what the new file adds. */
    const struct boot_options everything = {.stays_up = true};
    core_boot(simulation.core, old, &everything);
    return forecast_reload(simulation.core, new);
}

/* A service or instance, in whichever stack. Each node's `user` leads to it, so a name is hashed once. */
struct subject {
    const char *name;
    const struct entry *old_crash, *new_crash; /* the last that restarted it, as an entry of the new spec */
    const struct entry *old_stop;              /* the last that left it down, likewise */
};

struct comparison {
    struct crashes old, new;
    struct named_subject {
        const char *key;
        struct subject *value;
    } * subjects;
    struct arena *arena;
};

static struct subject *subject_of(struct comparison *comparison, struct node *node)
{
    if (!node->user)
        node->user = shget(comparison->subjects, node->name);
    if (!node->user) {
        struct subject *subject = node->user = ARENA_NEW(comparison->arena, struct subject, 1);
        subject->name = arena_strdup(comparison->arena, node->name);
        shput(comparison->subjects, subject->name, subject);
    }
    return node->user;
}

static void list_gains(struct diff_impact *impact, struct crash crash, struct node **gained)
{
    AUTO_REACH struct reach dependents =
        reach_from_one(crash.node, WHY_NAMED, gained ? FOLLOW_DEPENDENTS : 0);
    EACH (node, gained)
        if (!node_set_has(&dependents.set, node))
            arrput(impact->gained, ((struct subject *)node->user)->name);
    impact->collateral_count = arrlenu(impact->gained);
    EACH (node, gained)
        if (node_set_has(&dependents.set, node))
            arrput(impact->gained, ((struct subject *)node->user)->name);
}

static struct crash_outcome outcome_before(struct comparison *comparison, const char *name)
{
    const struct entry *entry = spec_entry_of(comparison->old.plan->spec, name);
    if (!entry || !entry->service)
        return (struct crash_outcome){0};
    struct crash crash = crash_of(&comparison->old, entry);
    return forecast_outcome(crash.core, crash.node);
}

static struct diff_impact compare_crashes(struct comparison *comparison, const struct entry *entry)
{
    struct crash crash = crash_of(&comparison->new, entry);
    AUTO_OUTCOME struct crash_outcome before = outcome_before(comparison, entry->name),
                                      after = forecast_outcome(crash.core, crash.node);
    AUTO_ARRAY struct node **gained = NULL;
    struct diff_impact impact = {
        .name = entry->name, .before = arrlenu(before.restarted), .after = arrlenu(after.restarted)};
    /* That a new service restarts itself is no news. */
    const struct node *obvious =
        spec_find(comparison->old.plan->spec, entry->name) == UNSET ? forecast_victim(crash.node) : NULL;
    EACH (node, before.restarted)
        subject_of(comparison, node)->old_crash = entry;
    EACH (node, after.restarted) {
        struct subject *subject = subject_of(comparison, node);
        subject->new_crash = entry;
        if (subject->old_crash != entry && node != obvious)
            arrput(gained, node);
    }
    EACH (node, before.restarted)
        if (subject_of(comparison, node)->new_crash != entry)
            arrput(impact.lost, subject_of(comparison, node)->name);
    EACH (node, before.stopped)
        subject_of(comparison, node)->old_stop = entry;
    EACH (node, after.stopped)
        if (subject_of(comparison, node)->old_stop != entry && node != obvious)
            arrput(impact.stopped, subject_of(comparison, node)->name);
    list_gains(&impact, crash, gained);
    return impact;
}

static struct diff_impact *impacts_between(const struct plan *old, const struct plan *new,
                                           struct arena *arena)
{
    struct comparison comparison = {.old.plan = old, .new.plan = new, .arena = arena};
    struct diff_impact *impacts = NULL;
    for (const struct entry *entry = new->spec->entries; entry < new->spec->entries + new->spec->count;
         entry++) {
        struct diff_impact impact =
            entry->service ? compare_crashes(&comparison, entry) : (struct diff_impact){0};
        if (impact.gained || impact.lost || impact.stopped)
            arrput(impacts, impact);
    }
    crashes_release(&comparison.old);
    crashes_release(&comparison.new);
    shfree(comparison.subjects);
    return impacts;
}

struct diff diff_plans(const struct plan *old, const struct plan *new)
{
    struct diff diff = {.settings = spec_compare_settings(old->spec, new->spec),
                        .added = names_only_in(new->spec, old->spec),
                        .removed = names_only_in(old->spec, new->spec),
                        .changed = changes_between(old->spec, new->spec),
                        .added_edges = edges_only_in(new->spec, old->spec),
                        .removed_edges = edges_only_in(old->spec, new->spec),
                        .reload = forecast_of_reload(old, new)};
    diff.impacts = impacts_between(old, new, &diff.arena);
    return diff;
}

void diff_release(struct diff *diff)
{
    EACH (changed, diff->changed)
        spec_change_release(&changed.change);
    EACH (impact, diff->impacts) {
        arrfree(impact.gained);
        arrfree(impact.lost);
        arrfree(impact.stopped);
    }
    arrfree(diff->settings);
    arrfree(diff->added);
    arrfree(diff->removed);
    arrfree(diff->changed);
    arrfree(diff->added_edges);
    arrfree(diff->removed_edges);
    arrfree(diff->impacts);
    forecast_release(&diff->reload);
    arena_release(&diff->arena);
}
