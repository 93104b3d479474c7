/* Cron's five fields, and the times that they name. docs/file.md states the rules. */
#pragma once

#include "base/text.h"

#include <stdbool.h>
#include <stdint.h>

enum cron_field { CRON_MINUTE, CRON_HOUR, CRON_DAY, CRON_MONTH, CRON_WEEKDAY, CRON_FIELDS };

struct cron {
    uint64_t values[CRON_FIELDS]; /* a bit for each; Sunday is 0 */
    bool takes_either_day;        /* a date matches by its day or by its weekday, rather than by both */
};

/* Also refuses a date that never comes. `problem` gets what is wrong, without the expression. */
bool cron_parse(const char *expression, struct cron *out, struct text *problem);
/* Its first time after `after`, on the clocks of a zone as in zone.h. Both are seconds since 1970. */
int64_t cron_next(const struct cron *cron, const char *zone, int64_t after);
