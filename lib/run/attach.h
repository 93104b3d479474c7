/* The operations `attach` and `resize`. An `attach` stays unanswered, in its invocation's `attached`, until
 * the process or the client has gone. */
#pragma once

#include "run/request.h"

void attach_serve(const struct control_request *request);
void attach_serve_resize(const struct control_request *request);
