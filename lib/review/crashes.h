/* A crash of each service in turn, in a stack that has just booted. `impact`, `rules` and `diff` rest on it.
 */
#pragma once

#include "core/forecast.h"
#include "core/simulation.h"

/* The crashes of a chain take time that grows with the square of its length. */
enum { CRASHES_MAX_SERVICES = 10000 };
#define CRASHES_LIMIT "at most 10,000 services and instances, and 100,000 edges"

/* Whether it has no more services and instances than this, nor more than ten times as many edges. */
bool crashes_fit(const struct plan *plan, size_t most_services);

/* Start with {.plan = plan}. Each stack is booted when it is first needed. */
struct crashes {
    const struct plan *plan;
    struct simulation usual; /* runs what `up` would */
    struct simulation full;  /* also runs the services that `up` leaves out */
};

#define AUTO_CRASHES AUTO(crashes_release)

/* The service or pool that is to crash, and its stack. */
struct crash {
    struct core *core;
    struct node *node;
};

/* In the usual stack if the service runs there, and otherwise in the full one. */
struct crash crash_of(struct crashes *crashes, const struct entry *entry);
struct crash crash_in_full_stack(struct crashes *crashes, const struct entry *entry);
void crashes_release(struct crashes *crashes);

/* By index into spec.entries; nothing for a group. The caller frees it. */
struct impact_count *crashes_count(const struct plan *plan);

/* Those that the crash takes down although they do not depend on the service. */
struct crash_outcome crash_collateral(struct crash crash);
