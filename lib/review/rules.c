#include "review/rules.h"

#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "plan/waits.h"
#include "review/chain.h"

/* To explain a breach takes a whole forecast, so past these they are only counted. */
enum { MAX_SHOWN_FOR_RULE = 10, MAX_SHOWN = 100 };

/* The crashes that take down a service which does not depend on them. */
struct exposure {
    const struct entry *example;
    const struct entry *last; /* so that the instances of a pool count once */
    const char *taken;        /* in the example: the service, or an instance of it */
    const char *verb;         /* what the example does to it */
    size_t crashes;
};

struct review {
    const struct plan *plan;
    const struct spec *spec;
    enum severity severity;
    struct diag *diag;
    const struct rule *rule;
    size_t breaches; /* of this rule */
    size_t shown;    /* of all rules */

    struct crashes crashes;
    /* By entry. Each is made when a rule first needs it. */
    struct impact_count *counts;
    struct exposure *exposures;
};

PRINTF(2)
static void report(struct review *review, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    diag_vreport(review->diag, review->severity, review->rule->at, format, arguments);
    va_end(arguments);
}

/* Counts a breach, and returns whether to show it. */
static bool is_shown(struct review *review)
{
    bool has_room = review->breaches++ < MAX_SHOWN_FOR_RULE && review->shown < MAX_SHOWN;
    review->shown += has_room;
    return has_room;
}

static void report_no_match(struct review *review, const char *pattern)
{
    AUTO_FREE char *advice = strchr(pattern, '@') ? xstrdup("; a rule names a service, not an instance")
                                                  : did_you_mean(spec_nearest_name(review->spec, pattern));
    report(review, "'%.100s' in this rule matches no service or group%s", pattern, advice);
}

/* By entry: what the patterns match, the members of such groups, and then the groups around all those. The
 * caller frees it. */
static bool *select_entries(struct review *review, struct strings patterns)
{
    const struct plan *plan = review->plan;
    const struct entry *entries = review->spec->entries;
    bool *marks = xcalloc(review->spec->count, sizeof *marks);
    for (size_t i = 0; i < patterns.count; i++) {
        AUTO_ARRAY int *matches = spec_match(review->spec, patterns.items[i]);
        EACH (entry, matches)
            marks[entry] = true;
        if (!matches && is_shown(review))
            report_no_match(review, patterns.items[i]);
    }
    for (const struct plan_node *node = plan->nodes; node < plan->nodes + plan->count; node++)
        if (node->entry && node->entry->parent != UNSET)
            marks[node->entry - entries] |= marks[node->entry->parent];
    for (const struct plan_node *node = plan->nodes + plan->count; node-- > plan->nodes;)
        if (node->entry && node->entry->parent != UNSET)
            marks[node->entry->parent] |= marks[node->entry - entries];
    return marks;
}

static void expose(struct exposure *exposure, const struct entry *crashed, const struct node *taken,
                   const char *verb)
{
    if (exposure->last == crashed)
        return;
    exposure->last = crashed;
    exposure->crashes++;
    /* A finished job seldom crashes, so any other is a better example. */
    if (!exposure->example ||
        (service_is_job(exposure->example->service) && !service_is_job(crashed->service))) {
        exposure->example = crashed;
        exposure->taken = taken->name;
        exposure->verb = verb;
    }
}

/* In the full stack, so that a service is not taken for safe just because its profile is off. */
static struct exposure *find_exposures(struct review *review)
{
    const struct spec *spec = review->spec;
    struct exposure *exposures = xcalloc(spec->count, sizeof *exposures);
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (!entry->service)
            continue;
        AUTO_OUTCOME struct crash_outcome collateral =
            crash_collateral(crash_in_full_stack(&review->crashes, entry));
        EACH (node, collateral.stopped)
            expose(&exposures[node->def.entry - spec->entries], entry, node, "stops");
        EACH (node, collateral.restarted)
            expose(&exposures[node->def.entry - spec->entries], entry, node, "restarts");
    }
    return exposures;
}

static void report_exposure(struct review *review, const struct entry *entry, struct exposure exposure)
{
    AUTO_TEXT struct text chain = {0};
    chain_add_to(&chain, crash_in_full_stack(&review->crashes, exposure.example), exposure.taken);
    if (exposure.crashes > 1)
        text_printf(&chain, ". So does a crash of %zu other%s", exposure.crashes - 1,
                    exposure.crashes > 2 ? "s" : "");
    report(review, "'%s' is protected, but a crash of '%s' %s it: %s", entry->name, exposure.example->name,
           exposure.verb, text_string(&chain));
}

