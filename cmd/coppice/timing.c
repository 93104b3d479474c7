#include "control/timing.h"

#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "base/colour.h"
#include "load.h"
#include "locate.h"
#include "run/describe.h"
#include "run/run.h"
#include "table.h"

enum { BAR_WIDTH = 40 };

/* Those that the stack runs or, once it is down, those of its files. NULL if neither can be read. */
static json_t *read_edges(const struct cli_args *cli, const char *state_folder)
{
    struct inputs *inputs = NULL;
    if (run_read_record(state_folder, &inputs) < 0 && (flag_given(cli, "file") || !flag_given(cli, "name")))
        inputs = load_inputs_if_any(cli);
    AUTO(stack_release) struct stack stack = {0};
    AUTO(diag_release) struct diag ignored = {0};
    json_t *edges = inputs && stack_load(inputs, &stack, &ignored) == 0 ? describe_waits(stack.spec) : NULL;
    inputs_free(inputs);
    return edges;
}

static void add_row(struct table *table, const json_t *row, long long total, bool is_critical)
{
    bool is_ready = json_is_integer(json_object_get(row, "ready_ms"));
    long long start = json_get_integer(row, "started_ms"),
              end = is_ready ? json_get_integer(row, "ready_ms") : total;
    long long first = start * BAR_WIDTH / (total + 1), last = end * BAR_WIDTH / (total + 1);
    AUTO_TEXT struct text bar = {0};
    for (long long cell = 0; cell <= last && cell < BAR_WIDTH; cell++)
        text_add_string(&bar, cell < first ? "·" : is_critical ? "█" : "▒");
    table_cell(table, "", "%s", json_get_string(row, "name"));
    table_cell(table, "", "%s", duration_format(start).text);
    table_cell(table, is_ready ? "" : COLOUR_RED, "%s",
               is_ready ? duration_format(end - start).text : "not ready");
    table_cell(table, is_critical ? COLOUR_YELLOW : "", "%s", text_string(&bar));
}

static void print_timing(const json_t *timing)
{
    long long total = json_get_integer(timing, "total_ms");
    const json_t *path = json_object_get(timing, "critical_path"), *item;
    AUTO_JSON json_t *critical = json_object();
    size_t index;
    json_array_foreach (path, index, item)
        json_object_set_new(critical, json_string_value(item), json_true());

    AUTO_TABLE struct table table = {0};
    table_heading(&table, (const char *[]){"NAME", "WAITED", "TOOK", "", NULL});
    json_array_foreach (json_object_get(timing, "services"), index, item)
        add_row(&table, item, total, json_object_get(critical, json_get_string(item, "name")));
    printf("the last boot took %s\n\n", duration_format(total).text);
    table_print(&table);
    json_array_foreach (path, index, item)
        printf("%s%s%s", index ? " -> " : "\ncritical path: ", json_string_value(item),
               index + 1 == json_array_size(path) ? "\n" : "");
}

static int run(const struct cli_args *cli)
{
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    if (!state_folder)
        return EXIT_NO_STACK;
    AUTO_JSON json_t *edges = read_edges(cli, state_folder),
                     *timing = timing_of_last_boot(state_folder, edges);
    if (!timing) {
        int code = locate_running(state_folder, "no boot is on record");
        return code ? code : fail(EXIT_FAILED, "the stack's events have no boot that has ended");
    }
    if (!edges)
        note("the stack's files cannot be loaded, so the critical path has only its last service");
    (flag_given(cli, "json") ? ask_print_json : print_timing)(timing);
    return EXIT_DONE;
}

const struct command command_timing = {
    .name = "timing",
    .summary = "Show where the time of the last boot went",
    .details = "For each service: how long it waited to start, and how long it then took to be ready. The "
               "critical path is the chain of waits that ended last; only a gain there shortens the boot. It "
               "reads the stack's events, so it works after 'down' too.\n\n"
               "With --json: total_ms, critical_path and services, each with name, started_ms and ready_ms, "
               "which is null if it did not become ready.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .run = run,
};
