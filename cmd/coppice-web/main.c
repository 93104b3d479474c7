/* The dashboard's server, which `coppice web` executes: coppice-web HOST:PORT [ALLOWED_HOST...] */
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "listener.h"
#include "loop/descriptors.h"
#include "server.h"

/* A token that the user supplied is not printed, because this output may be logged. */
static bool print_url(const struct listener *listener, const struct access *access)
{
    if (!listener->is_loopback)
        fputs("coppice: other machines can reach this address, and the token travels unencrypted\n", stderr);
    if (access->token_is_random)
        printf("%s#token=%s\n", listener->url, access->token);
    else
        puts(listener->url);
    return fflush(stdout) == 0 && !ferror(stdout);
}

static enum exit_code serve(struct server *server, const struct listener *listener)
{
    /* Each connection, and each log that is followed, takes a descriptor. */
    descriptors_raise_limit();

    sigset_t stop_signals;
    sigemptyset(&stop_signals);
    sigaddset(&stop_signals, SIGINT);
    sigaddset(&stop_signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &stop_signals, NULL);
    signal(SIGPIPE, SIG_IGN);

    struct MHD_Daemon *daemon = server_start(server, listener->fd);
    if (!daemon) {
        fprintf(stderr, "coppice: cannot start the HTTP server: %s\n", strerror(errno));
        return EXIT_FAILED;
    }
    bool printed = print_url(listener, &server->access);
    if (printed)
        sigwait(&stop_signals, &(int){0});
    else
        fprintf(stderr, "coppice: cannot print the address: %s\n", strerror(errno));

    /* Lets a second signal end the program, in case a request is stuck on a hung supervisor. */
    pthread_sigmask(SIG_UNBLOCK, &stop_signals, NULL);
    MHD_stop_daemon(daemon);
    return printed ? EXIT_DONE : EXIT_FAILED;
}

static enum exit_code run(struct server *server, const char *address, char **allowed_hosts)
{
    if (!access_choose_tokens(&server->access))
        return EXIT_USAGE;
    for (char **host = allowed_hosts; *host; host++)
        if (!access_allow_host(&server->access, *host))
            return EXIT_USAGE;

    AUTO(listener_release) struct listener listener = {0};
    enum exit_code code = web_listener_open(&listener, address);
    if (code)
        return code;
    arrput(server->access.hosts, xstrdup(listener.host));
    return serve(server, &listener);
}

int main(int argc, char **argv)
{
    struct server server = {.state_folder = getenv("COPPICE_STATE_DIR")};
    if (argc < 2 || argv[1][0] == '-' || !server.state_folder) {
        fputs("coppice-web: run this as 'coppice web'\n", stderr);
        return EXIT_USAGE;
    }
    enum exit_code code = run(&server, argv[1], argv + 2);
    access_release(&server.access);
    return (int)code;
}
