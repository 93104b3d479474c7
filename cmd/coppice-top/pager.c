#include "pager.h"

#include <string.h>
#include <sys/param.h>
#include <wctype.h>

#include "base/containers.h"
#include "control/event.h"
#include "control/protocol.h"
#include "log/reader.h"
#include "screen.h"

enum { HISTORY_LINES = 10000, HISTORY_CHARACTERS = 4 << 20, LINES_AFTER_SKIPPING = 100 };

static void wrap(struct pager *pager, const struct line *line)
{
    int start = 0;
    do {
        int end = start + screen_count_fitting(line->text + start, pager->width);
        end += end == start && line->length > 0;
        arrput(pager->pieces, ((struct piece){line, start, end}));
        start = end;
    } while (start < line->length);
}

static void wrap_all(struct pager *pager)
{
    const struct line *lowest =
        pager->below ? pager->pieces[arrlen(pager->pieces) - 1 - pager->below].line : NULL;
    ARRAY_CLEAR(pager->pieces);
    pager->below = 0;
    bool is_below = false;
    EACH (line, pager->lines) {
        ptrdiff_t before = arrlen(pager->pieces);
        wrap(pager, line);
        pager->below += is_below ? (int)(arrlen(pager->pieces) - before) : 0;
        is_below |= line == lowest;
    }
}

static void drop_lines(struct pager *pager, ptrdiff_t first, ptrdiff_t count)
{
    for (ptrdiff_t index = first; index < first + count; index++) {
        pager->characters -= (size_t)pager->lines[index]->length;
        free(pager->lines[index]);
    }
    arrdeln(pager->lines, first, count);
    wrap_all(pager);
}

/* Drops many at a time, because the remaining lines must be wrapped again. */
static void drop_old_lines(struct pager *pager)
{
    if (arrlen(pager->lines) < 2 * HISTORY_LINES && pager->characters < 2 * HISTORY_CHARACTERS)
        return;
    ptrdiff_t count = 0;
    for (size_t left = pager->characters;
         arrlen(pager->lines) - count > HISTORY_LINES || left > HISTORY_CHARACTERS; count++)
        left -= (size_t)pager->lines[count]->length;
    drop_lines(pager, 0, count);
}

static void add_line(struct pager *pager, const char *time, const char *bytes, size_t length, bool is_gap)
{
    AUTO_ARRAY wchar_t *text = screen_widen(bytes, length);
    struct line *line = xcalloc(1, sizeof *line + arrlenu(text) * sizeof *text);
    struct tm fields = {0};
    line->time = strptime(time, "%Y-%m-%dT%H:%M:%S", &fields) ? timegm(&fields) : 0;
    line->is_gap = is_gap;
    line->length = (int)arrlen(text) - 1;
    wmemcpy(line->text, text, arrlenu(text));
    pager->characters += (size_t)line->length;
    arrput(pager->lines, line);
    wrap(pager, line);
}

static void add_event(struct pager *pager, const struct log_line *line)
{
    AUTO_JSON json_t *event = json_loadb(line->text, line->length, JSON_ALLOW_NUL, NULL);
    if (!event)
        return;
    const char *name = json_get_string(event, "name");
    AUTO_FREE char *text = xasprintf("%-12s %s%s%s", json_get_string(event, "event"), name, *name ? ": " : "",
                                     json_get_string(event, "message"));
    for (char *rest = text, *part; (part = strsep(&rest, "\n"));)
        add_line(pager, part == text ? json_get_string(event, "time") : "", part, strlen(part), false);
}

/* False if the log has no more. */
static bool read_lines(struct pager *pager, size_t most_lines, size_t most_bytes)
{
    struct log_line line;
    for (size_t count = 0, bytes = 0; count < most_lines && bytes < most_bytes;
         count++, bytes += line.length) {
        int result = log_reader_next(pager->reader, &line);
        pager->error = MIN(result, 0);
        if (result <= 0)
            return false;
        if (pager->shows_events && !line.is_gap)
            add_event(pager, &line);
        else
            add_line(pager, line.time, line.text, line.length, line.is_gap);
    }
    return true;
}

/* Reads a limited amount, so that a service that floods its log cannot delay key presses. It skips only if
 * the lines that it would skip to are unread, so that none is shown twice. */
static void read_new_lines(struct pager *pager)
{
    bool has_more = read_lines(pager, HISTORY_LINES, HISTORY_CHARACTERS);
    ptrdiff_t kept = arrlen(pager->lines);
    if (has_more && read_lines(pager, LINES_AFTER_SKIPPING + 1, SIZE_MAX)) {
        static const char notice[] = "skipped to the newest lines; 'coppice logs' has the rest";
        drop_lines(pager, kept, arrlen(pager->lines) - kept);
        add_line(pager, "", notice, strlen(notice), true);
        log_reader_close(pager->reader);
        pager->reader = log_reader_open(pager->path, LINES_AFTER_SKIPPING, LOG_FOLLOW);
        read_lines(pager, LINES_AFTER_SKIPPING, SIZE_MAX);
    }
    drop_old_lines(pager);
}

void pager_release(struct pager *pager)
{
    EACH (line, pager->lines)
        free(line);
    arrfree(pager->lines);
    arrfree(pager->pieces);
    log_reader_close(pager->reader);
    free(pager->path);
    *pager = (struct pager){0};
}

void pager_update(struct pager *pager, const char *state_folder, const char *service, int width, int height)
{
    AUTO_FREE char *path = service ? xasprintf("%s/logs/%s.log", state_folder, service)
                                   : xasprintf("%s/" EVENTS_FILE, state_folder);
    if (!pager->path || strcmp(pager->path, path) != 0) {
        pager_release(pager);
        pager->path = xstrdup(path);
        pager->reader = log_reader_open(path, HISTORY_LINES, LOG_FOLLOW);
        pager->shows_events = !service;
    }
    pager->height = height;
    if (pager->width != width) {
        pager->width = width;
        wrap_all(pager);
    }
    if (!pager->paused)
        read_new_lines(pager);
    pager->below = MAX(0, MIN(pager->below, (int)arrlen(pager->pieces) - height));
}

void pager_scroll(struct pager *pager, int distance)
{
    pager->below =
        (int)MAX(0, MIN((ptrdiff_t)pager->below - distance, arrlen(pager->pieces) - pager->height));
    pager->paused = pager->below > 0;
    pager->match = NULL;
}

const wchar_t *pager_match(const struct pager *pager, const wchar_t *text)
{
    size_t length = wcslen(pager->pattern);
    for (size_t i = 0; i < length; i++)
        if (iswupper((wint_t)pager->pattern[i]))
            return wcsstr(text, pager->pattern);
    for (; length && *text; text++)
        if (wcsncasecmp(text, pager->pattern, length) == 0)
            return text;
    return NULL;
}

bool pager_search(struct pager *pager, bool older)
{
    int count = (int)arrlen(pager->pieces), step = older ? -1 : 1;
    int at = count - pager->below - (older ? 1 : MIN(pager->height, count));
    EACH (piece, pager->pieces)
        if (piece.line == pager->match && piece.start == 0)
            at = (int)piece_index + step;

    for (; at >= 0 && at < count; at += step) {
        const struct line *line = pager->pieces[at].line;
        const wchar_t *found = pager->pieces[at].start == 0 ? pager_match(pager, line->text) : NULL;
        if (!found)
            continue;
        while (pager->pieces[at].end <= found - line->text)
            at++;
        pager->below = MAX(0, count - 1 - at - pager->height / 2);
        pager->match = line;
        pager->paused = true;
        return true;
    }
    return false;
}
