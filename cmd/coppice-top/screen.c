#include "screen.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <wchar.h>

#include "base/colour.h"
#include "base/containers.h"
#include "log/printable.h"

enum { TAB_STOP = 8 };

static attr_t styles[STYLE_COUNT] = {
    [QUIET] = A_DIM,
    [STRONG] = A_BOLD,
    [BAD] = A_BOLD,
    [MATCH] = A_REVERSE,
};

void screen_init_styles(void)
{
    static const short colours[STYLE_COUNT] = {
        [GOOD] = COLOR_GREEN,  [BUSY] = COLOR_YELLOW,  [BAD] = COLOR_RED,
        [ACCENT] = COLOR_CYAN, [MATCH] = COLOR_YELLOW,
    };
    if (!colour_wanted(STDOUT_FILENO) || !has_colors())
        return;
    start_color();
    use_default_colors();
    for (int style = 0; style < STYLE_COUNT; style++)
        if (colours[style] && init_pair((short)style, colours[style], -1) == OK)
            styles[style] |= COLOR_PAIR(style);
}

wchar_t *screen_widen(const char *bytes, size_t length)
{
    AUTO_TEXT struct text safe = {0};
    printable_add(&safe, bytes, length, false);
    AUTO_FREE wchar_t *decoded = xcalloc(safe.length + 1, sizeof *decoded);
    mbstowcs(decoded, text_string(&safe), safe.length);

    wchar_t *text = NULL;
    arrsetcap(text, safe.length + 1);
    for (const wchar_t *at = decoded; *at; at++) {
        do
            arrput(text, *at == '\t' ? ' ' : wcwidth(*at) < 0 ? 0xFFFD : *at);
        while (*at == '\t' && arrlen(text) % TAB_STOP);
    }
    arrput(text, 0);
    return text;
}

int screen_count_fitting(const wchar_t *text, int columns)
{
    int count = 0;
    while (text[count] && (columns -= wcwidth(text[count])) >= 0)
        count++;
    return count;
}

int screen_width(const char *text)
{
    AUTO_ARRAY wchar_t *wide = screen_widen(text, strlen(text));
    return wcswidth(wide, arrlenu(wide));
}

struct cursor screen_row(int y, attr_t extra)
{
    mvhline(y, 0, ' ' | extra, COLS);
    return (struct cursor){.y = y, .right = COLS, .extra = extra};
}

void screen_write_wide(struct cursor *cursor, enum style style, const wchar_t *text, int length)
{
    length = MIN(length, screen_count_fitting(text, cursor->right - cursor->x));
    /* A row in reverse video keeps one colour from end to end. */
    attrset((cursor->extra & A_REVERSE ? styles[style] & A_BOLD : styles[style]) | cursor->extra);
    if (length > 0)
        mvaddnwstr(cursor->y, cursor->x, text, length);
    attrset(A_NORMAL);
    cursor->x += wcswidth(text, (size_t)length);
}

void screen_write(struct cursor *cursor, enum style style, const char *format, ...)
{
    AUTO_TEXT struct text text = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&text, format, arguments);
    va_end(arguments);

    AUTO_ARRAY wchar_t *wide = screen_widen(text.bytes, text.length);
    int room = cursor->right - cursor->x;
    bool fits = !wide[screen_count_fitting(wide, room)];
    screen_write_wide(cursor, style, wide, screen_count_fitting(wide, room - !fits));
    screen_write_wide(cursor, style, L"…", !fits);
}

void screen_cell(struct cursor *cursor, int width, enum style style, const char *text)
{
    struct cursor cell = *cursor;
    cell.right = MIN(cursor->right, cursor->x + abs(width));
    cell.x += width < 0 ? MAX(0, -width - screen_width(text)) : 0;
    screen_write(&cell, style, "%s", text);
    cursor->x += abs(width) + 1;
}

void screen_rule(struct cursor *cursor)
{
    while (cursor->x < cursor->right)
        screen_write_wide(cursor, QUIET, L"─", 1);
}
