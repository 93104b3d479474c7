#include "proc/spawn.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/close_range.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "proc/clone.h"
#include "proc/procfs.h"

/* The child makes system calls directly: glibc's wrappers would act on the threads of the parent, whose
 * memory it shares. */

enum step {
    STEP_CGROUP,
    STEP_DESCRIPTORS,
    STEP_OUTPUT,
    STEP_LIMIT,
    STEP_NICE,
    STEP_OOM_SCORE,
    STEP_GROUP,
    STEP_USER,
    STEP_DIR,
    STEP_EXEC
};

struct child {
    const struct spawn_request *request;
    struct spawn_marks marks;
    bool moves_itself, shares_descriptors;

    /* What it tells its parent. */
    millis born;
    enum step step;
    int error;
    const char *limit;
    char program[PATH_MAX];
    bool program_exists;
};

IN_CHILD static char *put(char *end, const char *string)
{
    while (*string)
        *end++ = *string++;
    return end;
}

IN_CHILD static char *put_number(char *end, int64_t number)
{
    int64_t unit = 1;
    while (number / unit >= 10)
        unit *= 10;
    for (; unit; unit /= 10)
        *end++ = (char)('0' + number / unit % 10);
    return end;
}

IN_CHILD static void announce(struct child *child, struct pid_record *pid_record)
{
    char rest[128];
    char *end = put(put_number(rest, syscall(SYS_getpid)), pid_record->between);
    end = put(put_number(end, child->born), pid_record->after);
    struct iovec parts[] = {pid_record->before, {rest, (size_t)(end - rest)}};
    long length = syscall(SYS_writev, pid_record->fd, parts, 2);
    pid_record->written = length == (long)(parts[0].iov_len + parts[1].iov_len) ? length : -1;
}

IN_CHILD static bool take_marks(struct child *child)
{
    child->step = STEP_CGROUP;
    if (child->moves_itself) {
        long members = syscall(SYS_openat, child->marks.cgroup_fd, "cgroup.procs", O_WRONLY | O_CLOEXEC);
        bool moved = members >= 0 && syscall(SYS_write, members, "0", 1) == 1;
        if (members >= 0)
            syscall(SYS_close, members);
        return moved;
    }
    struct rlimit limit;
    if (child->marks.tag && syscall(SYS_prlimit64, 0, TAG_RESOURCE, NULL, &limit) == 0) {
        limit.rlim_cur = child->marks.tag;
        syscall(SYS_prlimit64, 0, TAG_RESOURCE, &limit, NULL); /* if it fails, the session still tells */
    }
    return true;
}

/* Standard output is write-only, because programs take a readable one for a broken pipe. The process also
 * holds the reading end, so that it gets no SIGPIPE while there is no supervisor. */
IN_CHILD static bool open_pipe(const char *path)
{
    long reader = syscall(SYS_openat, AT_FDCWD, path, O_RDONLY | O_NONBLOCK);
    if (reader < 0)
        return false;
    /* The limit on open files may be lower still. */
    for (int fd = SPAWN_READER_FD; syscall(SYS_dup3, reader, fd, 0) < 0; fd--) {
        if (errno != EBADF)
            return false;
    }
    syscall(SYS_close, reader);
    return syscall(SYS_openat, AT_FDCWD, path, O_WRONLY) >= 0;
}

IN_CHILD static bool open_output(const struct spawn_request *request)
{
    if (!request->output)
        return syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY) >= 0;
    if (!request->output_is_terminal)
        return open_pipe(request->output);
    long terminal = syscall(SYS_openat, AT_FDCWD, request->output, O_RDWR | O_NOCTTY);
    if (terminal >= 0 && request->account) /* so that it can open /dev/stdout */
        syscall(SYS_fchown, terminal, request->account->uid, -1);
    return terminal >= 0;
}

IN_CHILD static bool open_input(const struct spawn_request *request)
{
    if (request->input)
        return syscall(SYS_openat, AT_FDCWD, request->input, O_RDWR) >= 0;
    return (request->input_fd ? syscall(SYS_dup, request->input_fd)
                              : syscall(SYS_openat, AT_FDCWD, "/dev/null", O_RDONLY)) >= 0;
}

/* Each descriptor gets the lowest free number. */
IN_CHILD static bool open_descriptors(struct child *child)
{
    const struct spawn_request *request = child->request;
    child->step = STEP_DESCRIPTORS;
    if (child->shares_descriptors) {
        /* Only what stays open is copied, so the cost does not grow with the supervisor's table. */
        if (syscall(SYS_close_range, 0, ~0U, CLOSE_RANGE_UNSHARE) < 0)
            return false;
    } else {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            syscall(SYS_close, fd);
    }
    if (!open_input(request))
        return false;

    child->step = STEP_OUTPUT;
    if (!open_output(request))
        return false;
    return (request->hides_errors ? syscall(SYS_openat, AT_FDCWD, "/dev/null", O_WRONLY)
                                  : syscall(SYS_dup, STDOUT_FILENO)) >= 0;
}

