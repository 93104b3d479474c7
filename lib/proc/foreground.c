/* The caller has two children. The *reaper* is the program's parent, in a session of its own, so that it
 * outlives a SIGKILL to the group. The *listener* stays in the group and does nothing: a signal that it has
 * received too was sent to the group, and so has reached the program already. */
#include "proc/foreground.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/exit_code.h"
#include "loop/blocking.h"
#include "proc/procfs.h"

enum { EXIT_NOT_EXECUTABLE = 126, EXIT_NOT_FOUND = 127 };

/* W_EXITCODE, which musl lacks. */
#define WAIT_STATUS(code, signal) ((code) << 8 | (signal))

struct child {
    pid_t pid;
    int fd; /* a socket to the other side, in both processes */
};

struct foreground {
    const struct spawn_request *request;
    struct foreground_limits limits;
    sigset_t mask;               /* as inherited */
    struct sigaction on_sigchld; /* likewise */
    pid_t caller, program;
    struct child reaper, listener;
    int start_pipe[2]; /* the program waits for its end */
};

static sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static void tell(int fd, int number)
{
    blocking_send(fd, &number, sizeof number);
}

static bool hear(int fd, int *number)
{
    return blocking_read(fd, number, sizeof *number) == sizeof *number;
}

static struct child fork_child(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return (struct child){-1, -1};
    pid_t pid = fork();
    close(ends[pid == 0]);
    return (struct child){pid, ends[pid != 0]};
}

static void end_child(struct child *child)
{
    close_descriptor(&child->fd);
    if (child->pid > 0 && kill(child->pid, SIGCONT) == 0)
        waitpid(child->pid, NULL, 0);
}

static _Noreturn void be_program(struct foreground *self)
{
    hear(self->start_pipe[0], &(int){0});
    if (!foreground_limits_enter(&self->limits))
        _exit(EXIT_NOT_EXECUTABLE);
    sigaction(SIGCHLD, &self->on_sigchld, NULL);
    sigprocmask(SIG_SETMASK, &self->mask, NULL);
    struct text problem = {0};
    int error = spawn_in_place(self->request, &problem);
    fprintf(stderr, "coppice: %s\n", problem.bytes);
    _exit(error == -ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
}

static void kill_descendants(void)
{
    for (bool has_killed = true; has_killed;) {
        AUTO_ARRAY pid_t *children = procfs_children(getpid());
        has_killed = false;
        EACH (pid, children) {
            if (kill(pid, SIGKILL) == 0)
                has_killed |= waitpid(pid, NULL, 0) == pid;
        }
    }
}

/* False once the program has ended. */
static bool report_changes(const struct foreground *self)
{
    int status;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        if (pid != self->program)
            continue;
        tell(self->reaper.fd, status == 0 && self->limits.is_exceeded ? WAIT_STATUS(EXIT_FAILED, 0) : status);
        if (getppid() == self->caller && (!WIFSTOPPED(status) || WSTOPSIG(status) == SIGSTOP))
            kill(self->caller, WIFSTOPPED(status) ? SIGSTOP : SIGCONT);
        if (WIFEXITED(status) || WIFSIGNALED(status))
            return false;
    }
    return true;
}

static void await_program_or_caller(struct foreground *self, int changes_fd)
{
    struct pollfd sources[] = {{.fd = changes_fd, .events = POLLIN},
                               {.fd = self->reaper.fd, .events = POLLIN}};
    while (report_changes(self) && !sources[1].revents) {
        blocking_poll(sources, COUNT_OF(sources), foreground_limits_watch(&self->limits, self->program));
        blocking_read(changes_fd, &(struct signalfd_siginfo){0}, sizeof(struct signalfd_siginfo));
    }
}

static _Noreturn void be_reaper(struct foreground *self)
{
    close(self->start_pipe[1]);
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    foreground_limits_open(&self->limits, self->caller);
    sigset_t changes = only(SIGCHLD);
    int changes_fd = signalfd(-1, &changes, SFD_CLOEXEC | SFD_NONBLOCK);
    if (changes_fd >= 0 && (self->program = fork()) == 0)
        be_program(self);
    if (self->program > 0) {
        setsid();
        tell(self->reaper.fd, self->program);
        await_program_or_caller(self, changes_fd);
        kill_descendants();
    }
    foreground_limits_close(&self->limits);
    _exit(EXIT_DONE);
}

