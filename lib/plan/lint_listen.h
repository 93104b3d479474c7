/* Warnings about a service that has `listen`, or needs it. */
#pragma once

#include "spec/spec.h"

void lint_listen(const struct entry *entry, struct diag *diag);
