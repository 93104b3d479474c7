/* A stack file, loaded and compiled: its spec and its plan. */
#pragma once

#include "plan/plan.h"

struct stack {
    struct spec *spec;
    struct plan *plan;
};

/* On failure, returns a negative errno, with every error in `diag`, and leaves `out` empty. */
int stack_load(struct inputs *inputs, struct stack *out, struct diag *diag);
void stack_release(struct stack *stack);