/* One may have the number that another, or the pipe's reading end, is to get. */
IN_CHILD static void move_passed_aside(const struct spawn_request *request)
{
    for (int *fd = request->passed_fds; fd && fd < request->passed_fds + request->passed_count; fd++)
        *fd = (int)syscall(SYS_fcntl, *fd, F_DUPFD_CLOEXEC, SPAWN_READER_FD + 1);
}

IN_CHILD static bool pass_descriptors(struct child *child)
{
    const struct spawn_request *request = child->request;
    int first = STDERR_FILENO + 1, count = (int)request->passed_count, *fds = request->passed_fds;
    child->step = STEP_DESCRIPTORS;
    if (request->own_pid)
        *put_number(request->own_pid, syscall(SYS_getpid)) = '\0';
    for (int index = 0; index < count; index++)
        if (syscall(SYS_dup3, fds[index], first + index, 0) < 0)
            return false;
    return true;
}

IN_CHILD static bool set_limits(struct child *child)
{
    child->step = STEP_LIMIT;
    for (size_t index = 0; index < child->request->limit_count; index++) {
        const struct resource_limit *limit = &child->request->limits[index];
        child->limit = limit->name;
        if (syscall(SYS_prlimit64, 0, limit->resource, &limit->value, NULL) < 0)
            return false;
    }
    return true;
}

