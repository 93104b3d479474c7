#include "log/journald.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include "log/printable.h"

int journald_connect(int fd)
{
    static const struct sockaddr_un address = {AF_UNIX, "/run/systemd/journal/socket"};
    const char *stream = getenv("JOURNAL_STREAM");
    struct stat info;
    if (!stream || fstat(fd, &info) < 0)
        return -1;
    AUTO_FREE char *own = xasprintf("%ju:%ju", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino);
    int journal = strcmp(stream, own) == 0 ? socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0) : -1;
    if (journal >= 0 && connect(journal, (const struct sockaddr *)&address, sizeof address) < 0)
        close_descriptor(&journal);
    return journal;
}

void journald_add_entry(struct text *out, const char *name, const char *line, size_t length)
{
    text_printf(out, "PRIORITY=6\nSYSLOG_IDENTIFIER=%s\nMESSAGE=", name);
    printable_add_output(out, line, length, false);
    text_add_string(out, "\n");
}
