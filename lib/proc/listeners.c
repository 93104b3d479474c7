#include "proc/listeners.h"

#include <arpa/inet.h>
#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/inet_diag.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "proc/procfs.h"
#include "proc/sock_diag.h"

static void add_listener(const void *entry, size_t size, void *found)
{
    (void)size;
    const struct inet_diag_msg *socket = entry;
    struct listener listener = {.inode = socket->idiag_inode, .port = ntohs(socket->id.idiag_sport)};
    inet_ntop(socket->idiag_family, socket->id.idiag_src, listener.address, sizeof listener.address);
    arrput(*(struct listener **)found, listener);
}

/* Unlike /proc/net/tcp, sock_diag(7) lists the listeners without walking through every connection. */
struct listener *listeners_on_port(int port)
{
    struct listener *found = NULL;
    struct inet_diag_req_v2 request = {.sdiag_family = AF_INET,
                                       .sdiag_protocol = IPPROTO_TCP,
                                       .idiag_states = 1 << TCP_LISTEN,
                                       .id.idiag_sport = htons(port)};
    sock_diag_dump(&request, sizeof request, add_listener, &found);
    request.sdiag_family = AF_INET6;
    sock_diag_dump(&request, sizeof request, add_listener, &found);
    return found;
}

bool listener_serves_localhost(const struct listener *listener)
{
    static const char *const addresses[] = {"0.0.0.0", "127.0.0.1", "::", "::1", "::ffff:127.0.0.1"};
    for (size_t index = 0; index < COUNT_OF(addresses); index++)
        if (strcmp(listener->address, addresses[index]) == 0)
            return true;
    return false;
}

uint64_t listener_at_path(const char *path)
{
    enum { FLAGS = 3, INODE = 6, COLUMNS, ACCEPTS_CONNECTIONS = 1 << 16 };
    AUTO_TEXT struct text table = {0};
    file_read(AT_FDCWD, "/proc/net/unix", SIZE_MAX, &table);
    for (char *rest = table.bytes, *row; (row = strsep(&rest, "\n"));) {
        const char *cells[COLUMNS];
        for (int column = 0; column < COLUMNS && row; column++) {
            row += strspn(row, " ");
            cells[column] = strsep(&row, " ");
        }
        if (row && strcmp(row, path) == 0 && strtoul(cells[FLAGS], NULL, 16) & ACCEPTS_CONNECTIONS)
            return strtoull(cells[INODE], NULL, 10);
    }
    return 0;
}

/* What the first of its descriptors that is accepted leads to; or NULL. */
static char *find_descriptor(pid_t pid, bool (*accepts)(const char *target, const char *wanted),
                             const char *wanted)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/fd", pid);
    DIR *listing = opendir(path);
    if (!listing)
        return NULL;
    char *target = NULL;
    for (const struct dirent *entry; !target && (entry = readdir(listing));) {
        target = link_read(dirfd(listing), entry->d_name);
        if (target && !accepts(target, wanted)) {
            free(target);
            target = NULL;
        }
    }
    closedir(listing);
    return target;
}

static bool is_same(const char *target, const char *wanted)
{
    return strcmp(target, wanted) == 0;
}

static pid_t first_holder(const pid_t *pids, uint64_t inode)
{
    AUTO_FREE char *wanted = xasprintf("socket:[%" PRIu64 "]", inode);
    for (ptrdiff_t index = 0; index < arrlen(pids); index++) {
        AUTO_FREE char *found = find_descriptor(pids[index], is_same, wanted);
        if (found)
            return pids[index];
    }
    return 0;
}

static char *program_of(pid_t pid)
{
    AUTO_FREE char *path = xasprintf("/proc/%d/comm", pid);
    AUTO_TEXT struct text name = {0};
    file_read(AT_FDCWD, path, SIZE_MAX, &name);
    return xasprintf("%.*s", (int)strcspn(text_string(&name), "\n"), text_string(&name));
}

/* Whether it is STATE/pipes/SLOT, where STATE has this file. */
static bool is_pipe_of_stack(const char *target, const char *state_file)
{
    const char *pipes = strrchr(target, '/');
    if (!pipes || (size_t)(pipes - target) < strlen("/pipes"))
        return false;
    pipes -= strlen("/pipes");
    AUTO_FREE char *path = xasprintf("%.*s/%s", (int)(pipes - target), target, state_file);
    return strncmp(pipes, "/pipes/", strlen("/pipes/")) == 0 && access(path, F_OK) == 0;
}

/* By the pipe for its output, which it or an ancestor has open. That outlasts the supervisor, and servers
 * such as nginx write over their environment. */
static void find_stack(struct socket_holder *holder)
{
    struct procfs_stat process;
    for (pid_t pid = holder->pid; pid > 0 && procfs_read_stat(pid, &process); pid = process.parent) {
        char *pipe = find_descriptor(pid, is_pipe_of_stack, "state.jsonl");
        if (!pipe)
            continue;
        char *slash = strrchr(pipe, '/');
        AUTO_FREE char *program = program_of(pid);
        if (strcmp(program, "coppice") != 0) /* a supervisor has the pipes of all its services */
            holder->service = xasprintf("%.*s", (int)strcspn(slash + 1, "~: "), slash + 1);
        *(slash - strlen("/pipes")) = '\0';
        holder->state_folder = pipe;
        return;
    }
}

struct socket_holder socket_holder_find(uint64_t inode)
{
    AUTO_ARRAY pid_t *own = procfs_children(getpid());
    arrins(own, 0, getpid());
    struct socket_holder holder = {.pid = first_holder(own, inode)};
    if (!holder.pid) {
        AUTO_ARRAY pid_t *all = procfs_all_pids();
        holder.pid = first_holder(all, inode);
    }
    if (holder.pid) {
        AUTO_FREE char *cwd = xasprintf("/proc/%d/cwd", holder.pid);
        holder.folder = link_read(AT_FDCWD, cwd);
        holder.program = program_of(holder.pid);
        find_stack(&holder);
    }
    return holder;
}

void socket_holder_describe(const struct socket_holder *holder, struct text *out)
{
    if (!holder->pid) {
        text_add_string(out, "a process that this user cannot see");
        return;
    }
    text_printf(out, "%s (pid %d, in %s)", holder->program, holder->pid,
                holder->folder ? holder->folder : "?");
    if (holder->service)
        text_printf(out, ", the service '%s'", holder->service);
    if (holder->state_folder)
        text_printf(out, " of the stack whose state is in %s", holder->state_folder);
}

void socket_holder_release(struct socket_holder *holder)
{
    free(holder->program);
    free(holder->folder);
    free(holder->state_folder);
    free(holder->service);
    *holder = (struct socket_holder){0};
}
