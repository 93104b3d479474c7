/* A process tree is a main process with all its descendants, however they detach themselves. When the main
 * process exits, the *leftovers* are killed, and only then has the tree ended. A reaper tracks all the trees
 * of one supervisor: each in a cgroup if it may make them, and otherwise by being their subreaper. */
#pragma once

#include "loop/fd_watch.h"
#include "loop/timer.h"
#include "proc/procfs.h"
#include "proc/spawn.h"

struct reaper;

struct process_tree {
    /* For its owner to set. No two living trees have the same role and name. */
    const char *role, *name;
    void (*on_end)(struct process_tree *tree);
    bool daemonizes; /* so an exit with code 0 spares the leftovers, until process_tree_follow */
    bool recurs;     /* so its cgroup stays for the next start, or until reaper_remove_cgroup */

    /* For its owner to read. */
    bool is_alive, has_main, is_adopted;
    bool has_limits, ran_out_of_memory; /* the latter is known when it has ended */
    pid_t pid;
    millis born;
    int status; /* of the main process, as from wait(2), or STATUS_UNKNOWN */

    struct reaper *reaper;
    uint64_t serial;
    struct fd_watch pidfd; /* tells of the exit of an adopted main process, which is another's child */
    struct timer checkup;  /* stands in, if there is no pidfd to be had */
    struct process_tree *prev, *next;
    int stop_signal; /* 0 unless it is stopping gracefully */
    bool spares_leftovers, has_signalled_group, has_signalled_leftovers;
    bool has_leftovers, was_cgroup_killed, has_spare_cgroup;
};

/* What a later reaper needs to find the trees of an earlier one. */
struct reaper_identity {
    uint64_t salt;
    char *cgroup; /* the folder; NULL for a subreaper */
};

/* A hash map from the tag of a tree to a growing array. */
struct orphans {
    uint64_t key;
    pid_t *value;
};

/* With `earlier`, it carries on as that reaper. SIGCHLD must lead to reaper_reap. */
struct reaper *reaper_open(const struct reaper_identity *earlier, bool avoids_cgroups);
/* A new reaper has only chosen its cgroup's name, so that this can be recorded first. False if the cgroup
 * cannot be made, and its identity is now that of a subreaper. */
bool reaper_make_cgroup(struct reaper *reaper);
const struct reaper_identity *reaper_identity(const struct reaper *reaper);
/* Collects the children that have exited, starting with the one that SIGCHLD names. */
void reaper_reap(struct reaper *reaper, pid_t named);
/* Ends the trees of which nothing is left, and returns whether there were any. Call it before the loop
 * sleeps. */
bool reaper_collect(struct reaper *reaper);
bool reaper_is_idle(const struct reaper *reaper);
/* Without cgroups: the processes of its trees whose parents have gone. */
struct orphans *reaper_orphans(struct reaper *reaper);
void orphans_release(struct orphans **orphans);
/* Whether any tree has lost its main process, and has yet to end. */
bool reaper_is_ending(const struct reaper *reaper);
/* Children that the process had before it became coppice are never killed. */
bool reaper_has_foreign_children(const struct reaper *reaper);
void reaper_set_foreign_children(struct reaper *reaper, bool has_any);
/* Unless some trees are to be adopted later, `sweeps` kills any that is left. */
void reaper_close(struct reaper *reaper, bool sweeps);

/* The three steps of a start. The second may be taken on any thread, and explains a failure in `problem` and
 * errno. */
void process_tree_begin(struct process_tree *tree, struct reaper *reaper);
bool process_tree_spawn(struct process_tree *tree, const struct spawn_request *request, struct text *problem);
void process_tree_register(struct process_tree *tree);
/* Takes over from an earlier reaper. If the main process has gone, or `pid` is 0, what is left of it is
 * killed. */
void process_tree_adopt(struct process_tree *tree, struct reaper *reaper, pid_t pid, millis born);
/* Takes over from the program that this process was before. `pidfd` is -1 unless it had one. */
struct process_identity {
    pid_t pid;
    millis born;
    bool is_adopted;
    int pidfd;
};
void process_tree_resume(struct process_tree *tree, struct reaper *reaper, struct process_identity main);
/* Makes one of the leftovers of a tree that `daemonizes` its main process. False if that has exited. */
bool process_tree_follow(struct process_tree *tree, pid_t pid);
/* To the main process, or to its process group. */
int process_tree_signal(const struct process_tree *tree, int signal, bool whole_group);
/* Begins a graceful stop. If the main process now ends with any status but 0, as a wrapper does that dies of
 * the signal, the leftovers get `signal` and may run until process_tree_kill. */
void process_tree_expect_stop(struct process_tree *tree, int signal);
/* Sends that signal to the main process, or to its process group. No process gets it twice. */
void process_tree_send_stop(struct process_tree *tree, bool whole_group);
/* False if its main process may not be killed. Then it can be taken for ended, and left running. */
bool process_tree_kill(struct process_tree *tree);
void process_tree_abandon(struct process_tree *tree);
/* Removes the cgroup that a tree which `recurs` has left. */
void reaper_remove_cgroup(const struct reaper *reaper, const char *role, const char *name);
/* Lets it run on without being looked after. */
void process_tree_release(struct process_tree *tree);
/* Its folder, to be freed; or NULL. */
char *process_tree_cgroup(const struct process_tree *tree);
/* Its processes, as a growing array. `orphans` come from reaper_orphans. */
pid_t *process_tree_members(const struct process_tree *tree, struct orphans *orphans);
/* See controllers.h for these two, which do nothing without a cgroup. */
int process_tree_set_limits(struct process_tree *tree, const struct cgroup_limits *limits);
void process_tree_set_nice(struct process_tree *tree, int nice);
