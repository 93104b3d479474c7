/* Warnings about a service with `listen`. */
#pragma once

#include "spec/spec.h"

void lint_listen(const struct entry *entry, struct diag *diag);
