#include "base/quantity.h"
#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define SECOND UINT64_C(1000)
#define MINUTE (60 * SECOND)
#define HOUR (60 * MINUTE)
#define DAY (24 * HOUR)
#define LONGEST_DURATION (36500 * DAY)
#define LARGEST_SIZE (UINT64_C(1) << 60)

struct unit {
    const char *name; /* NULL ends a list */
    uint64_t worth;
};

static const struct unit time_units[] = {{"d", DAY},    {"h", HOUR}, {"m", MINUTE},
                                         {"s", SECOND}, {"ms", 1},   {0}};

/* Those that size_format writes come first, from the largest down to "B". */
static const struct unit size_units[] = {
    {"TiB", UINT64_C(1) << 40}, {"GiB", 1 << 30},   {"MiB", 1 << 20}, {"KiB", 1 << 10}, {"B", 1},
    {"TB", 1000000000000},      {"GB", 1000000000}, {"MB", 1000000},  {"KB", 1000},     {0},
};

static const char *skip_spaces(const char *text)
{
    return text + strspn(text, " \t");
}

/* Digits with an optional fraction, as 12, 1.5 or .5. */
struct decimal {
    uint64_t whole; /* saturates */
    uint64_t billionths;
};

static bool read_decimal(const char **cursor, struct decimal *out)
{
    const char *at = *cursor;
    *out = (struct decimal){0};
    for (; isdigit((unsigned char)*at); at++)
        out->whole = out->whole > LARGEST_SIZE ? out->whole : out->whole * 10 + (uint64_t)(*at - '0');
    if (*at == '.' && isdigit((unsigned char)at[1]))
        for (uint64_t place = 100000000; isdigit((unsigned char)*++at); place /= 10)
            out->billionths += place * (uint64_t)(*at - '0');
    bool found = at != *cursor;
    *cursor = skip_spaces(at);
    return found;
}

static const struct unit *read_unit(const char **cursor, const struct unit *units)
{
    size_t length = 0;
    while (isalpha((unsigned char)(*cursor)[length]))
        length++;
    for (const struct unit *unit = units; unit->name; unit++)
        if (strlen(unit->name) == length && strncasecmp(*cursor, unit->name, length) == 0) {
            *cursor = skip_spaces(*cursor + length);
            return unit;
        }
    return NULL;
}

/* Rounds up, so that nothing above zero becomes zero; saturates above LARGEST_SIZE. */
static uint64_t scale(struct decimal number, uint64_t worth)
{
    const uint64_t billion = 1000000000;
    if (number.whole > LARGEST_SIZE / worth)
        return LARGEST_SIZE + 1;
    return number.whole * worth + number.billionths * (worth / billion) +
           (number.billionths * (worth % billion) + billion - 1) / billion;
}

enum quantity_error duration_parse(const char *text, millis *out)
{
    const char *at = skip_spaces(text);
    const struct unit *previous = NULL;
    uint64_t total = 0;
    do {
        struct decimal number;
        if (!read_decimal(&at, &number))
            return QUANTITY_MALFORMED;
        if (!*at && !previous) {
            if (number.whole || number.billionths)
                return QUANTITY_NEEDS_UNIT;
            break;
        }
        const struct unit *unit = read_unit(&at, time_units);
        if (!unit || (previous && unit <= previous))
            return QUANTITY_MALFORMED;
        total += scale(number, unit->worth);
        previous = unit;
    } while (*at);

    if (total > LONGEST_DURATION)
        return QUANTITY_TOO_LARGE;
    *out = (millis)total;
    return QUANTITY_OK;
}

struct label duration_format(millis duration)
{
    if (duration == FOREVER)
        return (struct label){"infinity"};
    if (duration <= 0)
        return (struct label){"0s"};

    struct label label;
    char *end = label.text;
    uint64_t rest = (uint64_t)duration;
    if (rest >= HOUR)
        end += sprintf(end, "%" PRIu64 "h", rest / HOUR);
    if (rest % HOUR >= MINUTE)
        end += sprintf(end, "%" PRIu64 "m", rest % HOUR / MINUTE);
    rest %= MINUTE;
    if (rest >= SECOND)
        sprintf(end, "%gs", (double)rest / SECOND);
    else if (rest)
        sprintf(end, "%" PRIu64 "ms", rest);
    return label;
}

