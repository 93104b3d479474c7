#include "proc/reaper.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "proc/cgroup.h"
#include "proc/procfs.h"

enum { LONGEST_RECHECK_MS = 50, SWEEP_ATTEMPTS = 1000, MANY_CHILDREN = 256, SEARCH_DELAY_MS = 3 };

bool reaper_make_cgroup(struct reaper *reaper)
{
    char *folder = reaper->identity.cgroup;
    if (!folder || reaper->cgroup_fd >= 0)
        return true;
    bool is_new = mkdir(folder, 0755) == 0;
    if ((reaper->cgroup_fd = open(folder, O_PATH | O_DIRECTORY | O_CLOEXEC)) >= 0)
        return true;
    if (is_new)
        rmdir(folder);
    free(folder);
    reaper->identity.cgroup = NULL;
    return false;
}

struct reaper *reaper_open(const struct reaper_identity *earlier, bool avoids_cgroups)
{
    struct reaper *reaper = xcalloc(1, sizeof *reaper);
    struct reaper_identity *identity = &reaper->identity;
    reaper->cgroup_fd = -1;
    if (earlier) {
        identity->salt = earlier->salt;
        identity->cgroup = earlier->cgroup ? xstrdup(earlier->cgroup) : NULL;
        reaper_make_cgroup(reaper);
    } else {
        getentropy(&identity->salt, sizeof identity->salt);
        identity->salt >>= 16; /* so that any reader of JSON holds it exactly */
        AUTO_FREE char *name = xasprintf("coppice-%012" PRIx64, identity->salt);
        identity->cgroup = avoids_cgroups ? NULL : cgroup_choose(name);
    }
    reaper->opened_at = loop_now();
    reaper->has_foreign_children = waitid(P_ALL, 0, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT) == 0;
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    return reaper;
}

const struct reaper_identity *reaper_identity(const struct reaper *reaper)
{
    return &reaper->identity;
}

static bool reap(struct reaper *reaper, pid_t wanted)
{
    int status;
    pid_t pid = waitpid(wanted, &status, WNOHANG);
    if (pid <= 0)
        return false;
    reaper->has_news = true;
    struct process_tree *tree = hmget(reaper->children, pid);
    if (tree)
        process_tree_main_exited(tree, status);
    return true;
}

static void reap_all(struct reaper *reaper)
{
    while (reap(reaper, -1))
        continue;
}

static void on_search_due(struct timer *timer)
{
    reap_all(CONTAINER_OF(timer, struct reaper, search));
}

void reaper_reap(struct reaper *reaper, pid_t named)
{
    /* Others may have exited under the same signal. Among many, searching for those takes longer than a
     * restart, which therefore goes first. */
    if (named <= 0 || !reap(reaper, named) || hmlen(reaper->children) < MANY_CHILDREN)
        reap_all(reaper);
    else if (!timer_is_set(&reaper->search))
        timer_set(&reaper->search, SEARCH_DELAY_MS, on_search_due);
}

static void on_recheck(struct timer *timer)
{
    CONTAINER_OF(timer, struct reaper, recheck)->has_news = true;
}

static int by_age(const void *left, const void *right)
{
    const struct process_tree *first = *(struct process_tree *const *)left,
                              *second = *(struct process_tree *const *)right;
    return first->born != second->born ? (first->born < second->born ? -1 : 1)
                                       : (first->serial < second->serial ? -1 : 1);
}

