/* One look at which services are connected to which. */
#pragma once

#include <jansson.h>

#include "proc/open_sockets.h"
#include "review/traffic.h"

/* What all the samples have shown. */
struct audit {
    struct traffic traffic;
    enum sight *sights; /* by entry: the worst */
    int tcp_error, unix_error;
    size_t samples;
};

/* `status` is the supervisor's answer, just now. */
void audit_sample(struct audit *audit, const json_t *status);