/* The score belongs to the memory, which the child borrows; but Linux keeps a vforked child's apart. */
IN_CHILD static bool set_oom_score(int score)
{
    char digits[16] = "-";
    const char *end = score < 0 ? put_number(digits + 1, -score) : put_number(digits, score);
    long fd = syscall(SYS_openat, AT_FDCWD, "/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    return fd >= 0 && syscall(SYS_write, fd, digits, end - digits) > 0;
}

/* Before the change of user, because lowering either number takes privilege. */
IN_CHILD static bool apply_settings(struct child *child)
{
    const struct spawn_request *request = child->request;
    if (request->umask.is_set)
        syscall(SYS_umask, request->umask.value);
    child->step = STEP_NICE;
    if (request->nice.is_set && syscall(SYS_setpriority, PRIO_PROCESS, 0, request->nice.value) < 0)
        return false;
    child->step = STEP_OOM_SCORE;
    return !request->oom_score_adj.is_set || set_oom_score(request->oom_score_adj.value);
}

IN_CHILD static bool become_user(struct child *child)
{
    const struct spawn_request *request = child->request;
    const struct account *account = request->account;
    child->step = STEP_GROUP;
    if (request->group && syscall(SYS_setgid, request->gid) < 0)
        return false;
    child->step = STEP_USER;
    return !account || account->uid == (uid_t)syscall(SYS_geteuid) ||
           (syscall(SYS_setgroups, account->group_count, account->groups) == 0 &&
            (request->group || syscall(SYS_setgid, account->gid) == 0) &&
            syscall(SYS_setuid, account->uid) == 0);
}

IN_CHILD static bool enter_dir(struct child *child)
{
    child->step = STEP_DIR;
    return syscall(SYS_chdir, child->request->dir) == 0;
}

IN_CHILD static bool take_attributes(struct child *child)
{
    return apply_settings(child) && set_limits(child) && become_user(child) && enter_dir(child);
}

/* Tries the program in the first folder of a list, and returns where that folder's name ends. */
IN_CHILD static const char *execute_in(struct child *child, const char *folders)
{
    char *end = child->program, *limit = child->program + sizeof child->program - 2;
    for (; *folders && *folders != ':'; folders++) {
        if (end < limit)
            *end++ = *folders;
    }
    if (end > child->program)
        *end++ = '/';
    for (const char *name = child->request->argv[0]; *name && end < limit; name++)
        *end++ = *name;
    *end = '\0';
    syscall(SYS_execve, child->program, child->request->argv, child->request->env);
    int error = errno;
    child->program_exists = syscall(SYS_faccessat, AT_FDCWD, child->program, F_OK) == 0;
    errno = error;
    return folders;
}

IN_CHILD static void execute(struct child *child)
{
    child->step = STEP_EXEC;
    for (const char *letter = child->request->argv[0]; *letter; letter++) {
        if (*letter == '/') {
            execute_in(child, "");
            return;
        }
    }
    bool was_denied = false;
    for (const char *folders = child->request->search_path;; folders++) {
        folders = execute_in(child, folders);
        if (child->program_exists && errno != EACCES)
            return;
        was_denied |= child->program_exists;
        if (!*folders)
            break;
    }
    child->program_exists = false;
    errno = was_denied ? EACCES : ENOENT;
}

IN_CHILD static int run_child(void *argument)
{
    struct child *child = argument;
    struct timespec now;
    syscall(SYS_clock_gettime, CLOCK_BOOTTIME, &now);
    child->born = now.tv_sec * 1000 + now.tv_nsec / 1000000;

    /* Until it closes its descriptors it holds the stack's lock, so no later supervisor can miss it. */
    if (take_marks(child)) {
        syscall(SYS_setsid);
        if (child->request->pid_record)
            announce(child, child->request->pid_record);
        move_passed_aside(child->request);
        if (pass_descriptors(child) && open_descriptors(child) && take_attributes(child)) {
            const uint64_t no_signals = 0;
            syscall(SYS_rt_sigprocmask, SIG_SETMASK, &no_signals, NULL, sizeof no_signals);
            execute(child);
        }
    }
    child->error = errno;
    return 127;
}

static void explain_exec(const struct child *child, struct text *problem)
{
    const char *name = child->request->argv[0];
    text_printf(problem, "cannot run '%s': ", child->program_exists ? child->program : name);
    if (child->error == ENOENT && child->program_exists)
        text_add_string(problem, "its interpreter is not found; see its #! line, which must not end in CRLF");
    else if (child->error == ENOENT && !strchr(name, '/') && strchr(name, ' '))
        text_add_string(problem, "not found; give each word by itself, or a shell's line to sh -c");
    else if (child->error == ENOENT && !strchr(name, '/'))
        text_printf(problem, "not found on PATH (%s)", child->request->search_path);
    else if (child->error == ENOEXEC)
        text_add_string(problem, "it is no program for this machine, nor a script with a #! line");
    else
        text_add_string(problem, strerror(child->error));
}

static void explain(const struct child *child, struct text *problem)
{
    const struct spawn_request *request = child->request;
    switch (child->step) {
    case STEP_CGROUP:
        text_add_string(problem, "cannot enter its cgroup");
        break;
    case STEP_DESCRIPTORS:
        text_add_string(problem, "cannot set up its descriptors");
        break;
    case STEP_OUTPUT:
        text_printf(problem, "cannot open '%s' for its output",
                    request->output ? request->output : "/dev/null");
        break;
    case STEP_LIMIT:
        text_printf(problem, "cannot set the limit %s", child->limit);
        break;
    case STEP_NICE:
        text_printf(problem, "cannot set nice to %d", request->nice.value);
        break;
    case STEP_OOM_SCORE:
        text_printf(problem, "cannot set oom_score_adj to %d", request->oom_score_adj.value);
        break;
    case STEP_GROUP:
        text_printf(problem, "cannot take the group '%s'", request->group);
        break;
    case STEP_USER:
        text_printf(problem, "cannot become user '%s'", request->account->name);
        break;
    case STEP_DIR:
        text_printf(problem, "cannot enter folder '%s'", request->dir);
        break;
    case STEP_EXEC:
        explain_exec(child, problem);
        return;
    }
    text_printf(problem, ": %s", strerror(child->error));
}

static pid_t create(struct child *child)
{
    child->error = 0;
    return clone_child(
        &(struct clone_request){.run = run_child,
                                .argument = child,
                                .shares_descriptors = child->shares_descriptors,
                                .cgroup_fd = child->moves_itself ? -1 : child->marks.cgroup_fd});
}

pid_t spawn(const struct spawn_request *request, struct spawn_marks marks, millis *born, struct text *problem)
{
    /* Linux has close_range since 5.9. Without it, close-on-exec does the work. */
    bool can_close_range = syscall(SYS_close_range, ~0U, ~0U, 0) == 0;
    struct child child = {.request = request,
                          .marks = marks,
                          .shares_descriptors =
                              can_close_range && !request->input_fd && !request->passed_count};
    pid_t pid = create(&child);
    if (pid == -ENOSYS) {
        child.moves_itself = true;
        pid = create(&child);
    }
    if (pid < 0) {
        text_printf(problem, "cannot create a process: %s", strerror(-pid));
        return pid;
    }
    if (child.error) {
        waitpid(pid, NULL, 0);
        explain(&child, problem);
        /* A program that does not fit its own limits is no shortage of the supervisor's. */
        return child.step == STEP_EXEC && child.error == ENOMEM ? -E2BIG : -child.error;
    }
    *born = child.born;
    return pid;
}

int spawn_in_place(const struct spawn_request *request, struct text *problem)
{
    struct child child = {.request = request};
    if (take_attributes(&child))
        execute(&child);
    child.error = errno;
    explain(&child, problem);
    return -child.error;
}
