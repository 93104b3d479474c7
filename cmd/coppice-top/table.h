/* The supervisor's latest status, as rows. The selection and the folds are kept by name, so they survive a
 * new status. */
#pragma once

#include <stdbool.h>

#include "base/arena.h"
#include "base/quantity.h"
#include "control/protocol.h"
#include "proc/usage.h"

struct row {
    const char *name;
    const json_t *node;    /* of the tree */
    const json_t *service; /* its row of the status; NULL for a supervisor */
    const char *state;     /* as it is shown; see shown_states */
    int parent, depth;     /* the root's parent is -1 */
    bool is_last;          /* among its siblings */
};

struct sample {
    struct usage usage;
    double cpu_percent; /* of one core; negative until there have been two measurements */
    long long pid;
    millis at;
};

struct table {
    json_t *status, *states;
    bool has_cpu_limits, has_memory_limits;
    bool pids_are_ours; /* not those of another PID namespace */
    bool is_flat;       /* only the services are shown */
    struct row *rows;   /* depth first */
    int *shown;         /* the rows that no fold hides */
    int selection;      /* an index into `shown`, as is `first_on_screen` */
    int first_on_screen, height;
    struct {
        char *key;
        bool value;
    } * folded;
    struct {
        char *key;
        struct sample value;
    } * samples;
};

void table_set_status(struct table *table, json_t *status, bool pids_are_ours);
void table_release(struct table *table);

/* NULL until the first status. */
const struct row *table_selected(const struct table *table);
void table_move(struct table *table, int distance);
/* Scrolls so that the selected row is on a screen of that height. */
void table_fit(struct table *table, int height);
/* Folding what is folded already, or a service, goes to its parent. */
void table_fold(struct table *table, bool fold);
void table_set_flat(struct table *table, bool is_flat);
bool table_is_folded(struct table *table, const struct row *row);
/* Goes to the next row, this one included unless `skip`, whose name contains `part`; a whole name comes
 * first. */
bool table_find(struct table *table, const char *part, bool skip);

/* Measures at most once a second. NULL without a process. */
const struct sample *table_measure(struct table *table, const struct row *row, millis now);
