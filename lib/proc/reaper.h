/* What process_tree.c, reaper.c and leftovers.c share. */
#pragma once

#include <limits.h>

#include "base/containers.h"
#include "proc/process_tree.h"

struct reaper {
    struct reaper_identity identity;
    int cgroup_fd; /* or -1 */
    millis opened_at;
    uint64_t trees_begun;
    bool has_foreign_children; /* from the program that this process was before */

    struct {
        pid_t key;
        struct process_tree *value;
    } * children, *adopted; /* the former are its children */
    struct process_tree *ending;
    bool has_news, had_leftovers;
    struct timer search; /* for children that have exited */

    /* No signal tells of the death of a process that is another's child. */
    struct timer recheck;
    millis recheck_ms;
};

struct cgroup_name {
    char text[NAME_MAX + 1];
};

struct cgroup_name process_tree_cgroup_name(const struct process_tree *tree);
uint64_t process_tree_tag(const struct process_tree *tree);
/* Kills everything in its cgroup. */
void process_tree_kill_cgroup(struct process_tree *tree);
void process_tree_main_exited(struct process_tree *tree, int status);

/* Kills the leftovers of each ending tree, or passes its stop signal on to them, and sets `has_leftovers`. */
void leftovers_kill(struct reaper *reaper);
