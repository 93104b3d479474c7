#include "control/terminal.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "base/file.h"
#include "loop/blocking.h"

/* Undoes what a program may have switched on: the alternate screen, colours, a hidden cursor, bracketed
 * paste, reports of the mouse, and the modes of the keypad. */
#define RESET                                                                                                \
    "\033[?1047l\033[0m\033[?25h\033[?2004l\033[?1000l\033[?1002l\033[?1003l\033[?1006l\033[?1l\033>"

static const int caught[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGTSTP, SIGCONT, SIGWINCH};

static struct {
    bool is_borrowed, needs_reset;
    volatile sig_atomic_t was_resized;
    struct termios original, ours;
    struct sigaction actions[COUNT_OF(caught)];
    pid_t restorer;
    int restorer_fd;
} terminal;

/* Unless somebody else, such as a shell, has set it since. */
static void restore(void)
{
    struct termios now;
    if (tcgetattr(STDIN_FILENO, &now) < 0 || now.c_lflag != terminal.ours.c_lflag ||
        now.c_iflag != terminal.ours.c_iflag)
        return;
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal.original);
    if (terminal.needs_reset)
        file_write_all(STDOUT_FILENO, RESET, strlen(RESET));
}

static void on_signal(int number)
{
    int error = errno;
    if (number != SIGCONT && number != SIGWINCH) {
        struct sigaction handler;
        restore();
        sigaction(number, &(struct sigaction){.sa_handler = SIG_DFL}, &handler);
        raise(number); /* returns only from a suspension */
        sigaction(number, &handler, NULL);
    }
    if (number != SIGWINCH)
        tcsetattr(STDIN_FILENO, TCSANOW, &terminal.ours);
    terminal.was_resized = true;
    errno = error;
}

/* No handler sees SIGKILL, so a child waits for the end of this process. */
static void start_restorer(void)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0)
        return;
    sigset_t all, before;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &before);
    if ((terminal.restorer = fork()) == 0) {
        setpgid(0, 0);
        close(ends[1]);
        blocking_read(ends[0], &(char){0}, 1);
        restore();
        _exit(0);
    }
    sigprocmask(SIG_SETMASK, &before, NULL);
    close(ends[0]);
    terminal.restorer_fd = ends[1];
}

void terminal_borrow(enum terminal_mode mode)
{
    terminal_give_back();
    /* In the background this suspends the process, which would otherwise save the settings of the shell. */
    if (tcdrain(STDIN_FILENO) < 0 || tcgetattr(STDIN_FILENO, &terminal.original) < 0)
        return;
    terminal.ours = terminal.original;
    if (mode == TERMINAL_RAW) {
        cfmakeraw(&terminal.ours);
    } else {
        terminal.ours.c_iflag &= ~(tcflag_t)IXON;
        terminal.ours.c_cc[VEOL] = KEY_CTRL_P;
        terminal.ours.c_cc[VEOL2] = KEY_CTRL_Q;
    }
    terminal.is_borrowed = true;
    terminal.needs_reset = mode == TERMINAL_RAW && isatty(STDOUT_FILENO);
    terminal.restorer_fd = terminal.restorer = -1;
    start_restorer();
    for (size_t index = 0; index < COUNT_OF(caught); index++) {
        sigaction(caught[index], NULL, &terminal.actions[index]);
        if (terminal.actions[index].sa_handler != SIG_IGN)
            sigaction(caught[index],
                      &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART | SA_NODEFER},
                      NULL);
    }
    tcsetattr(STDIN_FILENO, TCSANOW, &terminal.ours);
}

void terminal_give_back(void)
{
    if (!terminal.is_borrowed)
        return;
    terminal.is_borrowed = false;
    restore();
    for (size_t index = 0; index < COUNT_OF(caught); index++)
        sigaction(caught[index], &terminal.actions[index], NULL);
    if (terminal.restorer > 0 && kill(terminal.restorer, SIGKILL) == 0)
        waitpid(terminal.restorer, NULL, 0);
    close_descriptor(&terminal.restorer_fd);
}

int terminal_poll(struct pollfd *fds, nfds_t count, int timeout_ms, bool *was_resized)
{
    sigset_t resize, before;
    sigemptyset(&resize);
    sigaddset(&resize, SIGWINCH);
    sigprocmask(SIG_BLOCK, &resize, &before);
    struct timespec timeout = {timeout_ms / 1000, timeout_ms % 1000 * 1000000L};
    int ready = terminal.was_resized ? -1 : ppoll(fds, count, timeout_ms < 0 ? NULL : &timeout, &before);
    *was_resized = terminal.was_resized;
    terminal.was_resized = false;
    sigprocmask(SIG_SETMASK, &before, NULL);
    return ready;
}
