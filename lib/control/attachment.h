/* The client's side of `attach`: connects this process's standard input and output to a service. */
#pragma once

#include "control/protocol.h"

/* Returns NULL after Ctrl-P Ctrl-Q, at the end of the input, or once the service has ended for good; it stays
 * through restarts. Otherwise returns an error in the protocol's form, which the caller owns. The terminal
 * and the handlers of signals are as they were; a caller that uses curses calls endwin first. */
json_t *attachment_run(const char *state_folder, const char *name);
