/* From the top: a title bar, the tree, the log or a question, a notice if there is one, and the keys. */
#include "draw.h"

#include <string.h>
#include <sys/param.h>

#include "base/containers.h"
#include "connection.h"
#include "draw_tree.h"

enum { TIME_WIDTH = sizeof " 00:00:00 " - 1, MIN_LOG_ROWS = 5, MIN_ROWS = 8, MIN_COLUMNS = 30 };

struct hint {
    const char *keys, *meaning;
};

static void add_state_counts(struct text *out, const struct table *table)
{
    static const char *const states[] = {"failed",   "backoff", "failing",  "reverting",
                                         "updating", "waiting", "starting", "stopping",
                                         "running",  "stopped", "done"};
    for (size_t state = 0; state < COUNT_OF(states); state++) {
        size_t count = 0;
        EACH (row, table->rows)
            count += row.service && strcmp(row.state, states[state]) == 0;
        if (count)
            text_printf(out, "%s%zu %s", out->length ? ", " : "", count, states[state]);
    }
}

static void draw_title(const struct top *top)
{
    const json_t *status = top->table.status;
    const char *phase = json_get_string(status, "phase");
    struct cursor cursor = screen_row(0, A_REVERSE);
    cursor.right = COLS / 2;
    screen_write(&cursor, PLAIN, " coppice  ");
    screen_write(&cursor, STRONG, "%s", json_get_string(status, "name"));
    cursor.right = COLS - 1;

    AUTO_TEXT struct text summary = {0};
    bool is_responsive = top->client.fd >= 0 && !connection_is_unresponsive(top);
    if (top->client.fd < 0) {
        text_add_string(&summary, "no supervisor is running; waiting for one");
    } else if (!is_responsive) {
        text_printf(&summary, "no answer from the supervisor for %s",
                    duration_round(top->now - top->asked_at).text);
    } else if (status) {
        screen_write(
            &cursor, PLAIN, "  %s %s", strcmp(phase, "running") == 0 ? "up" : phase,
            strcmp(phase, "stopping") == 0 ? "" : duration_round(json_get_integer(status, "uptime_ms")).text);
        const char *deploy = json_get_string(status, "deploy");
        if (*deploy)
            screen_write(&cursor, STRONG, "  %s",
                         strcmp(deploy, "updating") == 0 ? "deploying" : "rolling back");
        add_state_counts(&summary, &top->table);
    }
    cursor.x = MAX(cursor.x + 2, cursor.right - (int)summary.length);
    screen_write(&cursor, is_responsive ? PLAIN : BAD, "%s", text_string(&summary));
}

static void draw_heading(int y, enum style style, const char *title, const char *detail, const char *corner)
{
    struct cursor cursor = screen_row(y, A_NORMAL);
    cursor.right = COLS - screen_width(corner) - 2;
    screen_write(&cursor, QUIET, "─");
    screen_write(&cursor, style, " %s ", title);
    if (*detail)
        screen_write(&cursor, QUIET, "· %s ", detail);
    screen_rule(&cursor);
    cursor.right = COLS;
    screen_write(&cursor, BUSY, "%s", corner);
    screen_rule(&cursor);
}

static void draw_piece(int y, const struct pager *pager, struct piece piece)
{
    const struct line *line = piece.line;
    struct cursor cursor = screen_row(y, A_NORMAL);
    char time[TIME_WIDTH] = "";
    if (piece.start == 0 && line->time)
        strftime(time, sizeof time, "%T", localtime(&line->time));
    screen_write(&cursor, line == pager->match ? BUSY : QUIET, "%c%-8s ",
                 line == pager->match && !piece.start ? '>' : ' ', time);

    int length = (int)wcslen(pager->pattern);
    for (int at = piece.start, from = MAX(0, at - MAX(length - 1, 0)); at < piece.end;) {
        const wchar_t *found = pager_match(pager, line->text + from);
        int start = found ? MIN(MAX((int)(found - line->text), at), piece.end) : piece.end;
        int end = found ? MIN((int)(found - line->text) + length, piece.end) : piece.end;
        screen_write_wide(&cursor, line->is_gap ? BUSY : PLAIN, line->text + at, start - at);
        screen_write_wide(&cursor, MATCH, line->text + start, end - start);
        at = from = end;
    }
}

