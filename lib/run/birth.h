/* The making of a unit's process, which may go on beside that of others. From the first birth_begin until
 * every birth_end the core must not be fed, because another thread reads what the current spec says. */
#pragma once

#include "loop/thread_pool.h"
#include "run/launch.h"
#include "run/unit.h"

struct birth {
    struct unit *unit;
    struct text problem; /* empty unless it has failed */

    struct task task;
    struct launch launch;
    struct text draft;
    struct pid_record pid_record;
    int terminal;
};

void birth_begin(struct birth *birth, struct unit *unit);
/* After thread_pool_finish. The caller releases `problem`. */
void birth_end(struct birth *birth);