static void check_protect(struct review *review)
{
    AUTO_FREE bool *is_protected = select_entries(review, review->rule->protect);
    if (!review->exposures)
        review->exposures = find_exposures(review);
    for (size_t i = 0; i < review->spec->count; i++)
        if (is_protected[i] && review->exposures[i].crashes && is_shown(review))
            report_exposure(review, &review->spec->entries[i], review->exposures[i]);
}

static void check_max_impact(struct review *review)
{
    const struct rule *rule = review->rule;
    AUTO_FREE bool *is_limited = select_entries(review, rule->of);
    if (!review->counts)
        review->counts = crashes_count(review->plan);
    for (size_t i = 0; i < review->spec->count; i++) {
        const struct entry *entry = &review->spec->entries[i];
        size_t restarts = review->counts[i].restarts;
        if ((rule->of.count && !is_limited[i]) || restarts <= (size_t)rule->max_impact || !is_shown(review))
            continue;
        AUTO_TEXT struct text chain = {0};
        chain_add_all(&chain, crash_of(&review->crashes, entry));
        report(review, "a crash of '%s' restarts %zu service%s, and 'max_impact' is %d: %s", entry->name,
               restarts, restarts == 1 ? "" : "s", rule->max_impact, text_string(&chain));
    }
}

/* Appends how an entry leads down to a service that is marked. */
static void add_members(struct text *out, const struct spec *spec, int entry, const bool *marks)
{
    int service = entry;
    while (spec->entries[service].group) {
        const struct references children = spec->entries[service].group->children;
        size_t i = 0;
        while (i < children.count && !marks[children.items[i].target])
            i++;
        if (i == children.count)
            return;
        service = children.items[i].target;
    }
    if (service != entry)
        text_printf(out, "; '%s' is in group '%s'", spec->entries[service].name, spec->entries[entry].name);
}

static void check_edges(struct review *review, struct link link, struct references edges, const bool *is_from,
                        const bool *is_to)
{
    EACH_REFERENCE (edge, edges) {
        link.to = edge->target;
        bool is_mutual = link.kind == LINK_SHARES_STATE;
        bool is_forbidden =
            (is_from[link.from] && is_to[link.to]) || (is_mutual && is_from[link.to] && is_to[link.from]);
        if (!is_forbidden || !is_shown(review))
            continue;
        AUTO_FREE char *description = link_describe(review->spec, link);
        AUTO_TEXT struct text members = {0};
        add_members(&members, review->spec, link.from, is_from);
        add_members(&members, review->spec, link.to, is_to);
        report(review, "this rule forbids the edge at %s:%u: %s%s", edge->at.file, edge->at.line, description,
               text_string(&members));
    }
}

/* An edge of a group, or to one, counts for each member. */
static void check_forbid(struct review *review)
{
    AUTO_FREE bool *is_from = select_entries(review, review->rule->forbid.from),
                   *is_to = select_entries(review, review->rule->forbid.to);
    for (int i = 0; i < (int)review->spec->count; i++) {
        const struct entry *entry = &review->spec->entries[i];
        check_edges(review, (struct link){LINK_DEPENDS_ON, .from = i}, entry->depends_on, is_from, is_to);
        check_edges(review, (struct link){LINK_AFTER, .from = i}, entry->after, is_from, is_to);
        check_edges(review, (struct link){LINK_SHARES_STATE, .from = i}, entry->shares_state_with, is_from,
                    is_to);
    }
}

static void check_rule(struct review *review, bool can_forecast)
{
    size_t shown_before = review->shown;
    review->breaches = 0;
    if (review->rule->kind == RULE_FORBID)
        check_forbid(review);
    else if (!can_forecast)
        report(review, "this rule cannot be checked: it takes " CRASHES_LIMIT);
    else if (review->rule->kind == RULE_PROTECT)
        check_protect(review);
    else
        check_max_impact(review);
    size_t hidden = review->breaches - (review->shown - shown_before);
    if (hidden)
        report(review, "this rule is broken in %zu%s way%s not shown", hidden,
               hidden < review->breaches ? " more" : "", hidden == 1 ? " that is" : "s that are");
}

void rules_check(const struct plan *plan, enum severity severity, struct diag *diag)
{
    const struct spec *spec = plan->spec;
    if (!spec->rules)
        return;
    struct review review = {
        .plan = plan, .spec = spec, .severity = severity, .diag = diag, .crashes.plan = plan};
    bool can_forecast = crashes_fit(plan, CRASHES_MAX_SERVICES);
    for (review.rule = spec->rules; review.rule < spec->rules + arrlen(spec->rules); review.rule++)
        check_rule(&review, can_forecast);
    crashes_release(&review.crashes);
    free(review.counts);
    free(review.exposures);
}
