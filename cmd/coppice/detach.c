#include "detach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/file.h"
#include "command.h"
#include "loop/signals.h"

/* Returns the exit code that comes after the messages, or -1 if none does. It has a pipe of its own, since
 * that of the messages may be full. */
static int relay(int messages, int verdict, int signals, pid_t child)
{
    struct pollfd sources[] = {{messages, POLLIN, 0}, {verdict, POLLIN, 0}, {signals, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR) {
        int signal = sources[2].revents ? signals_read(signals) : 0;
        if (signal && signal != SIGCHLD)
            kill(child, signal);
        char bytes[4096];
        ssize_t length = sources[0].revents ? read(messages, bytes, sizeof bytes) : 0;
        if (length > 0)
            file_write_all(STDERR_FILENO, bytes, (size_t)length);
        else if (sources[0].revents || sources[1].revents)
            return read(verdict, bytes, 1) == 1 ? bytes[0] : -1;
    }
    return -1;
}

static void send_to_nowhere(int fd)
{
    int nowhere = open("/dev/null", O_RDWR);
    if (nowhere != fd) {
        dup2(nowhere, fd);
        close_descriptor(&nowhere);
    }
}

bool detach_begin(int *code)
{
    AUTO_CLOSE int signals = signals_hold();
    int messages[2], verdict[2];
    pid_t child = pipe(messages) < 0 || pipe(verdict) < 0 ? -1 : fork();
    if (child < 0) {
        *code = fail(EXIT_FAILED, "cannot go into the background: %s", strerror(errno));
        return false;
    }
    if (child == 0) {
        setsid();
        close_descriptor(&signals);
        dup2(messages[1], STDERR_FILENO);
        dup2(verdict[1], STDOUT_FILENO);
        send_to_nowhere(STDIN_FILENO);
        return true;
    }
    close(messages[1]);
    close(verdict[1]);
    int status = 0;
    if ((*code = relay(messages[0], verdict[0], signals, child)) < 0) {
        waitpid(child, &status, 0);
        *code = WIFEXITED(status) ? WEXITSTATUS(status)
                                  : fail(EXIT_FAILED, "the supervisor was killed during boot");
    }
    return false;
}

void detach_complete(int code)
{
    file_write_all(STDOUT_FILENO, &(char){(char)code}, 1);
    send_to_nowhere(STDOUT_FILENO);
    send_to_nowhere(STDERR_FILENO);
}
