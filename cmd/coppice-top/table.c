#include "table.h"

#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "control/shown.h"

enum { MEASURE_EVERY_MS = 1000 };

static void add_rows(struct table *table, const json_t *services, struct row row)
{
    const json_t *children = json_object_get(row.node, "children"), *child;
    row.name = json_get_string(row.node, "name");
    row.service = children ? NULL : json_object_get(services, row.name);
    row.state = json_get_string(table->states, row.name);
    const json_t *limits = json_object_get(row.service, "limits");
    table->has_cpu_limits |= json_object_get(limits, "cpu") != NULL;
    table->has_memory_limits |= json_object_get(limits, "memory") != NULL;
    int index = (int)arrlen(table->rows);
    arrput(table->rows, row);
    size_t i;
    json_array_foreach (children, i, child)
        add_rows(table, services,
                 (struct row){.node = child,
                              .parent = index,
                              .depth = row.depth + 1,
                              .is_last = i + 1 == json_array_size(children)});
}

bool table_is_folded(struct table *table, const struct row *row)
{
    return !row->service && !table->is_flat && shget(table->folded, row->name);
}

/* The flat view keeps an empty supervisor, which no service would stand for. So it is never without a row. */
static bool is_in_view(const struct table *table, const struct row *row)
{
    return !table->is_flat || !json_array_size(json_object_get(row->node, "children"));
}

/* Unfolds whatever hides the row. In the flat view, a supervisor stands for its first service. */
static void select_row(struct table *table, int selected)
{
    for (int above = table->rows[selected].parent; above >= 0; above = table->rows[above].parent)
        (void)shdel(table->folded, table->rows[above].name);
    while (!is_in_view(table, &table->rows[selected]))
        selected++;
    ARRAY_CLEAR(table->shown);
    int hidden_below = INT_MAX;
    EACH (row, table->rows) {
        if (row.depth > hidden_below || !is_in_view(table, &row))
            continue;
        hidden_below = table_is_folded(table, &row) ? row.depth : INT_MAX;
        if (row_index == selected)
            table->selection = (int)arrlen(table->shown);
        arrput(table->shown, (int)row_index);
    }
}

static int row_named(const struct table *table, const char *name)
{
    EACH (row, table->rows)
        if (strcmp(row.name, name) == 0)
            return (int)row_index;
    return -1;
}

static int first_service(const struct table *table)
{
    EACH (row, table->rows)
        if (row.service)
            return (int)row_index;
    return 0;
}

void table_set_status(struct table *table, json_t *status, bool pids_are_ours)
{
    AUTO_JSON json_t *previous = table->status, *services = json_object();
    const char *selected_name = previous ? table_selected(table)->name : "";
    int selected_index = previous ? table->shown[table->selection] : 0;
    if (!previous) {
        sh_new_strdup(table->folded);
        sh_new_strdup(table->samples);
    }
    table->status = json_incref(status);
    table->pids_are_ours = pids_are_ours;
    json_decref(table->states);
    table->states = shown_states(status);
    table->has_cpu_limits = table->has_memory_limits = false;

    size_t i;
    json_t *service;
    json_array_foreach (json_object_get(status, "services"), i, service)
        json_object_set(services, json_get_string(service, "name"), service);
    ARRAY_CLEAR(table->rows);
    add_rows(table, services, (struct row){.node = json_object_get(status, "tree"), .parent = -1});
    for (ptrdiff_t at = shlen(table->samples) - 1; at >= 0; at--)
        if (!json_object_get(services, table->samples[at].key))
            (void)shdel(table->samples, table->samples[at].key);

    int selected = previous ? row_named(table, selected_name) : first_service(table);
    select_row(table, selected >= 0 ? selected : MIN(selected_index, (int)arrlen(table->rows) - 1));
}

void table_release(struct table *table)
{
    json_decref(table->status);
    json_decref(table->states);
    arrfree(table->rows);
    arrfree(table->shown);
    shfree(table->folded);
    shfree(table->samples);
}

const struct row *table_selected(const struct table *table)
{
    return table->status ? &table->rows[table->shown[table->selection]] : NULL;
}

void table_move(struct table *table, int distance)
{
    table->selection = (int)MAX(0, MIN((ptrdiff_t)table->selection + distance, arrlen(table->shown) - 1));
}

void table_fit(struct table *table, int height)
{
    int first = MAX(MIN(table->first_on_screen, table->selection), table->selection - height + 1);
    table->first_on_screen = MAX(0, MIN(first, (int)arrlen(table->shown) - height));
    table->height = height;
}

void table_set_flat(struct table *table, bool is_flat)
{
    table->is_flat = is_flat;
    select_row(table, table->shown[table->selection]);
}

void table_fold(struct table *table, bool fold)
{
    const struct row *row = table_selected(table);
    if (!row || table->is_flat)
        return;
    bool leaves = fold && (row->service || table_is_folded(table, row));
    if (!leaves)
        shput(table->folded, row->name, fold);
    select_row(table, leaves ? MAX(row->parent, 0) : table->shown[table->selection]);
}

static int next_match(const struct table *table, const char *part, bool skip, bool only_services)
{
    int count = (int)arrlen(table->rows);
    for (int step = 0; step < count; step++) {
        int index = (table->shown[table->selection] + skip + step) % count;
        const struct row *row = &table->rows[index];
        if (strcasestr(row->name, part) && is_in_view(table, row) && (row->service || !only_services))
            return index;
    }
    return -1;
}

bool table_find(struct table *table, const char *part, bool skip)
{
    /* Supervisors are named after services, and would otherwise always be found first. */
    int found = skip ? -1 : row_named(table, part);
    if (found < 0 && !skip)
        found = next_match(table, part, skip, true);
    if (found < 0)
        found = next_match(table, part, skip, false);
    if (found >= 0)
        select_row(table, found);
    return found >= 0;
}

const struct sample *table_measure(struct table *table, const struct row *row, millis now)
{
    struct sample sample = {.cpu_percent = -1, .pid = json_get_integer(row->service, "pid"), .at = now};
    if (!sample.pid || !table->pids_are_ours)
        return NULL;
    struct sample last = shget(table->samples, row->name);
    if (last.pid != sample.pid || now - last.at >= MEASURE_EVERY_MS) {
        if (!usage_measure(json_get_string(row->service, "cgroup"), (pid_t)sample.pid, &sample.usage))
            return NULL;
        /* Only rows on the screen are measured, so the last time may be long ago. */
        double used = (double)sample.usage.cpu_microseconds - (double)last.usage.cpu_microseconds;
        if (last.pid == sample.pid && now - last.at < 3 * MEASURE_EVERY_MS)
            sample.cpu_percent = MAX(used, 0) / 10 / (double)(now - last.at);
        shput(table->samples, row->name, sample);
    }
    return &shgetp(table->samples, row->name)->value;
}
