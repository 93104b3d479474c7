#include "loop/signals.h"

#include <signal.h>
#include <stdbool.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "base/memory.h"

static sigset_t ignored; /* at the start; remembered across a fork */

/* A shared library may start threads as it loads, as OpenBLAS does under igraph. One that does not block a
 * signal would take it from the signalfd. So all are blocked while libraries load, and their threads inherit
 * that. */
static sigset_t mask_at_start;
static bool is_masked_for_libraries; /* musl runs no .preinit_array */

static void before_libraries(void)
{
    sigset_t all;
    sigfillset(&all);
    is_masked_for_libraries = sigprocmask(SIG_SETMASK, &all, &mask_at_start) == 0;
}

__attribute__((used, section(".preinit_array"))) static void (*const preinit)(void) = before_libraries;

__attribute__((constructor)) static void after_libraries(void)
{
    if (is_masked_for_libraries)
        sigprocmask(SIG_SETMASK, &mask_at_start, NULL);
}

static void on_readable(struct fd_watch *watch, int events)
{
    (void)events;
    struct signals *signals = CONTAINER_OF(watch, struct signals, watch);
    struct signalfd_siginfo received[8];
    ssize_t length = read(watch->fd, received, sizeof received);
    for (ssize_t index = 0; index < length / (ssize_t)sizeof *received; index++)
        signals->on_signal(signals, (int)received[index].ssi_signo, (pid_t)received[index].ssi_pid);
}

int signals_hold(void)
{
    /* An ignored signal would stay ignored in every service; a blocked one is as harmless here. */
    sigset_t blocked, delivered;
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&ignored, number);
    }
    sigemptyset(&delivered);
    for (const int *number = (const int[]){SIGCHLD, SIGTERM, SIGINT, 0}; *number; number++)
        sigaddset(&delivered, *number);
    for (const int *number = (const int[]){SIGHUP, SIGQUIT, 0}; *number; number++) {
        if (!sigismember(&ignored, *number))
            sigaddset(&delivered, *number);
    }
    sigorset(&blocked, &ignored, &delivered);
    for (const int *number = (const int[]){SIGPIPE, SIGXFSZ, SIGUSR1, SIGUSR2, 0}; *number; number++)
        sigaddset(&blocked, *number);
    sigprocmask(SIG_BLOCK, &blocked, NULL);
    for (int number = 1; number < NSIG; number++) {
        if (sigismember(&ignored, number))
            sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    }
    return signalfd(-1, &delivered, SFD_CLOEXEC);
}

void signals_ignore_again(bool ignores)
{
    for (const int *number = (const int[]){SIGHUP, SIGQUIT, 0}; *number; number++)
        if (sigismember(&ignored, *number))
            sigaction(*number, &(struct sigaction){.sa_handler = ignores ? SIG_IGN : SIG_DFL}, NULL);
}

int signals_open(struct signals *signals, int fd)
{
    return fd_watch_open(&signals->watch, fd, UV_READABLE, on_readable);
}

int signals_read(int fd)
{
    struct signalfd_siginfo received;
    return read(fd, &received, sizeof received) > 0 ? (int)received.ssi_signo : 0;
}
