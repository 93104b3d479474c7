#include "run/pid_file.h"

#include "base/file.h"
#include "proc/membership.h"
#include "run/store.h"

#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

enum { LONGEST_PAUSE_MS = 50 };

struct pid_file_wait {
    struct invocation *invocation;
    void (*on_ready)(void *invocation);
    struct timer timer;
    millis pause;
    bool is_otherwise_ready;
};

/* The number that the file starts with, or 0. A named pipe in its place must not block the loop. */
static pid_t read_pid(const char *path)
{
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
    char text[32] = "";
    long pid = fd >= 0 && read(fd, text, sizeof text - 1) > 0 ? strtol(text, NULL, 10) : 0;
    return pid > 1 && pid <= INT_MAX ? (pid_t)pid : 0;
}

static bool find_main(struct invocation *invocation)
{
    struct process_tree *tree = &invocation->tree;
    if (tree->has_main && !tree->is_adopted)
        return false;
    pid_t pid = read_pid(invocation->service->pid_file);
    /* An earlier supervisor may have found it already. */
    if (tree->has_main)
        return pid == tree->pid;
    /* A stale file may name anybody's process. */
    return pid && membership_of(pid, tree) == MEMBERSHIP_INSIDE && process_tree_follow(tree, pid);
}

static void on_poll(struct timer *timer)
{
    struct pid_file_wait *wait = CONTAINER_OF(timer, struct pid_file_wait, timer);
    struct invocation *invocation = wait->invocation;
    if (!find_main(invocation)) {
        wait->pause = wait->pause * 2 < LONGEST_PAUSE_MS ? wait->pause * 2 : LONGEST_PAUSE_MS;
        timer_set(timer, wait->pause, on_poll);
        return;
    }
    struct unit *unit = invocation->unit;
    invocation->tree.daemonizes = false;
    store_note(unit->supervisor, unit->node);
    store_flush(unit->supervisor);

    void (*on_ready)(void *) = wait->is_otherwise_ready ? wait->on_ready : NULL;
    pid_file_cancel(invocation);
    if (on_ready)
        on_ready(invocation);
}

void pid_file_await(struct invocation *invocation, void (*on_ready)(void *invocation))
{
    if (!invocation->service->pid_file || invocation->pid_file_wait)
        return;
    struct pid_file_wait *wait = invocation->pid_file_wait = xcalloc(1, sizeof *wait);
    *wait = (struct pid_file_wait){.invocation = invocation, .on_ready = on_ready, .pause = 1};
    invocation->tree.daemonizes = true;
    timer_set(&wait->timer, wait->pause, on_poll);
}

bool pid_file_defers_ready(struct invocation *invocation)
{
    if (invocation->pid_file_wait)
        invocation->pid_file_wait->is_otherwise_ready = true;
    return invocation->pid_file_wait;
}

void pid_file_cancel(struct invocation *invocation)
{
    if (invocation->pid_file_wait)
        timer_cancel(&invocation->pid_file_wait->timer);
    free(invocation->pid_file_wait);
    invocation->pid_file_wait = NULL;
}

bool pid_file_describe(const struct invocation *invocation, struct text *out)
{
    if (invocation->pid_file_wait && invocation->tree.has_main)
        text_add_string(out, "its command to exit, as one with a pid_file must");
    else if (invocation->pid_file_wait)
        text_printf(out, "%s to name one of its processes", invocation->service->pid_file);
    return invocation->pid_file_wait;
}
