/* What differs between two stacks, neither of which runs. */
#pragma once

#include "core/forecast.h"
#include "plan/waits.h"
#include "spec/compare.h"

struct diff_edge {
    const char *from, *to;
    enum link_kind kind;
    bool no_restart;
};

struct diff_change {
    const char *name;
    struct spec_change change;
};

/* A crash that takes down other services than before. Each list is of services and instances. */
struct diff_impact {
    const char *name;
    size_t before, after;    /* restarts */
    const char **gained;     /* first those that are collateral */
    size_t collateral_count; /* of those */
    const char **lost;
    const char **stopped; /* it leaves them down, and did not before */
};

/* Each list is a growing array, in file order. It borrows from both specs. */
struct diff {
    const char **settings;         /* the top-level keys that differ */
    const char **added, **removed; /* services and groups */
    struct diff_change *changed;
    struct diff_edge *added_edges, *removed_edges;
    struct forecast reload; /* of a stack that has just booted from the old file */
    struct diff_impact *impacts;
    struct arena arena;
};

/* Both plans must pass crashes_fit. */
struct diff diff_plans(const struct plan *old, const struct plan *new);
void diff_release(struct diff *diff);
