#include "plan/stack.h"

#include "spec/load.h"

int stack_load(struct inputs *inputs, struct stack *out, struct diag *diag)
{
    *out = (struct stack){0};
    int error = spec_load(inputs, &out->spec, diag);
    if (out->spec) { /* even with errors, so that cycles are reported along with them */
        int plan_error = plan_compile(out->spec, &out->plan, diag);
        error = error ? error : plan_error;
    }
    if (error)
        stack_release(out);
    return error;
}

void stack_release(struct stack *stack)
{
    plan_free(stack->plan);
    spec_free(stack->spec);
    *stack = (struct stack){0};
}
