/* One reading of the stack's files. It lasts as long as the core or any process uses it. */
#pragma once

#include "plan/stack.h"

struct config {
    struct stack stack;
    struct text record;             /* of its inputs, until that is stored */
    bool is_reload;                 /* it was read by `reload`, not by `up` */
    char *failed_service, *failure; /* why it is being rolled back; or NULL */
    unsigned references;
};

#define AUTO_CONFIG AUTO(config_release)

/* Takes over `stack`, which was loaded from `inputs`. */
struct config *config_new(struct stack stack, const struct inputs *inputs);
/* NULL if it is invalid, with the errors in `diag`. */
struct config *config_load(struct inputs *inputs, struct diag *diag);
struct config *config_retain(struct config *config);
/* Drops one reference, if `*config` is not NULL, and sets it to NULL. */
void config_release(struct config **config);
