#include <stdio.h>
#include <string.h>

#include "control/protocol.h"
#include "load.h"
#include "rehearsal.h"

enum { MAX_RANKED = 10000, MAX_RANKED_EDGES = 100000 };

static int wider(int width, const char *name)
{
    return (int)strlen(name) > width ? (int)strlen(name) : width;
}

static void print_json(json_t *report)
{
    json_dumpf(report, stdout, JSON_COMPACT);
    putchar('\n');
    json_decref(report);
}

static json_t *effects_json(const struct effect *effects)
{
    json_t *restarts = json_array(), *collateral = json_array(), *stops = json_array(),
           *reasons = json_object();
    EACH (effect, effects) {
        AUTO_TEXT struct text reason = {0};
        effect_explain(&effect, &reason);
        json_object_set_new(reasons, effect.name, json_string(reason.bytes));
        json_array_append_new(effect.kind == EFFECT_RESTART ? restarts : stops, json_string(effect.name));
        if (effect.kind == EFFECT_RESTART && effect.collateral)
            json_array_append_new(collateral, json_string(effect.name));
    }
    return json_pack("{s:o, s:o, s:o, s:o}", "restarts", restarts, "collateral", collateral, "stops", stops,
                     "reasons", reasons);
}

/* Collateral comes last. */
static void print_list(const struct effect *effects, enum effect_kind kind)
{
    int width = 0;
    EACH (effect, effects)
        width = wider(width, effect.name);
    for (int collateral = 0; collateral <= 1; collateral++)
        EACH (effect, effects) {
            if (effect.kind != kind || effect.collateral != collateral)
                continue;
            AUTO_TEXT struct text reason = {0};
            effect_explain(&effect, &reason);
            printf("  %-*s  %s%s\n", width, effect.name, reason.bytes, collateral ? " (collateral)" : "");
        }
}

static void print_effects(struct node *node, const struct effect *effects)
{
    const struct node *victim = rehearsal_victim(node);
    if (!victim) {
        printf("%s has no instance to crash.\n", node->name);
        return;
    }
    if (failure_is_no_crash(victim)) {
        printf("A failed run of %s is no crash, and restarts nothing.\n", node->name);
        return;
    }
    struct toll toll = toll_of(effects);
    printf("A crash of %s restarts ", victim->name);
    if (toll.restarts)
        printf("%zu service%s:\n", toll.restarts, toll.restarts == 1 ? "" : "s");
    else
        puts("nothing.");
    print_list(effects, EFFECT_RESTART);
    if (toll.stops)
        printf("It leaves %zu down:\n", toll.stops);
    print_list(effects, EFFECT_STOP);
}

static int show_one(const struct plan *plan, const char *name, bool as_json)
{
    AUTO_FREE char *service = xasprintf("%.*s", (int)strcspn(name, "@"), name);
    AUTO_ARRAY const char **extra = NULL;
    arrput(extra, service);
    AUTO_REHEARSAL struct rehearsal rehearsal = rehearsal_boot(plan, extra);
    struct node *node = rehearsal_find(&rehearsal, name);
    if (!node)
        return EXIT_USAGE;
    AUTO_ARRAY struct effect *effects = rehearsal_forecast(&rehearsal, node);
    if (as_json)
        print_json(effects_json(effects));
    else
        print_effects(node, effects);
    return EXIT_DONE;
}

struct rank {
    const struct entry *entry;
    struct toll toll;
};

static int by_toll(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->toll.restarts != b->toll.restarts)
        return a->toll.restarts > b->toll.restarts ? -1 : 1;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

static struct rank rank_of(struct rehearsal *rehearsal, struct node *node)
{
    AUTO_ARRAY struct effect *effects = rehearsal_forecast(rehearsal, node);
    return (struct rank){node->entry, toll_of(effects)};
}

/* Those that `up` leaves out are ranked in a second stack, in which they all run. */
static struct rank *rank_all(const struct plan *plan)
{
    struct rank *ranks = NULL;
    AUTO_ARRAY const char **left_out = NULL;
    AUTO_REHEARSAL struct rehearsal usual = rehearsal_boot(plan, NULL);
    for (size_t i = 0; i < plan->spec->count; i++) {
        struct node *node = core_find(usual.core, plan->spec->entries[i].name);
        if (node->entry->service && node->selected)
            arrput(ranks, rank_of(&usual, node));
        else if (node->entry->service)
            arrput(left_out, node->name);
    }
    AUTO_REHEARSAL struct rehearsal full = rehearsal_boot(plan, left_out);
    EACH (name, left_out)
        arrput(ranks, rank_of(&full, core_find(full.core, name)));
    if (ranks)
        qsort(ranks, arrlenu(ranks), sizeof *ranks, by_toll);
    return ranks;
}

static json_t *ranking_json(const struct rank *ranks, struct toll total)
{
    json_t *rows = json_array();
    EACH (rank, ranks)
        json_array_append_new(rows,
                              json_pack("{s:s, s:i, s:i}", "name", rank.entry->name, "restarts",
                                        (int)rank.toll.restarts, "collateral", (int)rank.toll.collateral));
    return json_pack("{s:o, s:i, s:i}", "ranking", rows, "restarts", (int)total.restarts, "collateral",
                     (int)total.collateral);
}

static void print_ranking(const struct rank *ranks, struct toll total)
{
    const char *heading = "CRASH OF";
    int width = wider(0, heading);
    EACH (rank, ranks)
        width = wider(width, rank.entry->name);
    printf("%-*s  RESTARTS  COLLATERAL\n", width, heading);
    EACH (rank, ranks)
        printf("%-*s  %8zu  %10zu\n", width, rank.entry->name, rank.toll.restarts, rank.toll.collateral);
    printf("%-*s  %8zu  %10zu\n", width, "in all", total.restarts, total.collateral);
}

static int show_ranking(const struct plan *plan, bool as_json)
{
    if (!is_within(plan, MAX_RANKED, MAX_RANKED_EDGES))
        return fail(EXIT_USAGE, "a ranking takes at most 10,000 services and instances, and 100,000 edges; "
                                "name a service");
    AUTO_ARRAY struct rank *ranks = rank_all(plan);
    struct toll total = {0};
    EACH (rank, ranks) {
        total.restarts += rank.toll.restarts;
        total.collateral += rank.toll.collateral;
    }
    if (as_json)
        print_json(ranking_json(ranks, total));
    else
        print_ranking(ranks, total);
    return EXIT_DONE;
}

static int run_impact(const struct cli_args *cli)
{
    AUTO(stack_release) struct stack stack = {0};
    int code = load_stack(cli, &stack);
    if (code != EXIT_DONE)
        return code;
    bool as_json = flag_given(cli, "json");
    return cli->arg_count ? show_one(stack.plan, cli->args[0], as_json) : show_ranking(stack.plan, as_json);
}

const struct command command_impact = {
    .name = "impact",
    .usage = "[NAME]",
    .summary = "Show what a crash would restart, and why",
    .details = "The supervision core answers, for a stack that has just booted; nothing is run. A restart is "
               "collateral if the service does not depend on the one that crashed. With no NAME, ranks every "
               "service by what its crash restarts.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_JSON,
    .max_args = 1,
    .completion = COMPLETE_SERVICE,
    .run = run_impact,
};
