/* Looking up a group of users. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* By name or number. False if there is no such name. */
bool unix_group_find(const char *name, gid_t *out);
