/* Carrying on where a supervisor that was killed left off. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>

#include "base/file.h"
#include "proc/procfs.h"
#include "run/launch.h"
#include "run/report.h"
#include "run/unit.h"

#define AUTO_CONTENTS AUTO(journal_contents_release)
enum { BURIAL_TIMEOUT_MS = 5000 };

/* -ENOENT also for a journal from before the machine or the container last started: nothing of that is left.
 */
static int read_journal(const char *state_folder, struct journal_contents *out)
{
    AUTO_FREE char *path = xasprintf("%s/" JOURNAL_FILE, state_folder);
    AUTO_TEXT struct text text = {0}, pid_space = {0};
    int error = file_read(AT_FDCWD, path, SIZE_MAX, &text);
    /* A power cut can leave the file empty or full of zeros. */
    if (error || !text.length || (!text.bytes[0] && memcmp(text.bytes, text.bytes + 1, text.length) == 0))
        return error ? error : -ENOENT;
    error = journal_parse(&text, out);
    procfs_pid_space(&pid_space);
    return out->pid_space && strcmp(out->pid_space, pid_space.bytes) != 0 ? -ENOENT : error;
}

static int count_living(const struct journal_contents *contents, bool with_teardowns)
{
    int count = 0;
    EACH (entry, contents->entries)
        count += procfs_is_alive(entry.pid, entry.born) || (with_teardowns && entry.saved.owes_teardown);
    return count;
}

int run_count_orphans(const char *state_folder)
{
    AUTO_CONTENTS struct journal_contents contents = {0};
    return read_journal(state_folder, &contents) == 0 ? count_living(&contents, false) : 0;
}

static int load_record(struct supervisor *supervisor, struct stack *out)
{
    AUTO_TEXT struct text record = {0};
    AUTO(diag_release) struct diag diag = {0};
    struct inputs *inputs = NULL;
    int error = file_read(supervisor->journal.folder_fd, RECORD_FILE, SIZE_MAX, &record);
    if (!error)
        error = inputs_restore(&record, &inputs);
    if (error)
        return error;
    error = stack_load(inputs, out, &diag) < 0 ? -EINVAL : 0;
    /* For `down`, whose own environment may be any. */
    if (!supervisor->environment)
        supervisor->environment = launch_inherit(inputs_environment(inputs), &supervisor->arena);
    inputs_free(inputs);
    return error;
}

static void on_buried(struct process_tree *tree)
{
    (void)tree;
}

/* Kills, and waits for, what is left of those that will not be adopted, or it could keep their successors
 * from a port or a lock. */
static void bury(struct supervisor *supervisor, struct journal_entry *entries)
{
    AUTO_FREE struct process_tree *trees = xcalloc(arrlenu(entries) + 1, sizeof *trees);
    EACH (entry, entries) {
        struct process_tree *tree = &trees[entry_index];
        *tree = (struct process_tree){.role = "service", .name = entry.key, .on_end = on_buried};
        process_tree_adopt(tree, supervisor->reaper, entry.pid, entry.born);
        process_tree_kill(tree);
    }
    millis deadline = loop_now() + BURIAL_TIMEOUT_MS;
    for (ptrdiff_t index = 0; index < arrlen(entries); index++) {
        for (; trees[index].is_alive && loop_now() < deadline; uv_sleep(1)) {
            uv_run(uv_default_loop(), UV_RUN_NOWAIT);
            timers_fire();
            reaper_collect(supervisor->reaper);
        }
        process_tree_release(&trees[index]);
    }
}

static struct node *find_node(struct core *core, const struct journal_entry *entry)
{
    struct node *node = core_find(core, entry->key);
    struct node *parent = !node && entry->parent ? core_find(core, entry->parent) : NULL;
    return parent ? core_restore_child(core, parent, entry->saved.number, &entry->added) : node;
}

static bool is_periodic(const struct node *node)
{
    return node->entry && node->entry->service->every;
}

