/* A core with no processes behind it: a service is ready as soon as it is started and gone as soon as it is
 * stopped, every job succeeds, and a periodic run never ends. */
#pragma once

#include "base/memory.h"
#include "core/core.h"

struct simulation {
    struct core *core;
    /* If set, it is called with each action. */
    void (*observe)(struct simulation *simulation, const struct action *action);

    const char **selection;      /* a growing array, which the core borrows */
    struct action *instructions; /* not yet answered */
    size_t intrinsic_endings;
};

#define AUTO_SIMULATION AUTO(simulation_release)

/* A stack whose boot has just ended. It runs what `up` would, and also `extra`, a growing array of names. */
struct simulation simulation_boot(const struct plan *plan, const char **extra);
/* Carries on from a copy of a live core, whose instructions under way are yet to be answered. */
struct simulation simulation_copy(const struct core *core);
void simulation_release(struct simulation *simulation);

/* Carries out the core's instructions until it has no more. */
void simulation_drain(struct simulation *simulation);
/* Lets every delay run out that ends by `time` and, unless that is FOREVER, sets the clock to it. */
void simulation_run_until(struct simulation *simulation, millis time);
