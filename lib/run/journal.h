/* What a supervisor leaves on disk for the next one, in case it is killed; see specs/state.md. */
#pragma once

#include "base/containers.h"
#include "control/address.h"
#include "control/protocol.h"
#include "core/saved.h"
#include "proc/process_tree.h"

#define RECORD_FILE "stack.record"
#define LAST_GOOD_FILE "last-good.record"
enum { JOURNAL_FORMAT = 1 };

extern const char *const journal_phases[PHASE_COUNT], *const journal_holds[HOLD_COUNT],
                                                          *const journal_outcomes[OUTCOME_COUNT];

struct journal {
    int folder_fd, fd;
    struct text unwritten;
    size_t size, compact_size;
    bool is_behind; /* a write has failed, so only a rewrite can make it true again */
};

struct journal_process {
    pid_t pid; /* or 0 */
    millis born;
    int slot;
};

struct journal_processes {
    struct journal_process main, previous;
};

void journal_note(struct journal *journal, const struct node *node, struct journal_processes processes);
void journal_forget(struct journal *journal, const struct node *node);
/* Prepares the line that a new process appends for itself; `line` holds it. False if there can be none. */
bool journal_prepare_pid_record(struct journal *journal, const struct node *node,
                                struct journal_processes processes, struct text *line,
                                struct pid_record *out);
void journal_count_pid_record(struct journal *journal, const struct pid_record *pid_record);

/* Each returns 0 or a negative errno. */
int journal_flush(struct journal *journal);
bool journal_needs_rewrite(const struct journal *journal);
/* Appends a whole journal to `out`. */
int journal_compose(struct text *out, const struct reaper_identity *reaper, const struct node *root,
                    struct journal_processes (*processes_of)(const struct node *node), bool has_every_node);
int journal_rewrite(struct journal *journal, const struct reaper_identity *reaper, const struct node *root,
                    struct journal_processes (*processes_of)(const struct node *node));
void journal_close(struct journal *journal);

/* A journal as it is read: the last line of each node. */
struct journal_entry {
    const char *key; /* its name */
    struct saved_node saved;
    struct journal_process process, previous;
    bool is_job;
    const char *parent; /* if it is an instance or was added */
    struct child_spec added;
    size_t position; /* of its first line */
};

struct journal_contents {
    const char *pid_space;
    struct reaper_identity reaper;
    struct journal_entry *entries; /* a growing array, in the order of their first lines */
    struct arena arena;
};

/* -EINVAL if it is damaged, and -ENOTSUP if it is of a later format. */
int journal_parse(const struct text *text, struct journal_contents *out);
void journal_contents_release(struct journal_contents *contents);
