#include "base/cron.h"
#include "base/memory.h"

#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum { SHORT_NAME = 3, LATE_SUNDAY = 7 };

static const char *const months[] = {"january",  "february", "march",  "april",     "may",
                                     "june",     "july",     "august", "september", "october",
                                     "november", "december", NULL};
static const char *const weekdays[] = {"sunday",   "monday", "tuesday",  "wednesday",
                                       "thursday", "friday", "saturday", NULL};

static const struct field {
    const char *what;
    int first, last;
    const char *const *names; /* from `first` on; or NULL */
} fields[CRON_FIELDS] = {
    [CRON_MINUTE] = {"a minute", 0, 59, NULL},
    [CRON_HOUR] = {"an hour", 0, 23, NULL},
    [CRON_DAY] = {"a day of the month", 1, 31, NULL},
    [CRON_MONTH] = {"a month", 1, 12, months},
    [CRON_WEEKDAY] = {"a day of the week", 0, LATE_SUNDAY, weekdays},
};

static const char *expand_nickname(const char *name)
{
    static const char *const nicknames[][2] = {
        {"@hourly", "0 * * * *"},   {"@daily", "0 0 * * *"},   {"@midnight", "0 0 * * *"},
        {"@weekly", "0 0 * * 0"},   {"@monthly", "0 0 1 * *"}, {"@yearly", "0 0 1 1 *"},
        {"@annually", "0 0 1 1 *"},
    };
    for (size_t i = 0; i < COUNT_OF(nicknames); i++)
        if (strcasecmp(name, nicknames[i][0]) == 0)
            return nicknames[i][1];
    return NULL;
}

static bool parse_number(const char *text, int first, int last, int *out)
{
    char *end;
    long number = strtol(text, &end, 10);
    *out = (int)number;
    return *text >= '0' && *text <= '9' && !*end && number >= first && number <= last;
}

static bool parse_value(const struct field *field, const char *text, int *out, struct text *problem)
{
    for (int i = 0; field->names && field->names[i]; i++) {
        if (strlen(text) >= SHORT_NAME && strncasecmp(text, field->names[i], strlen(text)) == 0) {
            *out = field->first + i;
            return true;
        }
    }
    if (parse_number(text, field->first, field->last, out))
        return true;
    text_printf(problem, "'%.20s' is not %s, which is %d to %d%s", text, field->what, field->first,
                field->last, field->names ? " or a name" : "");
    return false;
}

/* `*`, a value or a range, with an optional step. */
static bool parse_item(const struct field *field, char *item, uint64_t *values, struct text *problem)
{
    char *step_text = item, *end = strsep(&step_text, "/"), *start = strsep(&end, "-");
    int from = field->first, to = field->last, step = 1;
    if (step_text && !parse_number(step_text, 1, field->last + 1, &step)) {
        text_printf(problem, "the step '%.20s' must be 1 to %d; for a longer period, use 'every'", step_text,
                    field->last + 1);
        return false;
    }
    if (end || strcmp(start, "*") != 0) {
        if (!parse_value(field, start, &from, problem) || (end && !parse_value(field, end, &to, problem)))
            return false;
        to = end || step_text ? to : from;
    }
    if (field->names == weekdays && to == 0 && from > 0) /* as in fri-sun */
        to = LATE_SUNDAY;
    if (from > to) {
        text_printf(problem, "the range %.20s-%.20s runs backwards; write two, with a comma between", start,
                    end);
        return false;
    }
    assert(from >= 0);
    for (int value = from; value <= to; value += step)
        *values |= 1ULL << (field->names == weekdays ? value % LATE_SUNDAY : value);
    return true;
}

static bool has_a_date(const struct cron *cron)
{
    static const int most_days[] = {0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    for (size_t month = 1; month < COUNT_OF(most_days); month++)
        if ((cron->values[CRON_MONTH] >> month & 1) &&
            (cron->values[CRON_DAY] & ((2ULL << most_days[month]) - 1)))
            return true;
    return cron->takes_either_day;
}

bool cron_parse(const char *expression, struct cron *out, struct text *problem)
{
    AUTO_FREE char *copy = xstrdup(expression);
    char *words[CRON_FIELDS], *rest;
    int count = 0;
    for (char *word = strtok_r(copy, " \t\n", &rest); word; word = strtok_r(NULL, " \t\n", &rest), count++)
        if (count < CRON_FIELDS)
            words[count] = word;
    if (count > 0 && *words[0] == '@') {
        const char *expanded = count == 1 ? expand_nickname(words[0]) : NULL;
        if (!expanded)
            text_add_string(problem, "the names are @hourly, @daily, @weekly, @monthly and @yearly; for a "
                                     "period use 'every', and for work at boot 'ready: exit'");
        return expanded && cron_parse(expanded, out, problem);
    }
    if (count != CRON_FIELDS) {
        text_printf(problem, "it needs five fields (minute, hour, day, month and weekday), and has %d%s",
                    count, count == 1 ? "; for a period, use 'every'" : "");
        return false;
    }
    *out = (struct cron){.takes_either_day = *words[CRON_DAY] != '*' && *words[CRON_WEEKDAY] != '*'};
    for (int field = 0; field < CRON_FIELDS; field++)
        while (words[field])
            if (!parse_item(&fields[field], strsep(&words[field], ","), &out->values[field], problem))
                return false;
    if (!has_a_date(out))
        text_add_string(problem, "that date never comes");
    return has_a_date(out);
}