static void draw_log(struct top *top, int y, int height)
{
    struct pager *pager = &top->pager;
    const struct row *row = table_selected(&top->table);
    pager_update(pager, top->state_folder, row->service ? row->name : NULL, COLS - TIME_WIDTH, height);

    AUTO_FREE char *detail = row->service ? describe_row(row) : xstrdup("");
    AUTO_FREE char *corner = !pager->paused ? xstrdup("") : xasprintf(" paused, %d below ", pager->below);
    draw_heading(y, STRONG, row->service ? row->name : "events of the stack", detail, corner);

    int end = (int)arrlen(pager->pieces) - pager->below, first = MAX(0, end - height);
    for (int i = first; i < end; i++)
        draw_piece(y + 1 + i - first, pager, pager->pieces[i]);
    struct cursor cursor = {.y = y + 1, .x = 1, .right = COLS};
    if (!end && pager->error)
        screen_write(&cursor, BAD, "cannot read the log: %s", strerror(-pager->error));
    else if (!end)
        screen_write(&cursor, QUIET, "nothing has been logged");
}

/* Wraps the names over the rows before `bottom`. Returns the next free row. */
static int draw_names(int y, int bottom, const char *label, const char **names)
{
    if (!names)
        return y;
    struct cursor cursor = screen_row(y, A_NORMAL);
    screen_write(&cursor, QUIET, " %s ", label);
    EACH (name, names) {
        int width = (int)strlen(name) + 2, left = (int)(arrlen(names) - name_index);
        if (name_index && cursor.x + width > COLS && cursor.y + 1 < bottom) {
            cursor = screen_row(cursor.y + 1, A_NORMAL);
            cursor.x = 3;
        }
        if (name_index && cursor.y + 1 >= bottom &&
            cursor.x + width + (left > 1 ? (int)sizeof "and 100000 more" : 0) > COLS) {
            screen_write(&cursor, QUIET, "and %d more", left);
            break;
        }
        screen_write(&cursor, PLAIN, "%s%s", name, left > 1 ? ", " : "");
    }
    return cursor.y + 1;
}

static void draw_effects(json_t *effects, int y, int bottom)
{
    static const struct {
        const char *list, *label;
    } kinds[] = {{"stops", "Stops:"},
                 {"starts", "Starts:"},
                 {"restarts", "Restarts:"},
                 {"collateral", "Restarts without depending on it:"},
                 {"affected", "Runs on, but is affected:"}};
    const char **names[COUNT_OF(kinds)] = {0}, *name;
    int kinds_left = 0;
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        const json_t *list;
        json_object_foreach (effects, name, list)
            if (strcmp(json_string_value(list), kinds[kind].list) == 0)
                arrput(names[kind], name);
        kinds_left += names[kind] != NULL;
    }
    for (size_t kind = 0; kind < COUNT_OF(kinds); kind++) {
        if (names[kind] && y < bottom)
            y = draw_names(y, y + (bottom - y) / kinds_left--, kinds[kind].label, names[kind]);
        arrfree(names[kind]);
    }
}

static void draw_question(const struct question *question, int y, int height)
{
    AUTO_FREE char *title = xasprintf("%s %s?", question->action, question->name);
    draw_heading(y, BUSY, title, question->is_repeated ? "the stack has changed, so nothing was done" : "",
                 "");
    size_t count = 0;
    const char *name;
    const json_t *effect;
    json_object_foreach (question->effects, name, effect)
        count += effects_change(question->effects, name);
    struct cursor cursor = screen_row(y + 1, A_NORMAL);
    if (!question->effects)
        screen_write(&cursor, QUIET, " Asking the supervisor what else that would change…");
    else if (!count)
        screen_write(&cursor, PLAIN, " That changes no other service.");
    else
        screen_write(&cursor, STRONG, " That changes %zu service%s with it, marked * above.", count,
                     count == 1 ? "" : "s");
    draw_effects(question->effects, y + 2, y + 1 + height);
}

static void draw_help(void)
{
    static const struct hint hints[] = {
        {"", "In the tree"},
        {"↑ ↓  k j", "choose a row; a supervisor shows the stack's events"},
        {"PgUp PgDn Home End", "a page at a time; the first or the last"},
        {"← →  h l", "fold or unfold a supervisor"},
        {"t", "switch between the tree and a flat list of services"},
        {"f", "find by name; Tab goes to the next that matches"},
        {"Enter  Tab", "open the log"},
        {"", "In the log"},
        {"↑ ↓ PgUp PgDn Home", "scroll, which pauses it"},
        {"End", "follow it again"},
        {"n N", "the next older or newer match"},
        {"Esc  Tab", "back to the tree"},
        {"", "In both"},
        {"s", "start; asks if other services would start too"},
        {"x", "stop, and hold down; shows what else changes, and asks"},
        {"r", "restart; shows what else changes, and asks"},
        {"a", "attach to a service with stdin_open, until Ctrl-P Ctrl-Q"},
        {"/", "search the log; case counts if you type a capital"},
        {"q", "quit, and leave the stack running"},
    };
    for (int i = 0, y = 1; i < (int)COUNT_OF(hints) && (y += !*hints[i].keys && LINES >= 24) < LINES - 1;
         i++, y++) {
        struct cursor cursor = {.y = y, .x = *hints[i].keys ? 3 : 1, .right = COLS};
        if (*hints[i].keys)
            screen_cell(&cursor, 19, ACCENT, hints[i].keys);
        screen_write(&cursor, *hints[i].keys ? PLAIN : STRONG, "%s", hints[i].meaning);
    }
}

