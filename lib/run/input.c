#include "run/input.h"

#include "loop/paths.h"
#include "run/exit.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

/* A new pipe, so that nothing that was sent to the last process reaches this one. */
static const char *make_pipe(const struct slot *slot, struct arena *arena, struct text *problem)
{
    AUTO_FREE char *path = slot_input_path(slot);
    unlink(path);
    /* Opening /dev/stdin checks the mode, whichever user the service is. The folder keeps others out. */
    if (mkfifo(path, 0600) == 0 && chmod(path, 0666) == 0)
        return arena_strdup(arena, path);
    text_printf(problem, "cannot make the pipe %s: %s", path, strerror(errno));
    return NULL;
}

static bool start_relay(struct invocation *invocation, const struct spawn_request *service, int master,
                        struct text *problem)
{
    struct spawn_request relay = {.argv = (const char *[]){"/bin/cat", NULL},
                                  .env = (const char *[]){NULL},
                                  .dir = "/",
                                  .input_fd = master,
                                  .output = service->output,
                                  .hides_errors = true};
    AUTO_CLOSE int writer = service->input ? open(service->input, O_RDWR | O_CLOEXEC) : -1;
    AUTO_CLOSE int reader = writer >= 0 ? open(service->input, O_RDONLY | O_CLOEXEC) : -1;
    if (service->input && reader < 0) {
        text_printf(problem, "cannot open the pipe %s: %s", service->input, strerror(errno));
        return false;
    }
    /* Only the copier of output holds the writing end, so the copier of input ends after it. */
    const char *both_ways[] = {"/bin/sh", "-c", "/bin/cat <&3 >&5 4>&- & exec /bin/cat", NULL};
    int passed[] = {reader, writer, master};
    if (service->input) {
        relay.argv = both_ways;
        relay.passed_fds = passed;
        relay.passed_count = COUNT_OF(passed);
    }
    invocation->relay =
        helper_start(invocation->unit->supervisor->reaper, &relay, exit_on_relay_end, invocation, problem);
    return invocation->relay;
}

static bool open_terminal(struct invocation *invocation, struct launch *launch, int *slave,
                          struct text *problem)
{
    struct spawn_request *request = &launch->request;
    AUTO_CLOSE int master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    *slave = master >= 0 && unlockpt(master) == 0 ? open(ptsname(master), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    struct termios settings;
    if (*slave < 0 || tcgetattr(*slave, &settings) < 0) {
        text_printf(problem, "cannot open a pseudo-terminal: %s", strerror(errno));
        return false;
    }
    if (request->input) {
        settings.c_iflag |= IUTF8;
        ioctl(*slave, TIOCSWINSZ, &(struct winsize){.ws_row = 24, .ws_col = 80});
    } else {
        settings.c_oflag &= ~(tcflag_t)ONLCR;
    }
    tcsetattr(*slave, TCSANOW, &settings);
    if (!start_relay(invocation, request, master, problem))
        return false;
    request->output = arena_strdup(&launch->arena, ptsname(master));
    request->output_is_terminal = true;
    request->input = request->input ? request->output : NULL;
    return true;
}

bool input_prepare(struct invocation *invocation, struct launch *launch, int *held, struct text *problem)
{
    const struct service *service = invocation->service;
    if (service->stdin_open &&
        !(launch->request.input = make_pipe(invocation->slot, &launch->arena, problem)))
        return false;
    return !service->tty || open_terminal(invocation, launch, held, problem);
}

bool input_resize(const struct invocation *invocation, int rows, int columns)
{
    struct winsize size = {.ws_row = (unsigned short)rows, .ws_col = (unsigned short)columns};
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
        AUTO_FREE char *path = path_of_descriptor(invocation->tree.pid, fd);
        struct stat about;
        if (stat(path, &about) < 0 || !S_ISCHR(about.st_mode))
            continue;
        AUTO_CLOSE int terminal = open(path, O_RDONLY | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
        if (terminal >= 0 && ioctl(terminal, TIOCSWINSZ, &size) == 0)
            return true;
    }
    return false;
}