/* Returns the entries that have a process and no place in the tree. */
static struct journal_entry *restore_tree(struct supervisor *supervisor, struct journal_entry *entries)
{
    struct core *core = core_now(supervisor);
    struct journal_entry *strays = NULL;
    EACH (entry, entries) {
        AUTO_TEXT struct text problem = {0};
        struct node *node = find_node(core, &entry);
        bool is_usable = node && node_is_service(node) && unit_define(unit_of(supervisor, node), &problem);
        /* Without a pid, it was about to be started, or was being torn down. */
        if (!is_usable || (!entry.pid && !is_periodic(node)))
            entry.saved.phase = PHASE_DOWN;
        else if (is_periodic(node) && entry.saved.phase == PHASE_STARTING)
            entry.saved.phase = PHASE_RUNNING;
        if (node)
            core_restore(core, node, &entry.saved);
        if (entry.pid && entry.saved.phase == PHASE_DOWN)
            arrput(strays, entry);
    }
    return strays;
}

static void take_over(struct supervisor *supervisor, struct journal_entry *entries)
{
    AUTO_ARRAY struct journal_entry *strays = restore_tree(supervisor, entries);
    bury(supervisor, strays);
    AUTO_ARRAY struct unit **dead = NULL;
    EACH (entry, entries) {
        struct node *node = core_find(supervisor->core, entry.key);
        if (!node || !node->user || node->phase == PHASE_DOWN)
            continue;
        struct unit *unit = node->user;
        if (!entry.pid) {
            unit_schedule_run(unit, unit->service->first_after);
            continue;
        }
        unit_adopt(unit, entry.pid, entry.born);
        if (!unit->tree.has_main && !is_periodic(node))
            arrput(dead, unit);
    }
    core_resume(core_now(supervisor));
    EACH (unit, dead) {
        unit->has_faulted = true;
        unit_set_last_exit(unit, "exited while no supervisor was running");
        report_event(supervisor,
                     (struct event){.kind = "exited",
                                    .name = unit->node->name,
                                    .details = json_pack("{ss}", "reason", "crash")},
                     "%s", unit->last_exit);
        core_faulted(supervisor->core, unit->node);
    }
    actions_draw(supervisor);
}

static void explain(const struct supervisor *supervisor, const char *file, int error, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    if (error == -ENOTSUP)
        text_printf(problem, "%s/%s was written by a newer version of coppice; use that one", folder, file);
    else
        text_printf(
            problem,
            "cannot read %s/%s (%s), so the services of the last run cannot be found. Stop any that still "
            "run, and then remove %s/" JOURNAL_FILE,
            folder, file, error == -EINVAL ? "it is damaged" : strerror(-error), folder);
}

bool adopt(struct supervisor *supervisor, struct text *problem)
{
    AUTO_CONTENTS struct journal_contents contents = {0};
    int error = read_journal(supervisor->options->state_folder, &contents);
    if (error) {
        if (error != -ENOENT)
            explain(supervisor, JOURNAL_FILE, error, problem);
        return error == -ENOENT;
    }
    bool is_alive = count_living(&contents, true) > 0;
    if (is_alive && (error = load_record(supervisor, &supervisor->current.stack))) {
        explain(supervisor, RECORD_FILE, error, problem);
        return false;
    }
    struct reaper *reaper = supervisor->reaper = reaper_open(&contents.reaper, false);
    if (is_alive) {
        supervisor->core = core_new(supervisor->current.stack.plan);
        supervisor_follow_spec(supervisor);
        take_over(supervisor, contents.entries);
        return true;
    }
    AUTO_ARRAY struct journal_entry *dead = NULL;
    EACH (entry, contents.entries) {
        if (entry.pid)
            arrput(dead, entry);
    }
    bury(supervisor, dead);
    reaper_close(reaper, true);
    supervisor->reaper = NULL;
    journal_close(&supervisor->journal, true);
    return true;
}