struct label duration_round(millis duration)
{
    struct label label;
    long long seconds = duration / 1000, minutes = seconds / 60, hours = minutes / 60;
    if (hours >= 24)
        snprintf(label.text, sizeof label.text, "%lldd%lldh", hours / 24, hours % 24);
    else
        label = duration_format(hours ? minutes * 60 * 1000 : seconds ? seconds * 1000 : duration);
    return label;
}

enum quantity_error size_parse(const char *text, uint64_t *out)
{
    const char *at = skip_spaces(text);
    struct decimal number;
    if (!read_decimal(&at, &number))
        return QUANTITY_MALFORMED;

    uint64_t size = number.whole;
    if (*at) {
        const struct unit *unit = read_unit(&at, size_units);
        if (!unit || *at)
            return QUANTITY_MALFORMED;
        size = scale(number, unit->worth);
    } else if (number.billionths) {
        return QUANTITY_NEEDS_UNIT;
    }
    if (size > LARGEST_SIZE)
        return QUANTITY_TOO_LARGE;
    *out = size;
    return QUANTITY_OK;
}

struct label size_format(uint64_t size)
{
    const struct unit *unit = size_units;
    while (unit->worth > 1 && size < unit->worth)
        unit++;
    struct label label;
    if (size % unit->worth == 0)
        sprintf(label.text, "%" PRIu64 "%s", size / unit->worth, unit->name);
    else
        snprintf(label.text, sizeof label.text, "%.1f%s", (double)size / (double)unit->worth, unit->name);
    return label;
}

int signal_parse(const char *text)
{
    if (isdigit((unsigned char)*text)) {
        char *end;
        long number = strtol(text, &end, 10);
        return !*end && number <= SIGRTMAX ? (int)number : 0;
    }
    if (strncasecmp(text, "SIG", 3) == 0)
        text += 3;
    if (strcasecmp(text, "IO") == 0) /* which glibc calls POLL */
        return SIGIO;
    for (int number = 1; number <= SIGRTMAX; number++)
        if (isalpha((unsigned char)*text) && strcasecmp(text, signal_format(number).text) == 0)
            return number;
    return 0;
}

#define SIGNAL(name) [SIG##name] = #name

static const char *const signal_names[] = {
    SIGNAL(HUP),  SIGNAL(INT),    SIGNAL(QUIT), SIGNAL(ILL),  SIGNAL(TRAP),   SIGNAL(ABRT), SIGNAL(BUS),
    SIGNAL(FPE),  SIGNAL(KILL),   SIGNAL(USR1), SIGNAL(SEGV), SIGNAL(USR2),   SIGNAL(PIPE), SIGNAL(ALRM),
    SIGNAL(TERM), SIGNAL(STKFLT), SIGNAL(CHLD), SIGNAL(CONT), SIGNAL(STOP),   SIGNAL(TSTP), SIGNAL(TTIN),
    SIGNAL(TTOU), SIGNAL(URG),    SIGNAL(XCPU), SIGNAL(XFSZ), SIGNAL(VTALRM), SIGNAL(PROF), SIGNAL(WINCH),
    SIGNAL(POLL), SIGNAL(PWR),    SIGNAL(SYS),
};

struct label signal_format(int number)
{
    struct label label;
    const char *name = (size_t)number < COUNT_OF(signal_names) ? signal_names[number] : NULL;
    if (name)
        snprintf(label.text, sizeof label.text, "%s", name);
    else if (number == SIGRTMIN || number == SIGRTMAX)
        sprintf(label.text, "%s", number == SIGRTMIN ? "RTMIN" : "RTMAX");
    else if (number > SIGRTMIN && number < SIGRTMAX)
        sprintf(label.text, "RTMIN+%d", number - SIGRTMIN);
    else
        sprintf(label.text, "%d", number);
    return label;
}
