#include "convert/import/other_formats.h"

#include <fnmatch.h>
#include <string.h>

#include "convert/import/lines.h"

#define NOT_READ ", which 'import' does not read; "

static const struct {
    const char *lines[8]; /* patterns for fnmatch */
    const char *refusal;
} formats[] = {
    {{"\\[Unit]", "\\[Service]", "\\[Timer]", "\\[Socket]"},
     "this is a systemd unit" NOT_READ "write a service with its ExecStart as 'command'"},
    {{"\\[daemons.*", "\\[daemons]"},
     "this is a pitchfork file" NOT_READ "write a service for each daemon, with its 'run' as 'command'"},
    {{"procs:*", "\"procs\"*:*", "{*\"procs\"*:*"},
     "this is an mprocs file" NOT_READ "write 'services' for 'procs', and 'command' for 'shell' or 'cmd'"},
    {{"apps:*", "apps :*", "\"apps\"*:*", "{*\"apps\"*:*", "module.exports*", "export default*"},
     "this is a pm2 file" NOT_READ "write a service for each app, with its 'script' and 'args' as 'command'"},
};

static const char *const readable[] = {"services:*", "processes:*", "*\"services\"*:*", "*\"processes\"*:*",
                                       NULL};

static bool matches(const char *const *patterns, const char *line)
{
    while (*patterns && fnmatch(*patterns, line, 0) != 0)
        patterns++;
    return *patterns;
}

const char *other_format_refusal(const struct text *contents)
{
    enum { ENOUGH = 200 };
    const char *refusal = NULL;
    for (struct lines lines = lines_open("", contents); lines_next(&lines, "#;");) {
        AUTO_FREE char *line =
            xasprintf("%.*s", lines.length < ENOUGH ? (int)lines.length : ENOUGH, lines.start);
        if (matches(readable, line))
            return NULL;
        for (size_t i = 0; i < COUNT_OF(formats) && !refusal; i++)
            refusal = matches(formats[i].lines, line) ? formats[i].refusal : NULL;
    }
    return refusal;
}
