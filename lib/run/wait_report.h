/* Says on the console what is being waited for, at growing intervals, for as long as a start or a stop takes.
 */
#pragma once

#include "run/supervisor.h"

/* Something has begun that may take long. */
void wait_report_expect(struct supervisor *supervisor);
/* Appends a line for each of the first few services that have been awaited for `at_least`. Returns how many
 * are awaited in all. */
int wait_report_list(const struct supervisor *supervisor, millis at_least, struct text *out);
void wait_report_close(struct supervisor *supervisor);