bool reaper_collect(struct reaper *reaper)
{
    if (!reaper->has_news || !reaper->ending)
        return false;
    reaper->has_news = false;
    leftovers_kill(reaper);

    AUTO_ARRAY struct process_tree **ended = NULL;
    struct process_tree *tree, *next;
    DL_FOREACH_SAFE (reaper->ending, tree, next) {
        if (!tree->has_leftovers) {
            DL_DELETE(reaper->ending, tree);
            tree->prev = NULL;
            arrput(ended, tree);
        }
    }
    if (reaper->ending) {
        timer_set(&reaper->recheck, reaper->recheck_ms, on_recheck);
        if (reaper->recheck_ms * 2 < LONGEST_RECHECK_MS)
            reaper->recheck_ms *= 2;
    } else {
        timer_cancel(&reaper->recheck);
    }
    /* A process leaves its cgroup a moment before it can be reaped, and must not be seen after its end. */
    if (arrlen(ended) && reaper->had_leftovers)
        reap_all(reaper);
    reaper->had_leftovers = reaper->ending;
    /* Of those that end together, the oldest is the likeliest cause: a dependency starts first. */
    if (ended)
        qsort(ended, arrlenu(ended), sizeof *ended, by_age);
    EACH (each, ended) {
        each->is_alive = false;
        each->on_end(each);
    }
    return arrlen(ended) > 0;
}

bool reaper_is_idle(const struct reaper *reaper)
{
    return !hmlen(reaper->children) && !reaper->ending;
}

static void add_orphan(struct orphans **orphans, uint64_t tag, pid_t pid)
{
    pid_t *pids = hmget(*orphans, tag);
    arrput(pids, pid);
    hmput(*orphans, tag, pids);
}

struct orphans *reaper_orphans(struct reaper *reaper)
{
    if (reaper->cgroup_fd >= 0)
        return NULL;
    /* Those of an adopted tree do not come to this process. */
    AUTO_ARRAY pid_t *candidates = hmlen(reaper->adopted) ? procfs_all_pids() : procfs_children(getpid());
    struct orphans *orphans = NULL;
    EACH (pid, candidates) {
        bool is_main = hmgeti(reaper->children, pid) >= 0 || hmgeti(reaper->adopted, pid) >= 0;
        uint64_t tag = is_main ? 0 : procfs_tag(pid);
        struct procfs_stat process;
        if (tag && procfs_read_stat(pid, &process) && procfs_tag(process.parent) != tag)
            add_orphan(&orphans, tag, pid);
    }
    return orphans;
}

void orphans_release(struct orphans **orphans)
{
    for (ptrdiff_t index = 0; index < hmlen(*orphans); index++)
        arrfree((*orphans)[index].value);
    hmfree(*orphans);
}

bool reaper_is_ending(const struct reaper *reaper)
{
    return reaper->ending;
}

bool reaper_has_foreign_children(const struct reaper *reaper)
{
    return reaper->has_foreign_children;
}

void reaper_set_foreign_children(struct reaper *reaper, bool has_any)
{
    reaper->has_foreign_children = has_any;
}

/* Kills what no tree has claimed. False when nothing is left. */
static bool sweep(struct reaper *reaper)
{
    const char *cgroup = reaper->identity.cgroup;
    if (cgroup && !cgroup_remove(AT_FDCWD, cgroup)) {
        cgroup_kill(AT_FDCWD, cgroup);
        return true;
    }
    /* As PID 1, its children may be anybody's, and they end with it anyway. */
    if (reaper->has_foreign_children || getpid() == 1)
        return false;
    reap_all(reaper);
    AUTO_ARRAY pid_t *children = procfs_children(getpid());
    bool has_killed = false;
    EACH (pid, children)
        has_killed |= kill(pid, SIGKILL) == 0;
    return has_killed;
}

void reaper_close(struct reaper *reaper, bool sweeps)
{
    for (int attempt = 0; sweeps && attempt < SWEEP_ATTEMPTS && sweep(reaper); attempt++)
        uv_sleep(1);
    if (sweeps && reaper->identity.cgroup)
        controllers_disable(reaper->identity.cgroup);
    close_descriptor(&reaper->cgroup_fd);
    timer_cancel(&reaper->recheck);
    timer_cancel(&reaper->search);
    hmfree(reaper->children);
    hmfree(reaper->adopted);
    free(reaper->identity.cgroup);
    free(reaper);
}
