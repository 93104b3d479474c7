#include "draw_tree.h"

#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "connection.h"
#include "control/shown.h"

enum column { COLUMN_PID, COLUMN_UPTIME, COLUMN_RESTARTS, COLUMN_CPU, COLUMN_MEMORY, COLUMN_COUNT };
enum { MARGIN = 2, STATE_WIDTH = 12, MIN_NAME_WIDTH = 16, MIN_NOTE_WIDTH = 12, NEAR_LIMIT_PERCENT = 90 };

static const struct {
    const char *title;
    int width, limit_width;
} columns[COLUMN_COUNT] = {
    [COLUMN_PID] = {"PID", 7, 0}, [COLUMN_UPTIME] = {"UPTIME", 6, 0}, [COLUMN_RESTARTS] = {"RESTARTS", 8, 0},
    [COLUMN_CPU] = {"CPU", 6, 5}, [COLUMN_MEMORY] = {"MEMORY", 7, 7},
};

static const struct state_style {
    const char *state, *symbol;
    enum style style;
} state_styles[] = {
    {"running", "●", GOOD}, {"done", "✓", PLAIN},    {"starting", "◐", BUSY},  {"stopping", "◑", BUSY},
    {"waiting", "○", BUSY}, {"backoff", "↻", BAD},   {"failed", "✗", BAD},     {"failing", "!", BAD},
    {"degraded", "!", BAD}, {"updating", "»", BUSY}, {"reverting", "«", BUSY}, {NULL, "■", QUIET},
};

struct layout {
    int name_width, indent;
    int widths[COLUMN_COUNT]; /* 0 for one that is left out */
    bool has_notes;
};

static const struct state_style *find_state_style(const char *state)
{
    const struct state_style *state_style = state_styles;
    while (state_style->state && strcmp(state_style->state, state) != 0)
        state_style++;
    return state_style;
}

static enum style style_of_state(const char *state)
{
    return find_state_style(state)->style;
}

static struct label memory_format(uint64_t bytes)
{
    struct label label;
    double size = (double)bytes / 1024;
    const char *unit = "KMGT";
    for (; size >= 999.5 && unit[1]; unit++)
        size /= 1024;
    snprintf(label.text, sizeof label.text, "%.*f%ciB", size < 9.95, size, *unit);
    return label;
}

char *describe_row(const struct row *row)
{
    const json_t *service = row->service, *retry = json_object_get(service, "retry_in_ms");
    if (!service)
        return xasprintf("at most %lld restarts in %gs", json_get_integer(row->node, "max_restarts"),
                         json_number_value(json_object_get(row->node, "max_seconds")));

    const char *waiting_for = json_get_string(service, "waiting_for"),
               *exit = json_get_string(service, "last_exit");
    bool is_done = strcmp(json_get_string(service, "state"), "done") == 0;
    if (json_is_true(json_object_get(service, "held")))
        return xstrdup("held until started");
    AUTO_TEXT struct text update = {0};
    shown_update(&update, service);
    if (update.length)
        return xstrdup(update.bytes);
    if (*waiting_for)
        return xasprintf("waiting for %s", waiting_for);
    if (retry)
        return xasprintf("retry in %s%s%s", duration_round(json_integer_value(retry) + 999).text,
                         *exit ? "; " : "", exit);
    const json_t *next_run = json_object_get(service, "next_run_in_ms");
    if (next_run && !json_get_integer(service, "failed_runs"))
        return xasprintf("next run in %s", duration_round(json_integer_value(next_run)).text);
    if (*exit && !is_done)
        return xasprintf("last time it %s", exit);
    return xstrdup(json_get_string(service, "description"));
}

static int widest_name(const struct table *table, int indent)
{
    int widest = MIN_NAME_WIDTH;
    EACH (row, table->rows)
        widest = MAX(widest, (table->is_flat ? 0 : indent * row.depth) + (int)strlen(row.name) + 3);
    return widest;
}

