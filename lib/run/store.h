/* The state folder: its lock, and keeping the journal and the record true to the tree. See specs/state.md. */
#pragma once

#include "control/handover.h"
#include "run/journal.h"
#include "run/unit.h"

/* Makes the folder and takes its lock. Either way, store_close must follow. */
bool store_open(struct supervisor *supervisor, struct text *problem);
/* Whether the folder tells what has become of the last run: it ended cleanly, or left a journal. */
bool store_is_accounted_for(const struct supervisor *supervisor);
/* Keeps it from seeming so to the next supervisor. */
void store_mark_unaccounted(struct supervisor *supervisor);
/* The socket of control/guard.h, which the caller must close; or -1. */
int store_hand_over_guard(struct supervisor *supervisor);
/* Whether the lock, the journal and the record are still where others look for them. */
bool store_is_in_place(const struct supervisor *supervisor);
/* Makes the folder and takes its lock again. The next store_sync writes the files. */
bool store_reopen(struct supervisor *supervisor, struct text *problem);
/* Removes the journal, the record and the pipes, when nothing is left to adopt. */
void store_erase(struct supervisor *supervisor);
/* Whether that has yet to be done. */
bool store_has_files_of_a_run(const char *state_folder);
void store_close(struct supervisor *supervisor);

/* For an upgrade: gives or takes the lock and the guard. store_resume then stands for store_open. */
void store_carry(struct supervisor *supervisor, struct handover stack, int guard_fd);
bool store_resume(struct supervisor *supervisor, struct text *problem);
/* Appends the record, and a journal with a line for every node. Returns 0 or a negative errno. */
int store_copy(const struct supervisor *supervisor, struct text *record, struct text *journal);
/* Whether a change of `supervisor->persistent` could not be written yet. */
bool store_owes_persistent(const struct supervisor *supervisor);

/* These only queue what is to be written. */
void store_note(struct supervisor *supervisor, const struct node *node);
void store_forget(struct supervisor *supervisor, const struct node *node);
void store_note_config(struct supervisor *supervisor);
void store_note_all(struct supervisor *supervisor);

/* Writes `supervisor->persistent`, if it has changed. */
void store_save_persistent(struct supervisor *supervisor);
/* That, and appends what is queued to the journal. */
void store_flush(struct supervisor *supervisor);
/* The same, and also rewrites the files if that is due. */
void store_sync(struct supervisor *supervisor);

/* Prepares the line that a new process appends for itself; `line` holds it. False if there can be none. */
bool store_prepare_pid_record(const struct invocation *invocation, struct text *line, struct pid_record *out);
void store_count_pid_record(struct supervisor *supervisor, const struct pid_record *record);
