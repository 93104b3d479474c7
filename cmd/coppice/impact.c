#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/containers.h"
#include "base/instance_name.h"
#include "control/protocol.h"
#include "core/simulation.h"
#include "load.h"
#include "review/crashes.h"
#include "run/forecast_json.h"

static int wider(int width, const char *name)
{
    return (int)strlen(name) > width ? (int)strlen(name) : width;
}

static void print_json(json_t *report)
{
    ask_print_json(report);
    json_decref(report);
}

static size_t count_of(const struct forecast *forecast, enum effect_kind kind)
{
    size_t count = 0;
    EACH (effect, forecast->effects)
        count += effect.kind == kind;
    return count;
}

/* Collateral comes last. */
static void print_list(const struct forecast *forecast, enum effect_kind kind)
{
    int width = 0;
    EACH (effect, forecast->effects)
        width = wider(width, effect.name);
    for (int collateral = 0; collateral <= 1; collateral++)
        EACH (effect, forecast->effects)
            if (effect.kind == kind && effect.is_collateral == collateral)
                printf("  %-*s  %s%s\n", width, effect.name, effect.reason,
                       collateral ? " (collateral)" : "");
}

static void print_forecast(struct node *node, const struct forecast *forecast)
{
    const struct node *victim = forecast_victim(node);
    if (!victim) {
        printf("%s has no instance to crash.\n", node->name);
        return;
    }
    if (victim->def.is_periodic || victim->def.allows_failure) {
        printf("A failed run of %s is no crash, and restarts nothing.\n", node->name);
        return;
    }
    size_t restarts = count_of(forecast, EFFECT_RESTART), stops = count_of(forecast, EFFECT_STOP),
           starts = count_of(forecast, EFFECT_START);
    printf("A crash of %s restarts ", victim->name);
    if (restarts)
        printf("%zu service%s:\n", restarts, restarts == 1 ? "" : "s");
    else
        puts("nothing.");
    print_list(forecast, EFFECT_RESTART);
    if (stops)
        printf("It leaves %zu down:\n", stops);
    print_list(forecast, EFFECT_STOP);
    if (starts)
        printf("It starts %zu that had ended:\n", starts);
    print_list(forecast, EFFECT_START);
    if (forecast->affected)
        puts("These run on, while something that they use is down:");
    EACH (name, forecast->affected)
        printf("  %s\n", name);
}

static int show_one(const struct plan *plan, const char *name, bool as_json)
{
    AUTO_FREE char *service = instance_service(name);
    AUTO_ARRAY const char **extra = NULL;
    arrput(extra, service);
    AUTO_SIMULATION struct simulation simulation = simulation_boot(plan, extra);
    struct node *node = load_node(plan, simulation.core, name);
    if (!node)
        return EXIT_USAGE;
    AUTO_FORECAST struct forecast forecast = forecast_crash(simulation.core, node);
    if (as_json)
        print_json(forecast_json(&forecast));
    else
        print_forecast(node, &forecast);
    return EXIT_DONE;
}

struct rank {
    const struct entry *entry;
    struct impact_count count;
};

static int by_restarts(const void *left, const void *right)
{
    const struct rank *a = left, *b = right;
    if (a->count.restarts != b->count.restarts)
        return a->count.restarts > b->count.restarts ? -1 : 1;
    return (a->entry > b->entry) - (a->entry < b->entry);
}

static struct rank *rank_all(const struct plan *plan)
{
    AUTO_FREE struct impact_count *counts = crashes_count(plan);
    struct rank *ranks = NULL;
    for (size_t i = 0; i < plan->spec->count; i++)
        if (plan->spec->entries[i].service)
            arrput(ranks, ((struct rank){&plan->spec->entries[i], counts[i]}));
    if (ranks)
        qsort(ranks, arrlenu(ranks), sizeof *ranks, by_restarts);
    return ranks;
}

static json_t *ranking_json(const struct rank *ranks, struct impact_count total)
{
    json_t *rows = json_array();
    EACH (rank, ranks)
        json_array_append_new(rows,
                              json_pack("{s:s, s:i, s:i}", "name", rank.entry->name, "restarts",
                                        (int)rank.count.restarts, "collateral", (int)rank.count.collateral));
    return json_pack("{s:o, s:i, s:i}", "ranking", rows, "restarts", (int)total.restarts, "collateral",
                     (int)total.collateral);
}

static void print_ranking(const struct rank *ranks, struct impact_count total)
{
    const char *heading = "CRASH OF";
    int width = wider(0, heading);
    EACH (rank, ranks)
        width = wider(width, rank.entry->name);
    printf("%-*s  RESTARTS  COLLATERAL\n", width, heading);
    EACH (rank, ranks)
        printf("%-*s  %8zu  %10zu\n", width, rank.entry->name, rank.count.restarts, rank.count.collateral);
    printf("%-*s  %8zu  %10zu\n", width, "in all", total.restarts, total.collateral);
}

static int show_ranking(const struct plan *plan, bool as_json)
{
    if (!crashes_fit(plan, CRASHES_MAX_SERVICES))
        return fail(EXIT_USAGE, "a ranking takes " CRASHES_LIMIT "; name a service");
    AUTO_ARRAY struct rank *ranks = rank_all(plan);
    struct impact_count total = {0};
    EACH (rank, ranks) {
        total.restarts += rank.count.restarts;
        total.collateral += rank.count.collateral;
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
    .common_flags = WITH_FILE | WITH_PROFILE | WITH_JSON,
    .max_args = 1,
    .completion = COMPLETE_SERVICE,
    .run = run_impact,
};
