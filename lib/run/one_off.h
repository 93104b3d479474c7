/* The process of `coppice run`: a service's definition, in the foreground of the caller. */
#pragma once

#include "spec/spec.h"

struct one_off {
    const struct inputs *inputs; /* of the stack, whose environment it gets over the caller's */
    const struct spec *spec;
    const struct entry *entry;
    const char *instance; /* NAME or NAME@N */
    struct strings argv;  /* replaces the service's command, unless it is empty */
};

/* Returns its status, as from wait(2); or -1, with the reason in `problem`. */
int one_off_run(const struct one_off *one_off, struct text *problem);
