#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/colour.h"
#include "changed_files.h"
#include "control/shown.h"
#include "log/printable.h"
#include "status_rows.h"
#include "table.h"

struct listing {
    struct table table;
    const json_t *rows; /* in the order of the tree */
    size_t next_row;
    struct text margin;
};

static const char *colour_of_state(const char *state)
{
    if (strcmp(state, "running") == 0 || strcmp(state, "done") == 0)
        return COLOUR_GREEN;
    if (strcmp(state, "failed") == 0 || strcmp(state, "backoff") == 0)
        return COLOUR_RED;
    return strcmp(state, "stopped") == 0 ? COLOUR_DIM : COLOUR_YELLOW;
}

static void add_note(struct text *notes, const char *format, const char *value)
{
    if (!*value)
        return;
    text_add_string(notes, notes->length ? "; " : "");
    text_printf(notes, format, value);
}

static void add_usage(struct table *table, const json_t *row)
{
    if (!json_object_get(row, "memory_bytes")) {
        table_cell(table, "", "%s", "");
        table_cell(table, "", "%s", "");
        return;
    }
    table_cell(table, "", "%.0f%%", json_real_value(json_object_get(row, "cpu_percent")));
    table_cell(table, "", "%.1fMiB", (double)json_get_integer(row, "memory_bytes") / (1 << 20));
}

static void add_service(struct table *table, const json_t *row, bool with_usage)
{
    const char *state = json_get_string(row, "state");
    bool has_process = json_get_integer(row, "pid");
    table_cell(table, json_get_integer(row, "failed_runs") ? COLOUR_RED : colour_of_state(state), "%s",
               state);
    table_cell(table, "", "%.0lld", json_get_integer(row, "pid"));
    table_cell(table, "", "%s", has_process ? duration_round(json_get_integer(row, "uptime_ms")).text : "");
    table_cell(table, "", "%lld", json_get_integer(row, "restarts"));
    if (with_usage)
        add_usage(table, row);

    AUTO_TEXT struct text notes = {0}, ports = {0}, update = {0};
    add_note(&notes, "%s", json_is_true(json_object_get(row, "held")) ? "held by 'stop'" : "");
    shown_update(&update, row);
    add_note(&notes, "%s", text_string(&update));
    add_note(&notes, "for %s", json_get_string(row, "waiting_for"));
    add_note(&notes, "%s", json_get_string(row, "status_text"));
    add_note(&notes, "its probe waits for %s", json_get_string(row, "probe_failure"));
    if (json_object_get(row, "retry_in_ms"))
        add_note(&notes, "next try in %s", duration_round(json_get_integer(row, "retry_in_ms")).text);
    bool is_periodic = json_object_get(row, "failed_runs");
    if (json_object_get(row, "next_run_in_ms"))
        add_note(&notes, "next run in %s", duration_round(json_get_integer(row, "next_run_in_ms")).text);
    if (is_periodic ? json_get_integer(row, "failed_runs") > 0 : strcmp(state, "done") != 0)
        add_note(&notes, has_process || is_periodic ? "last time it %s" : "it %s",
                 json_get_string(row, "last_exit"));
    const json_t *numbers = json_object_get(row, "ports");
    for (size_t index = 0; index < json_array_size(numbers); index++)
        text_printf(&ports, "%s%lld", index ? ", " : "", json_integer_value(json_array_get(numbers, index)));
    add_note(&notes, json_array_size(numbers) > 1 ? "ports %s" : "port %s", text_string(&ports));
    const json_t *held = json_object_get(row, "listen");
    for (size_t index = 0; index < json_array_size(held); index++) {
        const char *address = json_string_value(json_array_get(held, index));
        add_note(&notes, "socket %s", address && *address == '/' ? address : "");
    }
    add_note(&notes, "%s", json_get_string(row, "description"));
    table_cell(table, "", "%s", text_string(&notes));
}

