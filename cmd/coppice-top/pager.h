/* The recent lines of one log, or of the events, wrapped to the screen's width. While the user has scrolled
 * back it reads nothing new, so the text does not move. */
#pragma once

#include <stdbool.h>
#include <time.h>
#include <wchar.h>

enum { PATTERN_SIZE = 128 };

struct line {
    time_t time; /* or 0 */
    bool is_gap;
    int length;
    wchar_t text[]; /* every character is printable */
};

/* The part of a wrapped line that is on one row of the screen. */
struct piece {
    const struct line *line;
    int start, end;
};

struct pager {
    char *path;
    struct log_reader *reader;
    bool shows_events;
    int error; /* of the last read */

    struct line **lines;
    size_t characters;
    struct piece *pieces;
    int width, height;
    int below; /* pieces below the screen */
    bool paused;

    wchar_t pattern[PATTERN_SIZE];
    const struct line *match; /* the current match, or NULL */
};

/* Switches to the log of `service`, or to the events if that is NULL, and reads what is new. */
void pager_update(struct pager *pager, const char *state_folder, const char *service, int width, int height);
void pager_release(struct pager *pager);

/* Forward if positive. Reaching the end resumes following. */
void pager_scroll(struct pager *pager, int distance);
/* Goes to the next line with the pattern, older or newer. */
bool pager_search(struct pager *pager, bool older);
/* The first place in `text` with the pattern, whose case counts only if it has a capital; or NULL. */
const wchar_t *pager_match(const struct pager *pager, const wchar_t *text);
