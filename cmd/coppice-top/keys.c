#include "keys.h"

#include <curses.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <wctype.h>

#include "connection.h"
#include "control/attachment.h"
#include "draw.h"
#include "loop/clock.h"

/* Curses' codes for function keys overlap with characters, so here they are negative. */
#define SPECIAL(code) (-(code))
#define CONTROL(letter) ((letter)&0x1F)
enum { ESCAPE = 27, DELETE = 127 };

static void ask(struct top *top, const char *action, const char *name)
{
    top->question = (struct question){.action = xstrdup(action), .name = xstrdup(name)};
    top->mode = MODE_CONFIRM;
    connection_request_impact(top);
}

static void answer(struct top *top, int key)
{
    if (key != 'y' && key != 'Y' && key != 'n' && key != 'N' && key != 'q' && key != ESCAPE)
        return;
    top->mode = MODE_TREE;
    struct question question = top->question;
    top->question = (struct question){0};
    bool is_yes = key == 'y' || key == 'Y';
    if (is_yes && question.effects)
        connection_request_if_unchanged(top, question.action, question.name, effects_hash(question.effects));
    else if (is_yes) /* typed ahead of the forecast */
        connection_request_action(top, question.action, question.name);
    question_release(&question);
}

/* The service has the terminal meanwhile. Curses takes it back at the next refresh. */
static void attach(struct top *top, const char *name)
{
    endwin();
    AUTO_JSON json_t *error = attachment_run(top->state_folder, name);
    clearok(curscr, TRUE);
    top->now = top->asked_at = monotonic_clock_now();
    top->status_is_stale = true;
    notify(top, error, "attach %s: %s", name, error ? json_get_string(error, "message") : "ended");
}

/* How far the key moves, or 0. */
static int distance_of(int key, int page)
{
    switch (key) {
    case SPECIAL(KEY_UP):
    case 'k':
        return -1;
    case SPECIAL(KEY_DOWN):
    case 'j':
        return 1;
    case SPECIAL(KEY_PPAGE):
    case 'b':
        return -MAX(page - 1, 1);
    case SPECIAL(KEY_NPAGE):
    case ' ':
        return MAX(page - 1, 1);
    case SPECIAL(KEY_HOME):
    case 'g':
        return -INT_MAX;
    case SPECIAL(KEY_END):
    case 'G':
        return INT_MAX;
    default:
        return 0;
    }
}

static void search(struct top *top, bool older)
{
    if (*top->pager.pattern && !pager_search(&top->pager, older))
        notify(top, true, "no %s line has '%ls'", older ? "older" : "newer", top->pager.pattern);
}

/* Returns whether the text has changed. */
static bool edit(wchar_t *text, int key)
{
    size_t length = wcslen(text);
    if (key == SPECIAL(KEY_BACKSPACE) || key == DELETE || key == '\b')
        text[length ? length - 1 : 0] = 0;
    else if (key == CONTROL('U'))
        text[0] = 0;
    else if (key > 0 && iswprint((wint_t)key) && length + 1 < PATTERN_SIZE)
        wmemcpy(text + length, (wchar_t[]){key, 0}, 2);
    return wcslen(text) != length;
}

static void type_pattern(struct top *top, int key)
{
    edit(top->typed, key);
    if (key == '\n' || key == ESCAPE)
        top->mode = MODE_LOG;
    if (key == '\n') {
        wcscpy(top->pager.pattern, top->typed);
        top->pager.match = NULL;
        search(top, true);
    }
}

static void type_name(struct top *top, int key)
{
    bool next = key == '\t' || key == SPECIAL(KEY_DOWN);
    if (key == '\n' || key == ESCAPE) {
        top->mode = MODE_TREE;
    } else if (edit(top->typed, key) || next) {
        AUTO_FREE char *part = xasprintf("%ls", top->typed);
        if (!table_find(&top->table, part, next))
            notify(top, true, "no name has '%s'", part);
    }
}

static void start_typing(struct top *top, enum mode mode)
{
    top->mode = mode;
    top->typed[0] = 0;
}

static void press_in_tree(struct top *top, int key)
{
    table_move(&top->table, distance_of(key, top->table.height));
    if (key == SPECIAL(KEY_LEFT) || key == 'h')
        table_fold(&top->table, true);
    else if (key == SPECIAL(KEY_RIGHT) || key == 'l')
        table_fold(&top->table, false);
    else if (key == '\n' || key == '\t')
        top->mode = MODE_LOG;
    else if (key == 'f')
        start_typing(top, MODE_FIND);
    else if (key == 't')
        table_set_flat(&top->table, !top->table.is_flat);
}

static void press_in_log(struct top *top, int key)
{
    int distance = distance_of(key, top->pager.height);
    if (distance) {
        pager_scroll(&top->pager, distance);
    } else if (key == 'n' || key == 'N') {
        search(top, key == 'n');
    } else if (key == '\n' || key == '\t' || key == ESCAPE) {
        top->mode = MODE_TREE;
        top->pager.pattern[0] = 0;
        pager_scroll(&top->pager, INT_MAX);
    }
}

static void press_in_tree_or_log(struct top *top, int key)
{
    const struct row *row = table_selected(&top->table);
    if (key == 'q') {
        top->quit = true;
    } else if (key == '?') {
        top->mode_before_help = top->mode;
        top->mode = MODE_HELP;
    } else if (!row) {
        return;
    } else if (key == '/') {
        start_typing(top, MODE_SEARCH);
    } else if (key == 'a') {
        attach(top, row->name);
    } else if (key == 's') {
        connection_request_if_unchanged(top, "start", row->name, effects_hash(NULL));
    } else if (key == 'x' || key == 'r') {
        ask(top, key == 'x' ? "stop" : "restart", row->name);
    } else if (top->mode == MODE_TREE) {
        press_in_tree(top, key);
    } else {
        press_in_log(top, key);
    }
}

static void press(struct top *top, int key)
{
    if (top->notice_until != FOREVER)
        top->notice_until = 0;
    if (key == CONTROL('L'))
        clearok(curscr, TRUE);
    else if (top->mode == MODE_HELP)
        top->mode = top->mode_before_help;
    else if (top->mode == MODE_CONFIRM)
        answer(top, key);
    else if (top->mode == MODE_SEARCH)
        type_pattern(top, key);
    else if (top->mode == MODE_FIND)
        type_name(top, key);
    else
        press_in_tree_or_log(top, key);
}

void keys_read(struct top *top)
{
    wint_t code;
    for (int kind; !top->quit && (kind = get_wch(&code)) != ERR;) {
        int key = kind == KEY_CODE_YES ? SPECIAL((int)code) : (int)code;
        enum mode before = top->mode;
        if (key != SPECIAL(KEY_RESIZE))
            press(top, key == SPECIAL(KEY_ENTER) ? '\n' : key);
        /* Keys that were typed ahead must act on the screen that this one leads to. */
        if (top->mode != before)
            draw(top);
    }
}
