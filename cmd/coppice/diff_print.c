#include "diff_print.h"

#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "log/printable.h"
#include "run/forecast_json.h"

enum { MAX_NAMES_IN_LINE = 12 };

struct page {
    bool is_markdown, has_items;
    const char *heading; /* to be printed before the next item; or NULL */
};

/* In Markdown it is a code span, within which nothing is a link, a mention or a tag. */
static void print_literal(const struct page *page, const char *word)
{
    AUTO_TEXT struct text shown = {0}, fence = {0};
    printable_add(&shown, word, strlen(word), false);
    if (!page->is_markdown) {
        fputs(text_string(&shown), stdout);
        return;
    }
    size_t longest = 0;
    for (const char *run = text_string(&shown); (run = strchr(run, '`')); run += strspn(run, "`"))
        longest = strspn(run, "`") > longest ? strspn(run, "`") : longest;
    while (fence.length <= longest)
        text_add_string(&fence, "`");
    const char *space = longest ? " " : "";
    printf("%s%s%s%s%s", fence.bytes, space, text_string(&shown), space, fence.bytes);
}

static void print_list(const struct page *page, const char *before, const char **words, size_t count)
{
    for (size_t i = 0; i < count && i < MAX_NAMES_IN_LINE; i++) {
        fputs(i ? ", " : before, stdout);
        print_literal(page, words[i]);
    }
    if (count > MAX_NAMES_IN_LINE)
        printf(" and %zu more", count - MAX_NAMES_IN_LINE);
}

/* "VERB NAME", or the name alone for NULL. The caller ends the line. */
static void begin_item(struct page *page, const char *verb, const char *name)
{
    if (page->heading)
        printf(page->is_markdown ? "%s### %s\n\n" : "%s%s:\n", page->has_items ? "\n" : "", page->heading);
    page->heading = NULL;
    page->has_items = true;
    fputs(page->is_markdown ? "- " : "  ", stdout);
    if (verb)
        printf("%-*s ", page->is_markdown ? 0 : (int)strlen("removed"), verb);
    print_literal(page, name);
}

static void print_names(struct page *page, const char *verb, const char **names)
{
    EACH (name, names) {
        begin_item(page, verb, name);
        putchar('\n');
    }
}

static void print_change(struct page *page, struct diff_change changed)
{
    begin_item(page, "changed", changed.name);
    print_list(page, ": ", changed.change.keys, arrlenu(changed.change.keys));
    size_t variables = arrlenu(changed.change.variables);
    print_list(page, variables == 1 ? "; variable " : "; variables ", changed.change.variables, variables);
    putchar('\n');
}

static void print_edges(struct page *page, const char *verb, const struct diff_edge *edges)
{
    EACH (edge, edges) {
        begin_item(page, verb, edge.from);
        printf(" %s ", link_names[edge.kind]);
        print_literal(page, edge.to);
        puts(edge.no_restart ? " (restart: false)" : "");
    }
}

static void print_effect(struct page *page, struct effect effect)
{
    begin_item(page, effect_names[effect.kind], effect.name);
    fputs(": ", stdout);
    if (effect.via) /* the reason has names in it */
        print_literal(page, effect.reason);
    else
        fputs(effect.reason, stdout);
    putchar('\n');
}

static void print_impact(struct page *page, struct diff_impact impact)
{
    begin_item(page, NULL, impact.name);
    printf(": %zu -> %zu", impact.before, impact.after);
    size_t collateral = impact.collateral_count;
    print_list(page, "; gains ", impact.gained, collateral);
    if (collateral)
        fputs(collateral == 1 ? " (collateral)" : " (all collateral)", stdout);
    if (arrlenu(impact.gained) > collateral)
        print_list(page, collateral ? ", " : "; gains ", impact.gained + collateral,
                   arrlenu(impact.gained) - collateral);
    print_list(page, "; loses ", impact.lost, arrlenu(impact.lost));
    print_list(page, "; now leaves down ", impact.stopped, arrlenu(impact.stopped));
    putchar('\n');
}

void diff_print(const struct diff *diff, bool is_markdown)
{
    struct page page = {.is_markdown = is_markdown, .heading = "Settings"};
    print_names(&page, "changed", diff->settings);
    page.heading = "Services";
    print_names(&page, "added", diff->added);
    print_names(&page, "removed", diff->removed);
    EACH (changed, diff->changed)
        print_change(&page, changed);
    page.heading = "Edges";
    print_edges(&page, "added", diff->added_edges);
    print_edges(&page, "removed", diff->removed_edges);
    page.heading = "What a reload would do";
    EACH (effect, diff->reload.effects)
        print_effect(&page, effect);
    page.heading = "What a crash would restart";
    EACH (impact, diff->impacts)
        print_impact(&page, impact);
    if (!page.has_items)
        puts("No service differs, and each crash restarts what it did.");
    else if (!diff->reload.effects)
        puts("\nA reload would restart nothing.");
}

/* The name of a service or instance needs no escape. */
static void print_json_names(const char *key, const char **names, size_t count)
{
    printf("\"%s\":[", key);
    for (size_t i = 0; i < count; i++)
        printf("%s\"%s\"", i ? "," : "", names[i]);
    fputs("]", stdout);
}

static json_t *edges_json(const struct diff_edge *edges)
{
    json_t *list = json_array();
    EACH (edge, edges)
        json_array_append_new(list, json_pack("{ss ss ss so*}", "from", edge.from, "to", edge.to, "kind",
                                              link_names[edge.kind], "restart",
                                              edge.no_restart ? json_false() : NULL));
    return list;
}

static void print_json_member(const char *key, json_t *value)
{
    printf(",\"%s\":", key);
    json_dumpf(value, stdout, JSON_COMPACT);
    json_decref(value);
}

/* Piece by piece, because `impact` can hold a name for each pair of services. */
void diff_print_json(const struct diff *diff, const struct spec *old, const struct spec *new)
{
    AUTO_ARRAY const char **changed = NULL;
    EACH (change, diff->changed)
        arrput(changed, change.name);
    putchar('{');
    print_json_names("added", diff->added, arrlenu(diff->added));
    putchar(',');
    print_json_names("removed", diff->removed, arrlenu(diff->removed));
    putchar(',');
    print_json_names("changed", changed, arrlenu(changed));
    putchar(',');
    print_json_names("settings", diff->settings, arrlenu(diff->settings));
    print_json_member("edges", json_pack("{so so}", "added", edges_json(diff->added_edges), "removed",
                                         edges_json(diff->removed_edges)));
    print_json_member("reload", reload_forecast_json(&diff->reload, old, new));
    fputs(",\"impact\":[", stdout);
    EACH (impact, diff->impacts) {
        printf("%s{\"name\":\"%s\",", impact_index ? "," : "", impact.name);
        print_json_names("gained", impact.gained, arrlenu(impact.gained));
        putchar(',');
        print_json_names("lost", impact.lost, arrlenu(impact.lost));
        putchar(',');
        print_json_names("collateral", impact.gained, impact.collateral_count);
        putchar(',');
        print_json_names("stopped", impact.stopped, arrlenu(impact.stopped));
        putchar('}');
    }
    puts("]}");
}
