#include "base/containers.h"
#include "companion.h"
#include "locate.h"

static int run(const struct cli_args *cli)
{
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    if (!state_folder)
        return EXIT_NO_STACK;
    int code = locate_history(state_folder, NULL);
    if (code)
        return code;

    /* By default any free port, so that the dashboard never takes one that a service is about to need. */
    const char *address = flag_value(cli, "listen");
    AUTO_ARRAY const char **hosts = flag_values(cli, "allow-host"), **words = NULL;
    arrput(words, address ? address : "127.0.0.1:0");
    EACH (host, hosts)
        arrput(words, host);
    arrput(words, NULL);
    return exec_companion("coppice-web", state_folder, (char *const *)words);
}

static const struct flag flags[] = {
    {.name = "listen", .value = "HOST:PORT", .help = "Listen here; the default is a free port on 127.0.0.1"},
    {.name = "allow-host", .value = "NAME", .help = "Also answer under this host name; may be repeated"},
    {0},
};

const struct command command_web = {
    .name = "web",
    .summary = "Serve a dashboard, a JSON API and Prometheus metrics",
    .details =
        "Prints the address of a page with the live graph and tree, what each crash would restart, a "
        "timeline, the logs, and buttons to start, stop and restart. It serves until it is interrupted, "
        "through 'down' and the next 'up', and leaves the stack running. While the stack is down, it shows "
        "its history and logs.\n\n"
        "Everything but the empty page needs a bearer token: the value of COPPICE_WEB_TOKEN or, without "
        "that, a random one that is part of the printed address. COPPICE_WEB_READ_TOKEN is a second "
        "token, which can change nothing. It speaks plain HTTP, so reach it from "
        "another machine through SSH or a proxy that adds TLS.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK,
    .flags = flags,
    .run = run,
};