/* Hints that do not fit are left out, except the last two. */
static void draw_hints(const struct top *top)
{
    static const struct hint hints[][11] = {
        [MODE_TREE] = {{"s", "start"},
                       {"x", "stop"},
                       {"r", "restart"},
                       {"Enter", "log"},
                       {"/", "search"},
                       {"f", "find"},
                       {"t", "view"},
                       {"a", "attach"},
                       {"?", "help"},
                       {"q", "quit"}},
        [MODE_LOG] = {{"Esc", "tree"},
                      {"↑↓", "scroll"},
                      {"End", "follow"},
                      {"/", "search"},
                      {"n/N", "older/newer"},
                      {"?", "help"},
                      {"q", "quit"}},
        [MODE_SEARCH] = {{"Enter", "search"}, {"Esc", "cancel"}},
        [MODE_FIND] = {{"Tab", "next"}, {"Enter", "done"}},
        [MODE_CONFIRM] = {{"y", "yes"}, {"n", "no"}},
        [MODE_HELP] = {{"Any key", "back"}},
    };
    struct cursor cursor = screen_row(LINES - 1, A_NORMAL);
    if (top->mode == MODE_SEARCH || top->mode == MODE_FIND) {
        const wchar_t *typed = top->typed;
        while (wcswidth(typed, PATTERN_SIZE) > COLS / 2)
            typed++;
        screen_write(&cursor, STRONG, " %s: ", top->mode == MODE_SEARCH ? "Search" : "Find");
        screen_write(&cursor, PLAIN, "%ls", typed);
        screen_write(&cursor, MATCH, " ");
        cursor.x += 2;
    }
    for (const struct hint *hint = hints[top->mode]; hint->keys; hint++) {
        int reserved = hint[1].keys && hint[2].keys ? (int)strlen(" ? help  q quit") : 0;
        if (cursor.x + screen_width(hint->keys) + screen_width(hint->meaning) + 2 + reserved > COLS)
            continue;
        cursor.extra = A_BOLD;
        screen_write(&cursor, ACCENT, " %s", hint->keys);
        cursor.extra = A_NORMAL;
        screen_write(&cursor, PLAIN, " %s", hint->meaning);
        cursor.x++;
    }
}

static void draw_panes(struct top *top)
{
    /* Three rows go to the title, the keys and the lower pane's heading. A notice takes one from that pane.
     */
    bool has_notice = top->now < top->notice_until;
    int y = 1, room = LINES - 3;
    if (top->mode != MODE_LOG && top->mode != MODE_SEARCH) {
        int max_height = room - 1 - MIN(MAX(MIN_LOG_ROWS, room / 3), room - 2);
        /* It opens flat if that shows every service and the tree does not. */
        ptrdiff_t services = (ptrdiff_t)json_array_size(json_object_get(top->table.status, "services"));
        if (!top->has_chosen_view && services <= max_height && arrlen(top->table.rows) > max_height)
            table_set_flat(&top->table, true);
        top->has_chosen_view = true;
        int height = MIN((int)arrlen(top->table.shown), max_height);
        draw_tree(top, y, height);
        y += 1 + height;
        room -= 1 + height;
    }
    if (top->mode == MODE_CONFIRM)
        draw_question(&top->question, y, room - has_notice);
    else
        draw_log(top, y, room - has_notice);

    if (has_notice) {
        struct cursor cursor = screen_row(LINES - 2, A_NORMAL);
        const char *notice = text_string(&top->notice);
        screen_write(&cursor, top->notice_is_bad ? BAD : GOOD, " %.*s", (int)strcspn(notice, "\n"), notice);
    }
}

void draw(struct top *top)
{
    erase();
    if (LINES < MIN_ROWS || COLS < MIN_COLUMNS) {
        screen_write(&(struct cursor){.right = COLS}, PLAIN, "too small; q quits");
    } else {
        draw_title(top);
        if (top->mode == MODE_HELP)
            draw_help();
        else if (top->table.status)
            draw_panes(top);
        draw_hints(top);
    }
    refresh();
}
