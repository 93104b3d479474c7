/* Whether this machine has what a service needs. */
#pragma once

#include "spec/spec.h"

/* Looks for the service's user, its folder and its programs, on the PATH that it would get from this
 * process. Returns false after reporting an error. A missing path that a job it waits for may yet make is
 * only a warning. A group always passes. */
bool host_check_service(const struct spec *spec, const struct entry *entry, struct diag *diag);
/* The part of that which warns of each path in its `watch` that does not exist. */
void host_check_watch(const struct entry *entry, struct diag *diag);
