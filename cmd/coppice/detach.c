#include "detach.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/exit_code.h"
#include "base/file.h"
#include "fail.h"
#include "loop/signals.h"

/* Copies the child's messages to standard error, and forwards signals to it. Returns the exit code that it
 * sends, or -1 if it sends none. The code has its own pipe, because the messages' pipe may be full. */
static int relay(int messages, int exit_code_pipe, int signals, pid_t child)
{
    struct pollfd sources[] = {{messages, POLLIN, 0}, {exit_code_pipe, POLLIN, 0}, {signals, POLLIN, 0}};
    while (poll(sources, COUNT_OF(sources), -1) >= 0 || errno == EINTR) {
        int signal = sources[2].revents ? signals_read(signals) : 0;
        if (signal && signal != SIGCHLD)
            kill(child, signal);
        char bytes[4096];
        ssize_t length = sources[0].revents ? read(messages, bytes, sizeof bytes) : 0;
        if (length > 0)
            file_write_all(STDERR_FILENO, bytes, (size_t)length);
        else if (sources[0].revents || sources[1].revents)
            return read(exit_code_pipe, bytes, 1) == 1 ? bytes[0] : -1;
    }
    return -1;
}

static void redirect_to_null(int fd)
{
    int null_fd = open("/dev/null", O_RDWR);
    if (null_fd != fd) {
        dup2(null_fd, fd);
        close_descriptor(&null_fd);
    }
}

bool detach_begin(int *code)
{
    AUTO_CLOSE int signals = signals_hold();
    int messages[2], exit_code_pipe[2];
    pid_t child = pipe(messages) < 0 || pipe(exit_code_pipe) < 0 ? -1 : fork();
    if (child < 0) {
        *code = fail(EXIT_FAILED, "cannot go into the background: %s", strerror(errno));
        return false;
    }
    if (child == 0) {
        setsid();
        close_descriptor(&signals);
        dup2(messages[1], STDERR_FILENO);
        dup2(exit_code_pipe[1], STDOUT_FILENO);
        redirect_to_null(STDIN_FILENO);
        return true;
    }
    close(messages[1]);
    close(exit_code_pipe[1]);
    int status = 0;
    if ((*code = relay(messages[0], exit_code_pipe[0], signals, child)) < 0) {
        waitpid(child, &status, 0);
        *code = WIFEXITED(status) ? WEXITSTATUS(status)
                                  : fail(EXIT_FAILED, "the supervisor was killed during boot");
    }
    return false;
}

void detach_complete(int code)
{
    file_write_all(STDOUT_FILENO, &(char){(char)code}, 1);
    redirect_to_null(STDOUT_FILENO);
    redirect_to_null(STDERR_FILENO);
}
