/* Puts the entries of a journal into a new core, for adoption and for an upgrade. */
#pragma once

#include "run/invocation.h"
#include "run/journal.h"

/* A process of the journal, and what has been made of it. */
struct found {
    const char *name;
    struct journal_process process;
    struct invocation *invocation; /* NULL if it is not adopted */
};

/* Does nothing if there is no process. */
void found_add(struct found **all, struct found found);
/* NULL if the plan has no such node. An instance that a command added is made again. */
struct node *restore_find_node(struct core *core, const struct journal_entry *entry);
/* Gives the node its state, and each of its processes an invocation, and adds them to `all`. */
void restore_node(struct supervisor *supervisor, struct journal_entry entry, struct found **all);
