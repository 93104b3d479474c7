/* A random stack file that can be edited at random. Its entries are called n0, n1… */
#pragma once

#include "dice.h"
#include "plan/stack.h"

enum { MAX_ENTRIES = 12 };

/* Edges lead to earlier slots, and a group takes its children from those just before it. */
struct slot {
    int name, version;
    bool is_present, is_group;
    unsigned depends_on, no_restart, after; /* a bit for each slot; the second qualifies the first */
    enum restart restart;
    int cooldown, max_restarts; /* or UNSET */

    bool is_job, allows_failure, has_teardown, is_template, is_manual, shares_with_previous;
    int replicas, every; /* or UNSET */
    bool has_update, starts_first;
    int monitor;

    int span;
    enum strategy strategy;
    bool is_parallel, backs_off;
};

/* In percent. Each design leaves some features out altogether, so that the others meet more often. */
struct odds {
    int edge, after, group, job, periodic, pool, sharing, manual, restart_type, limit, no_restart, task,
        update;
};

struct design {
    struct odds odds;
    struct slot slots[MAX_ENTRIES];
    int count, max_restarts;
    bool escalates, spares_the_rest;
};

struct design design_new(struct dice *dice);
void design_edit(struct design *design, struct dice *dice);
/* Changes the commands of a few services, and nothing else. */
void design_new_release(struct design *design, struct dice *dice);
void design_write(const struct design *design, struct text *out);
