#include "temporary_stack.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "control/address.h"
#include "detach.h"
#include "locate.h"
#include "loop/blocking.h"
#include "run/run.h"

#define CLAIM_VARIABLE "COPPICE_RUN_PID"

static pid_t supervisor;
static int supervisor_fd = -1;

enum purpose { NOT_FOR_A_RUN, FOR_OUTER_RUN, FOR_OTHER_RUN };

static enum purpose purpose_of(const char *state_folder)
{
    AUTO_FREE char *socket = xasprintf("%s/" CONTROL_SOCKET, state_folder);
    AUTO_JSON json_t *status = access(socket, F_OK) == 0 ? locate_status(state_folder) : NULL;
    const json_t *run = json_object_get(status, "run_pid");
    const char *outer = getenv(CLAIM_VARIABLE);
    if (!run)
        return NOT_FOR_A_RUN;
    return outer && strtol(outer, NULL, 10) == json_integer_value(run) ? FOR_OUTER_RUN : FOR_OTHER_RUN;
}

/* Returns the purpose of whatever stack is there afterwards. */
static enum purpose await_other(const char *state_folder)
{
    static bool has_said;
    enum purpose purpose = purpose_of(state_folder);
    while (purpose == FOR_OTHER_RUN) {
        if (!has_said)
            note("the stack is up just for another 'coppice run'; waiting for that to end");
        has_said = true;
        AUTO_CLIENT struct client client = CLIENT_CLOSED;
        /* Asked again, since by now the connection may be to its successor. */
        if (client_open(&client, state_folder) == 0 && purpose_of(state_folder) == FOR_OTHER_RUN)
            blocking_read(client.fd, &(char){0}, 1); /* nothing comes but the end */
        purpose = purpose_of(state_folder);
    }
    return purpose;
}

void temporary_stack_await_other(const char *state_folder)
{
    await_other(state_folder);
}

int temporary_stack_take_turn(const char *state_folder)
{
    while (await_other(state_folder) == NOT_FOR_A_RUN) {
        /* A folder that cannot be made is for the supervisor to report. */
        AUTO_FREE char *problem = address_prepare(state_folder);
        AUTO_CLOSE int folder = problem ? -1 : open(state_folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
        if (folder < 0 || flock(folder, LOCK_EX) < 0 || purpose_of(state_folder) != FOR_OTHER_RUN)
            return take_descriptor(&folder);
    }
    return -1;
}

void temporary_stack_claim(void)
{
    AUTO_FREE char *pid = xasprintf("%d", getpid());
    setenv(CLAIM_VARIABLE, pid, true);
}

void temporary_stack_end(void)
{
    close_descriptor(&supervisor_fd);
    if (supervisor > 0)
        waitpid(supervisor, NULL, 0);
    supervisor = 0;
}

static void on_fatal_signal(int number)
{
    temporary_stack_end();
    raise(number);
    _exit(EXIT_KILLED_BY + number); /* as PID 1 */
}

/* A second one ends this process at once, and the stack still stops. */
static void end_on_signals(void)
{
    for (const int *number = (const int[]){SIGINT, SIGTERM, SIGHUP, 0}; *number; number++) {
        struct sigaction action;
        if (sigaction(*number, NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaction(
                *number,
                &(struct sigaction){.sa_handler = on_fatal_signal, .sa_flags = SA_RESETHAND | SA_NODEFER},
                NULL);
    }
}

int temporary_stack_begin(const char *state_folder, const char *name, struct inputs *inputs,
                          struct stack stack)
{
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) < 0 || (supervisor = fork()) < 0)
        return fail(EXIT_FAILED, "cannot start a supervisor: %s", strerror(errno));
    if (supervisor == 0) {
        setsid();
        dup2(ends[1], STDIN_FILENO);
        dup2(ends[1], STDOUT_FILENO);
        /* No names would select everything, and no service has the empty one. */
        struct run_options options = {.state_folder = state_folder,
                                      .name = name,
                                      .boot = {.names = {(const char *[]){"", NULL}, 1}, .stays_up = true},
                                      .boot_timeout = FOREVER,
                                      .is_for_run = true,
                                      .detach = detach_complete};
        _exit(run_stack(&options, inputs, stack));
    }
    close(ends[1]);
    supervisor_fd = ends[0];
    end_on_signals();
    char code;
    return blocking_read(supervisor_fd, &code, 1) == 1 ? code : EXIT_FAILED;
}
