/* The operation `start_needs`: brings up what a service needs, without the service. */
#pragma once

#include "run/request.h"

void needs_serve(const struct control_request *request);
