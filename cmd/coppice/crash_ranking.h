/* What the crash of each service would restart, in a stack that has just booted. */
#pragma once

#include "core/forecast.h"

/* True if a ranking is affordable: each crash may reach the whole graph. */
bool crash_ranking_fits(const struct plan *plan, size_t most_services, size_t most_edges);
/* By index into the spec's entries; a group counts nothing. The caller frees it. */
struct impact_count *crash_ranking(const struct plan *plan);
