#pragma once

#include <errno.h>
#include <stdbool.h>

/* Whether this errno says that the supervisor lacks something, and so says nothing about a service. */
static inline bool is_scarcity(int error)
{
    return error == EMFILE || error == ENFILE || error == ENOSPC || error == EDQUOT || error == EAGAIN ||
           error == ENOMEM || error == ENOBUFS;
}
