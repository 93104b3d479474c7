/* Writing on the screen. All text passes through here, so none can send escape sequences to the terminal or
 * overflow its row.
 */
#pragma once

#include <curses.h>

#include "base/memory.h"

enum style { PLAIN, QUIET, STRONG, GOOD, BUSY, BAD, ACCENT, MATCH, STYLE_COUNT };

/* Where the next text goes. */
struct cursor {
    int y, x;
    int right;    /* the first column that it may not use */
    attr_t extra; /* added to every style */
};

void screen_init_styles(void);
/* Clears row `y` with the attributes `extra`, and returns a cursor at its start. */
struct cursor screen_row(int y, attr_t extra);

/* What does not fit ends in an ellipsis. */
void screen_write(struct cursor *cursor, enum style style, const char *format, ...) PRINTF(3);
void screen_write_wide(struct cursor *cursor, enum style style, const wchar_t *text, int length);
/* As screen_write, in a cell of that width and a space; right-aligned if the width is negative. */
void screen_cell(struct cursor *cursor, int width, enum style style, const char *text);
/* A line across what remains of the row. */
void screen_rule(struct cursor *cursor);

/* Converts any bytes to printable wide characters, in a growing array that ends with NUL. */
wchar_t *screen_widen(const char *bytes, size_t length);
/* How many characters fit in that many columns. */
int screen_count_fitting(const wchar_t *text, int columns);
int screen_width(const char *text);