/* Names have priority. To make room, the pid column is dropped, then the indent shrinks. On a narrow screen
 * the other numeric columns are dropped too, from the right. */
static struct layout lay_out(const struct table *table)
{
    struct layout layout = {.indent = 3};
    int room = COLS - MARGIN - 1 - (STATE_WIDTH + 1), wanted = widest_name(table, layout.indent);
    bool has_limits[COLUMN_COUNT] = {
        [COLUMN_CPU] = table->has_cpu_limits, [COLUMN_MEMORY] = table->has_memory_limits};
    for (enum column column = COLUMN_UPTIME; column < COLUMN_COUNT; column++) {
        int width = columns[column].width + has_limits[column] * columns[column].limit_width;
        if (room - width <= MIN_NAME_WIDTH)
            break;
        layout.widths[column] = width;
        room -= width + 1;
    }
    if (room - columns[COLUMN_PID].width > wanted) {
        layout.widths[COLUMN_PID] = columns[COLUMN_PID].width;
        room -= columns[COLUMN_PID].width + 1;
    }
    if (wanted > room)
        layout.indent = 2;
    layout.has_notes = room - wanted > MIN_NOTE_WIDTH;
    layout.name_width = layout.has_notes ? wanted : MAX(room, 1);
    return layout;
}

static void draw_branch(struct cursor *cursor, const struct table *table, const struct row *row, int levels,
                        int indent, bool is_own)
{
    if (levels == 0)
        return;
    draw_branch(cursor, table, &table->rows[row->parent], levels - 1, indent, false);
    const wchar_t *shape = is_own ? (row->is_last ? L"└─" : L"├─") : (row->is_last ? L"  " : L"│ ");
    screen_write_wide(cursor, QUIET, shape, indent - 1);
    cursor->x++;
}

static void draw_name(struct cursor *cursor, struct table *table, const struct row *row,
                      const struct layout *layout)
{
    struct cursor cell = *cursor;
    cell.right = MIN(cursor->right, cursor->x + layout->name_width);
    cursor->x += layout->name_width + 1;
    if (!table->is_flat)
        draw_branch(&cell, table, row, MIN(row->depth, layout->name_width / 2 / layout->indent),
                    layout->indent, true);

    /* Long names tend to differ at their ends, so the middle is cut out. */
    const char *fold = table_is_folded(table, row) ? " +" : "";
    int length = (int)strlen(row->name), room = cell.right - cell.x - (int)strlen(fold),
        head = (room - 1) / 2;
    enum style style = row->service ? PLAIN : ACCENT;
    if (length > room && room > 2)
        screen_write(&cell, style, "%.*s…%s%s", head, row->name, row->name + length - (room - 1 - head),
                     fold);
    else
        screen_write(&cell, style, "%s%s", row->name, fold);
}

/* Writes the limit after the use, and returns the style of both. */
static enum style add_limit(struct label *cell, struct label limit, double share)
{
    size_t length = strlen(cell->text);
    snprintf(cell->text + length, sizeof cell->text - length, "%s/%.16s", length ? "" : "-", limit.text);
    return 100 * share >= NEAR_LIMIT_PERCENT ? BAD : PLAIN;
}

static void add_limits(const json_t *service, struct sample sample, struct label *cells, enum style *styles)
{
    const json_t *limits = json_object_get(service, "limits");
    double memory = json_number_value(json_object_get(limits, "memory")),
           percent = 100 * json_number_value(json_object_get(limits, "cpu"));
    if (memory > 0)
        styles[COLUMN_MEMORY] = add_limit(&cells[COLUMN_MEMORY], memory_format((uint64_t)memory),
                                          (double)sample.usage.memory_bytes / memory);
    if (percent > 0 && strcmp(json_get_string(json_object_get(service, "enforcement"), "cpu"), "none") != 0) {
        struct label limit;
        snprintf(limit.text, sizeof limit.text, "%g%%", percent);
        styles[COLUMN_CPU] = add_limit(&cells[COLUMN_CPU], limit, sample.cpu_percent / percent);
    }
}

