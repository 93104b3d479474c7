#include "run/birth.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <termios.h>
#include <unistd.h>

/* A pseudo-terminal would hang up if the supervisor were killed, so a process of its own holds the far side
 * and copies from it to the pipe. Returns the near side, or -1. */
static int open_terminal(struct unit *unit, struct launch *launch, struct text *problem)
{
    AUTO_CLOSE int far = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC);
    int near = far >= 0 && unlockpt(far) == 0 ? open(ptsname(far), O_RDWR | O_NOCTTY | O_CLOEXEC) : -1;
    struct termios settings;
    if (near < 0 || tcgetattr(near, &settings) < 0) {
        text_printf(problem, "cannot open a pseudo-terminal: %s", strerror(errno));
        close_descriptor(&near);
        return -1;
    }
    settings.c_oflag &= ~(tcflag_t)ONLCR;
    tcsetattr(near, TCSANOW, &settings);
    struct spawn_request relay = {.argv = (const char *[]){"/bin/cat", NULL},
                                  .env = (const char *[]){NULL},
                                  .dir = "/",
                                  .input_fd = far,
                                  .output = launch->request.output,
                                  .hides_errors = true};
    unit->relay = helper_start(unit->supervisor->reaper, &relay, unit_on_relay_end, unit, problem);
    if (!unit->relay)
        close_descriptor(&near);
    launch->request.output = arena_strdup(&launch->arena, ptsname(far));
    return near;
}

static bool prepare(struct birth *birth)
{
    struct unit *unit = birth->unit;
    const struct service *service = unit->service;
    struct launch *launch = &birth->launch;
    /* A child that was added by hand has its whole command in `args`. */
    char **args = unit->node->entry ? unit->node->args : NULL;
    if (!unit_prepare(unit, &service->command, args, launch, &birth->problem) ||
        !unit_listen(unit, &birth->problem))
        return false;
    if (service->ready->kind == PROBE_NOTIFY)
        launch_set(launch, "NOTIFY_SOCKET", unit_notify_address(unit).text);
    launch->request.output = unit_pipe_path(unit, &launch->arena);
    if (service->tty && (birth->terminal = open_terminal(unit, launch, &birth->problem)) < 0)
        return false;
    unit->uid = launch->request.account ? launch->request.account->uid : geteuid();
    unit_hand_over_output(unit, &launch->request);
    if (journal_announce(&unit->supervisor->journal, unit->node, &birth->draft, &birth->pid_record))
        launch->request.pid_record = &birth->pid_record;
    return true;
}

static void deliver(struct task *task)
{
    struct birth *birth = CONTAINER_OF(task, struct birth, task);
    process_tree_spawn(&birth->unit->tree, &birth->launch.request, &birth->problem);
}

void birth_begin(struct birth *birth, struct unit *unit)
{
    *birth = (struct birth){.unit = unit, .task.run = deliver, .terminal = -1};
    capture_forget_tail(&unit->capture);
    if (!prepare(birth))
        return;
    process_tree_begin(&unit->tree, unit->supervisor->reaper);
    unit->tree.recurs = !unit->node->is_job;
    thread_pool_add(unit->supervisor->threads, &birth->task);
}

void birth_end(struct birth *birth)
{
    struct unit *unit = birth->unit;
    journal_announced(&unit->supervisor->journal, &birth->pid_record);
    if (birth->problem.length) {
        helper_cancel(&unit->relay);
        unit_rest(unit); /* the next try gets a new pipe, in case somebody has removed this one */
    } else {
        process_tree_register(&unit->tree);
    }
    close_descriptor(&birth->terminal);
    text_release(&birth->draft);
    launch_release(&birth->launch);
}
