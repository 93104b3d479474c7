#include "base/instance_name.h"

#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

char *instance_service(const char *name)
{
    return xasprintf("%.*s", (int)strcspn(name, "@"), name);
}

int instance_number(const char *name)
{
    const char *at = strchr(name, '@');
    return at ? (int)strtol(at + 1, NULL, 10) : 0;
}

bool is_or_is_instance_of(const char *name, const char *service)
{
    size_t length = strlen(service);
    return strncmp(name, service, length) == 0 && (!name[length] || name[length] == '@');
}