static void draw_numbers(struct cursor *cursor, struct top *top, const struct row *row,
                         const struct layout *layout)
{
    struct label cells[COLUMN_COUNT] = {0};
    const struct sample *sample = top->client.fd >= 0 ? table_measure(&top->table, row, top->now) : NULL;
    long long pid = json_get_integer(row->service, "pid"),
              restarts = json_get_integer(row->service, "restarts");
    if (pid) {
        sprintf(cells[COLUMN_PID].text, "%lld", pid);
        cells[COLUMN_UPTIME] = duration_round(json_get_integer(row->service, "uptime_ms"));
    }
    if (row->service)
        sprintf(cells[COLUMN_RESTARTS].text, "%lld", restarts);
    if (sample && sample->cpu_percent >= 0)
        snprintf(cells[COLUMN_CPU].text, sizeof(struct label), "%.*f%%", sample->cpu_percent < 99.95,
                 sample->cpu_percent);
    if (sample)
        cells[COLUMN_MEMORY] = memory_format(sample->usage.memory_bytes);
    enum style styles[COLUMN_COUNT] = {[COLUMN_RESTARTS] = restarts ? BUSY : QUIET};
    add_limits(row->service, sample ? *sample : (struct sample){0}, cells, styles);

    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (layout->widths[column])
            screen_cell(cursor, -layout->widths[column], styles[column], cells[column].text);
}

/* Otherwise an open supervisor shows its strategy. */
static bool is_told_by_no_child(const struct row *row)
{
    return style_of_state(json_get_string(row->node, "state")) == BAD ||
           !json_array_size(json_object_get(row->node, "children"));
}

static void draw_row(struct top *top, int y, const struct row *row, const struct layout *layout)
{
    bool is_selected = row == table_selected(&top->table),
         is_stale = top->client.fd < 0 || connection_is_unresponsive(top);
    bool is_affected = effects_change(top->question.effects, row->name);
    struct cursor cursor = screen_row(y, is_selected   ? A_REVERSE
                                         : is_affected ? A_BOLD
                                         : is_stale    ? A_DIM
                                                       : A_NORMAL);
    screen_cell(&cursor, MARGIN - 1, BUSY, is_selected ? ">" : is_affected ? "*" : "");
    draw_name(&cursor, &top->table, row, layout);

    const char *state = row->state;
    AUTO_FREE char *state_label = xasprintf("%s %s", find_state_style(state)->symbol, state);
    if (row->service || table_is_folded(&top->table, row) || is_told_by_no_child(row))
        screen_cell(&cursor, STATE_WIDTH, is_stale ? QUIET : style_of_state(state), state_label);
    else
        screen_cell(&cursor, STATE_WIDTH, QUIET, json_get_string(row->node, "strategy"));
    draw_numbers(&cursor, top, row, layout);

    AUTO_FREE char *note = describe_row(row);
    if (layout->has_notes && row->service)
        screen_write(&cursor, QUIET, " %s", note);
}

void draw_tree(struct top *top, int y, int height)
{
    struct table *table = &top->table;
    struct layout layout = lay_out(table);
    table_fit(table, height);

    struct cursor cursor = screen_row(y, A_NORMAL);
    int count = (int)arrlen(table->shown), first = table->first_on_screen;
    AUTO_FREE char *title =
        count > height ? xasprintf("NAME (%d-%d of %d)", first + 1, first + height, count) : xstrdup("NAME");
    cursor.x = MARGIN;
    screen_cell(&cursor, layout.name_width, STRONG, title);
    screen_cell(&cursor, STATE_WIDTH, STRONG, "STATE");
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (layout.widths[column])
            screen_cell(&cursor, -layout.widths[column], STRONG, columns[column].title);

    for (int i = 0; i < height && first + i < count; i++)
        draw_row(top, y + 1 + i, &table->rows[table->shown[first + i]], &layout);
}
