/* The end of the stack. */
#pragma once

#include "core/state.h"

/* `culprit` may be NULL. */
void shutdown_begin(struct core *core, enum ending ending, struct node *culprit);
/* Fails the boot on account of this node, if a failure means that now. True if it does. */
bool shutdown_if_booting(struct core *core, struct node *culprit);
/* Ends the stack if each service that --exit-with names has exited, or waits for one of them that has failed.
 */
void shutdown_if_all_exited(struct core *core);
/* Ends the stack if a transaction is about to stop one of them. */
void shutdown_if_interrupted(struct core *core);
/* Notes that a domain has ended because an intrinsic group in it gave up. */
void shutdown_note_domain_gave_up(struct core *core);
