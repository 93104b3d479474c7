#pragma once

#include <errno.h>
#include <stdbool.h>

#include "loop/descriptors.h"

/* Whether this errno says that the supervisor lacks something, and so says nothing about a service. */
static inline bool is_scarcity(int error)
{
    return is_shortage(error) || error == ENOMEM || error == ENOBUFS;
}
