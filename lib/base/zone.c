#include "base/zone.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool zone_exists(const char *name)
{
    static const char magic[4] = {'T', 'Z', 'i', 'f'};
    if (strcmp(name, "UTC") == 0) /* it needs no database */
        return true;
    if (*name == '/' || strchr(name, '.') || strlen(name) > NAME_MAX)
        return false;
    const char *folder = getenv("TZDIR");
    AUTO_FREE char *path = xasprintf("%s/%s", folder && *folder ? folder : "/usr/share/zoneinfo", name);
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_CLOEXEC);
    char start[sizeof magic];
    return fd >= 0 && read(fd, start, sizeof start) == sizeof start &&
           memcmp(start, magic, sizeof magic) == 0;
}

static time_t local_offset(time_t time)
{
    struct tm parts;
    tzset();
    return localtime_r(&time, &parts) ? parts.tm_gmtoff : 0;
}

time_t zone_offset(const char *name, time_t time)
{
    if (!name)
        return local_offset(time);
    /* The C library takes a zone only from the environment. That is swapped whole, for a static one, because
     * setenv may free what another thread is reading. */
    static char zone[sizeof "TZ=" + NAME_MAX], folder[sizeof "TZDIR=" + PATH_MAX];
    static char *environment[] = {zone, folder, NULL};
    const char *own_folder = getenv("TZDIR");
    snprintf(zone, sizeof zone, "TZ=%s", name);
    snprintf(folder, sizeof folder, "TZDIR=%s", own_folder ? own_folder : "");
    char **own = environ;
    environ = environment;
    time_t offset = local_offset(time);
    environ = own;
    tzset();
    return offset;
}