static void add_node(struct listing *listing, const json_t *node, const char *twig, const char *trunk)
{
    struct table *table = &listing->table;
    const json_t *children = json_object_get(node, "children");
    table_cell(table, children ? COLOUR_DIM : "", "%s%s%s", text_string(&listing->margin), twig,
               json_get_string(node, "name"));
    if (!children) {
        add_service(table, json_array_get(listing->rows, listing->next_row++), false);
        return;
    }
    const char *state = json_get_string(node, "state");
    table_cell(table, colour_of_state(state), "%s", strcmp(state, "running") == 0 ? "" : state);
    for (int column = 2; column < table->columns - 1; column++)
        table_cell(table, "", "%s", "");
    table_cell(table, COLOUR_DIM, "%s", json_get_string(node, "strategy"));

    size_t margin_length = listing->margin.length;
    text_add_string(&listing->margin, trunk);
    for (size_t index = 0; index < json_array_size(children); index++) {
        bool is_last = index + 1 == json_array_size(children);
        add_node(listing, json_array_get(children, index), is_last ? "└─ " : "├─ ", is_last ? "   " : "│  ");
    }
    text_resize(&listing->margin, margin_length);
}

static void print_title(const json_t *status)
{
    AUTO_TEXT struct text name = {0};
    printable_add(&name, json_get_string(status, "name"), strlen(json_get_string(status, "name")), false);
    const char *deploy = json_get_string(status, "deploy");
    printf("%s is %s%s: pid %lld, up for %s, %s containment\n\n", text_string(&name),
           json_get_string(status, "phase"),
           !*deploy                          ? ""
           : strcmp(deploy, "updating") == 0 ? ", and updating"
                                             : ", and rolling back",
           json_get_integer(status, "pid"), duration_round(json_get_integer(status, "uptime_ms")).text,
           json_get_string(status, "containment"));
}

static void print_flat(const json_t *status)
{
    print_title(status);
    AUTO_TABLE struct table table = {0};
    table_heading(&table, (const char *[]){"NAME", "STATE", "PID", "UPTIME", "RESTARTS", "CPU", "MEMORY",
                                           "NOTES", NULL});
    const json_t *row;
    size_t index;
    json_array_foreach (json_object_get(status, "services"), index, row) {
        table_cell(&table, "", "%s", json_get_string(row, "name"));
        add_service(&table, row, true);
    }
    table_print(&table);
}

static void print_tree(const json_t *status)
{
    print_title(status);
    struct listing listing = {.rows = json_object_get(status, "services")};
    table_heading(&listing.table,
                  (const char *[]){"NAME", "STATE", "PID", "UPTIME", "RESTARTS", "NOTES", NULL});
    add_node(&listing, json_object_get(status, "tree"), "", "");
    table_print(&listing.table);
    table_release(&listing.table);
    text_release(&listing.margin);
}

static bool has_limits(const json_t *status)
{
    const json_t *row;
    size_t index;
    json_array_foreach (json_object_get(status, "services"), index, row)
        if (json_object_get(row, "limits"))
            return true;
    return false;
}

static int run(const struct cli_args *cli)
{
    AUTO_JSON json_t *status = NULL;
    int code = ask(cli, json_pack("{ss}", "op", "status"), &status);
    if (!code && cli->arg_count)
        code = status_keep_named(status, cli);
    if (code)
        return code;
    bool is_flat = flag_given(cli, "flat");
    if (is_flat || (flag_given(cli, "json") && has_limits(status)))
        status_measure(status);
    json_object_set_new(status, "changed_files", changed_files_note(json_get_string(status, "state_dir")));
    (flag_given(cli, "json") ? ask_print_json : is_flat ? print_flat : print_tree)(status);
    return EXIT_DONE;
}

const struct command command_status = {
    .name = "status",
    .usage = "[NAME...]",
    .summary = "Show the live tree",
    .details =
        "A service is waiting (for another), starting, running, stopping, in backoff, stopped, done (it has "
        "ended normally) or failed. Exits 4 if no supervisor is running, and says if it has left services "
        "behind.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags =
        (const struct flag[]){
            {.name = "flat", .help = "Show a row for each service, with its CPU and memory"}, {0}},
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
