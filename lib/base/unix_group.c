#include "base/unix_group.h"

#include <grp.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

bool unix_group_find(const char *name, gid_t *out)
{
    const struct group *entry = getgrnam(name);
    unsigned long long number = strtoull(name, NULL, 10);
    *out = entry ? entry->gr_gid : (gid_t)number;
    return entry || (name[0] && !name[strspn(name, "0123456789")] && number < UINT32_MAX);
}