static _Noreturn void be_listener(const struct foreground *self)
{
    close(self->start_pipe[1]);
    close(self->reaper.fd);
    for (int number; hear(self->listener.fd, &number);) {
        sigset_t asked = only(number);
        tell(self->listener.fd, sigtimedwait(&asked, NULL, &(struct timespec){0}) == number);
    }
    _exit(EXIT_DONE);
}

static void forward(const struct foreground *self, const struct signalfd_siginfo *received)
{
    int number = (int)received->ssi_signo, was_for_group = false;
    if (number == SIGCHLD || (pid_t)received->ssi_pid == self->reaper.pid)
        return;
    if (number == SIGCONT) { /* a second one does no harm, and the listener may be suspended */
        kill(self->listener.pid, SIGCONT);
    } else {
        tell(self->listener.fd, number);
        hear(self->listener.fd, &was_for_group);
    }
    if (!was_for_group || getpgid(self->program) != getpgrp())
        kill(self->program, number);
}

/* The signal is made pending first: the SIGCONT that follows any later report then cancels it. */
static void suspend(const struct foreground *self, int number)
{
    sigset_t stop = only(number);
    kill(self->caller, number);
    if (blocking_poll(&(struct pollfd){.fd = self->reaper.fd, .events = POLLIN}, 1, 0) > 0) {
        sigtimedwait(&stop, NULL, &(struct timespec){0});
        return;
    }
    sigprocmask(SIG_UNBLOCK, &stop, NULL);
    sigprocmask(SIG_BLOCK, &stop, NULL);
}

static int follow(const struct foreground *self, int signals)
{
    struct pollfd sources[] = {{.fd = self->reaper.fd, .events = POLLIN}, {.fd = signals, .events = POLLIN}};
    while (blocking_poll(sources, COUNT_OF(sources), -1) > 0) {
        struct signalfd_siginfo received;
        int status;
        if (sources[1].revents && blocking_read(signals, &received, sizeof received) > 0)
            forward(self, &received);
        else if (!sources[0].revents)
            continue;
        else if (!hear(self->reaper.fd, &status))
            break;
        else if (WIFEXITED(status) || WIFSIGNALED(status))
            return status;
        else if (WIFSTOPPED(status) && WSTOPSIG(status) != SIGSTOP)
            suspend(self, WSTOPSIG(status));
    }
    kill(self->program, SIGKILL); /* somebody has killed the reaper */
    return SIGKILL;               /* as a wait status, it means killed by that signal */
}

static bool start(struct foreground *self)
{
    if (pipe2(self->start_pipe, O_CLOEXEC) < 0)
        return false;
    if ((self->reaper = fork_child()).pid == 0)
        be_reaper(self);
    if (self->reaper.pid < 0 || !hear(self->reaper.fd, &self->program))
        return false;
    if ((self->listener = fork_child()).pid == 0)
        be_listener(self);
    if (self->listener.pid < 0)
        return false;
    close_descriptor(&self->start_pipe[1]);
    return true;
}

int foreground_run(const struct spawn_request *request, struct foreground_limits limits)
{
    struct foreground self = {.request = request,
                              .limits = limits,
                              .caller = getpid(),
                              .reaper = {-1, -1},
                              .listener = {-1, -1},
                              .start_pipe = {-1, -1}};
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &self.mask);
    sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &self.on_sigchld);
    AUTO_CLOSE int signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    int status = WAIT_STATUS(EXIT_NOT_EXECUTABLE, 0);
    if (signals >= 0 && start(&self))
        status = follow(&self, signals);
    else
        fputs("coppice: cannot create a process\n", stderr);
    end_child(&self.listener);
    end_child(&self.reaper);
    close_descriptor(&self.start_pipe[0]);
    close_descriptor(&self.start_pipe[1]);
    /* They were meant for the program. */
    while (sigtimedwait(&all, NULL, &(struct timespec){0}) > 0)
        continue;
    sigprocmask(SIG_SETMASK, &self.mask, NULL);
    return status;
}

int foreground_pass_on(int status)
{
    if (!WIFSIGNALED(status))
        return WEXITSTATUS(status);
    sigset_t fatal = only(WTERMSIG(status));
    prctl(PR_SET_DUMPABLE, 0); /* the core that matters is the program's */
    sigaction(WTERMSIG(status), &(struct sigaction){.sa_handler = SIG_DFL}, NULL);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    raise(WTERMSIG(status));
    return EXIT_KILLED_BY + WTERMSIG(status);
}
