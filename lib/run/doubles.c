#include "run/doubles.h"

#include "base/file.h"
#include "control/address.h"
#include "loop/paths.h"
#include "proc/procfs.h"
#include "run/report.h"

#include <dirent.h>
#include <errno.h>
#include <string.h>
#include <unistd.h>

enum { MOST_PIDS_NAMED = 20 };

static bool writes_below(pid_t pid, const char *folder)
{
    for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
        AUTO_FREE char *name = procfs_descriptor_name(pid, fd);
        if (name && strncmp(name, folder, strlen(folder)) == 0)
            return path_namespace(pid) == path_namespace(0);
    }
    return false;
}

static bool has_no_writers(const char *state_folder, struct text *problem)
{
    AUTO_FREE char *real = path_absolute(state_folder), *pipes = xasprintf("%s/pipes/", real);
    AUTO_ARRAY pid_t *pids = procfs_all_pids();
    AUTO_TEXT struct text list = {0};
    int count = 0;
    EACH (pid, pids)
        if (writes_below(pid, pipes) && ++count <= MOST_PIDS_NAMED)
            text_printf(&list, " %d", pid);
    if (count)
        text_printf(
            problem,
            "processes of this stack still run, but its state in %s is gone, so they cannot be adopted. "
            "Stop them, and try again: kill%s%s",
            state_folder, list.bytes, count > MOST_PIDS_NAMED ? " (and more)" : "");
    return !count;
}

/* A stack is known by the path of its file, so one that has been moved gets a new state folder. So does a
 * release that is named by its own path, and not through the link that another was started by. */
static void warn_if_same(struct supervisor *supervisor, const char *folder, const struct inputs *other)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **files_now = inputs_real_files(other, &arena);
    const char *file = inputs_real_path(other), *own = supervisor->proposed->stack.spec->file;
    if (strcmp(files_now[0], own) == 0 && strcmp(file, own) != 0 && run_count_orphans(folder))
        report_warning(supervisor, NULL,
                       "a stack runs from %s, through a link that now leads here, so it now runs twice; "
                       "to move it instead, stop this one, and reload it by the link",
                       file);
    else if (access(file, F_OK) < 0 && errno == ENOENT && run_count_orphans(folder))
        report_warning(supervisor, NULL,
                       "a stack still runs from %s, which is gone. If it was moved here, it now runs twice; "
                       "'coppice down' with COPPICE_STATE_DIR=%s stops the old one",
                       file, folder);
}

static void warn_of_others(struct supervisor *supervisor)
{
    AUTO_FREE char *home = address_home();
    DIR *stacks = strncmp(supervisor->options->state_folder, home, strlen(home)) == 0 ? opendir(home) : NULL;
    if (!stacks)
        return;
    for (const struct dirent *entry; (entry = readdir(stacks));) {
        AUTO_FREE char *folder = xasprintf("%s/%s", home, entry->d_name);
        struct inputs *other = NULL;
        if (run_read_record(folder, &other) == 0)
            warn_if_same(supervisor, folder, other);
        inputs_free(other);
    }
    closedir(stacks);
}

bool doubles_check(struct supervisor *supervisor, struct text *problem)
{
    if (!has_no_writers(supervisor->options->state_folder, problem))
        return false;
    warn_of_others(supervisor);
    return true;
}
