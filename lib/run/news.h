/* Words the core's news about nodes as events. It changes nothing else. */
#pragma once

#include "run/supervisor.h"

/* Ignores any other kind of action. */
void news_report(struct supervisor *supervisor, const struct action *action);
