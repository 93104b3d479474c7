/* The executor: it feeds what happens to the core, and does what the core says. */
#pragma once

#include "core/core.h"
#include "plan/stack.h"

enum log_format { LOG_FORMAT_AUTO, LOG_FORMAT_TEXT, LOG_FORMAT_JSON, LOG_FORMAT_RAW, LOG_FORMAT_COUNT };

extern const char *const log_format_names[LOG_FORMAT_COUNT];

struct run_options {
    const char *state_folder;
    const char *name; /* from --name, or NULL */
    struct boot_options boot;
    millis boot_timeout;
    bool shows_output, keeps_last_good;
    /* If the files could not be loaded: why, and the record that the stack was loaded from instead. */
    const char *file_problem;
    struct inputs *last_good;
    bool is_for_run;            /* the stack stops at the end of standard input */
    enum log_format log_format; /* AUTO is text, unless standard output is the journal */
    struct {
        bool out, error;
    } has_colour;

    /* If it is set, nothing more is printed once boot has ended, and this is told how that went. */
    void (*detach)(int exit_code);
};

/* Supervises until the stack ends, and returns the exit code. Takes over the stack and what it was loaded
 * from. Like the next function, it takes over the process too: its signals, descriptors and children. */
int run_stack(const struct run_options *options, struct inputs *inputs, struct stack stack);
/* Stops, in order, what a supervisor that was killed has left. */
int run_stop_orphans(const char *state_folder);
/* The new program's side of an upgrade; see specs/state.md. First, in a child, it answers RUN_CHECK_COMMAND
 * with RUN_CHECK_PASSED if it can take over the state. Then it goes on as run_stack did. */
#define RUN_CHECK_COMMAND "__check-handover"
#define RUN_CHECK_PASSED "coppice can take over"
int run_check_handover(int state_fd);
int run_take_over(int state_fd);
/* Leaves it running, but lets a process start in the killed supervisor's cgroup again, as systemd must. Until
 * the next supervisor, no limit is enforced. Returns 0 or a negative errno. */
int run_vacate_cgroup(const char *state_folder);
/* How many of its services still run. */
int run_count_orphans(const char *state_folder);
/* If there are any, the name that its file gives the stack, to be freed; otherwise NULL. */
char *run_name_of_orphans(const char *state_folder);
/* What the stack was loaded from. Returns 0 or a negative errno. */
int run_read_record(const char *state_folder, struct inputs **out);
/* The same, or else what it was last loaded from by a supervisor that `keeps_last_good`. */
int run_read_last_good(const char *state_folder, struct inputs **out);
/* The files that differ on disk from those that the stack runs, as a growing array. */
const char **run_changed_files(const char *state_folder, struct arena *arena);
