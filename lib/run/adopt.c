#include "run/adopt.h"

#include "base/exit_code.h"
#include "base/file.h"
#include "loop/clock.h"
#include "loop/descriptors.h"
#include "proc/cgroup.h"
#include "proc/procfs.h"
#include "run/auto_ports.h"
#include "run/carry.h"
#include "run/dispatch.h"
#include "run/exit.h"
#include "run/failure.h"
#include "run/incidents.h"
#include "run/readiness.h"
#include "run/repair.h"
#include "run/report.h"
#include "run/schedules.h"
#include "run/sockets.h"
#include "run/store.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

#define AUTO_CONTENTS AUTO(journal_contents_release)

enum { KILL_TIMEOUT_MS = 5000 };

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
    if ((error = procfs_pid_space(&pid_space)))
        return error;
    error = journal_parse(&text, out);
    return out->pid_space && strcmp(out->pid_space, pid_space.bytes) != 0 ? -ENOENT : error;
}

static bool is_alive(struct journal_process process)
{
    return procfs_is_alive(process.pid, process.born);
}

int run_count_orphans(const char *state_folder)
{
    AUTO_CONTENTS struct journal_contents contents = {0};
    int count = 0;
    if (read_journal(state_folder, &contents) == 0)
        EACH (entry, contents.entries)
            count += is_alive(entry.process) || is_alive(entry.previous);
    return count;
}

int run_vacate_cgroup(const char *state_folder)
{
    AUTO_CONTENTS struct journal_contents contents = {0};
    int error = read_journal(state_folder, &contents);
    return error || !contents.reaper.cgroup ? error : controllers_disable(contents.reaper.cgroup);
}

/* With no process left, the stack boots afresh, unless that would run a job again only because of the kill:
 * work was under way, and no service that the job prepared for has been lost. */
static bool is_worth_resuming(const struct journal_contents *contents)
{
    bool has_run_job = false, is_under_way = false, has_lost_service = false;
    EACH (entry, contents->entries) {
        if (entry.saved.owes_teardown || is_alive(entry.process) || is_alive(entry.previous))
            return true;
        has_run_job |= entry.is_job && (entry.process.pid || entry.saved.outcome == OUTCOME_DONE);
        is_under_way |= entry.saved.starts && entry.saved.wanted && entry.saved.phase == PHASE_STARTING;
        is_under_way |= entry.saved.wanted && entry.saved.pending;
        has_lost_service |= !entry.is_job && entry.process.pid;
    }
    return has_run_job && is_under_way && !has_lost_service;
}

static int read_record(const char *state_folder, const char *file, struct inputs **out)
{
    AUTO_FREE char *path = xasprintf("%s/%s", state_folder, file);
    AUTO_TEXT struct text record = {0};
    int error = file_read(AT_FDCWD, path, SIZE_MAX, &record);
    return error ? error : inputs_restore(&record, out);
}

int run_read_record(const char *state_folder, struct inputs **out)
{
    return read_record(state_folder, RECORD_FILE, out);
}

int run_read_last_good(const char *state_folder, struct inputs **out)
{
    return run_read_record(state_folder, out) == 0 ? 0 : read_record(state_folder, LAST_GOOD_FILE, out);
}

const char **run_changed_files(const char *state_folder, struct arena *arena)
{
    struct inputs *inputs = NULL;
    const char **changed =
        run_read_record(state_folder, &inputs) == 0 ? inputs_changed_files(inputs, arena) : NULL;
    inputs_free(inputs);
    return changed;
}

char *adopt_recorded_file(const char *state_folder)
{
    AUTO(arena_release) struct arena arena = {0};
    struct inputs *inputs = NULL;
    char *file =
        run_read_record(state_folder, &inputs) == 0 ? xstrdup(inputs_copy_files(inputs, &arena)[0]) : NULL;
    inputs_free(inputs);
    return file;
}

static int load_record(struct supervisor *supervisor)
{
    AUTO(diag_release) struct diag diag = {0};
    struct inputs *inputs = NULL;
    int error = run_read_record(supervisor->options->state_folder, &inputs);
    if (error)
        return error;
    auto_ports_serve_record(supervisor, inputs);
    supervisor->config = config_load(inputs, &diag);
    /* For `down`, whose own environment may be any. */
    if (!supervisor->environment)
        supervisor->environment = launch_inherit(inputs_environment(inputs), &supervisor->arena);
    inputs_free(inputs);
    return supervisor->config ? 0 : -EINVAL;
}

static void ignore_end(struct process_tree *tree)
{
    (void)tree;
}

/* A process of the journal, and what has been made of it. */
struct found {
    const char *name;
    struct journal_process process;
    struct invocation *invocation; /* NULL if it is not adopted */
};

/* Kills, and waits for, what is left of those that are not adopted. It could keep their successors from a
 * port or a lock. */
static void kill_leftovers(struct supervisor *supervisor, const struct found *all)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY struct process_tree **trees = NULL;
    EACH (found, all) {
        if (found.invocation)
            continue;
        struct process_tree *tree = ARENA_NEW(&arena, struct process_tree, 1);
        *tree = (struct process_tree){
            .role = ROLE_SERVICE,
            .name = arena_printf(&arena, "%s%s", found.name, slot_suffix(found.process.slot)),
            .on_end = ignore_end};
        process_tree_adopt(tree, supervisor->reaper, found.process.pid, found.process.born);
        process_tree_kill(tree);
        arrput(trees, tree);
    }
    millis deadline = loop_now() + KILL_TIMEOUT_MS;
    EACH (tree, trees) {
        for (; tree->is_alive && loop_now() < deadline; uv_sleep(1)) {
            uv_run(uv_default_loop(), UV_RUN_NOWAIT);
            timers_fire();
            reaper_collect(supervisor->reaper);
        }
        process_tree_release(tree);
    }
}

static void add_found(struct found **all, struct found found)
{
    if (found.process.pid)
        arrput(*all, found);
}

static struct node *find_node(struct core *core, const struct journal_entry *entry)
{
    struct node *node = core_find(core, entry->key);
    struct node *parent = !node && entry->parent ? core_find(core, entry->parent) : NULL;
    return parent ? core_restore_child(core, parent, entry->saved.number, &entry->added) : node;
}

/* NULL if the process cannot be adopted. It has no id yet. */
static struct invocation *invocation_for(struct supervisor *supervisor, struct node *node,
                                         struct journal_process process)
{
    AUTO_TEXT struct text problem = {0};
    if (!node || !node_is_service(node) || !process.pid)
        return NULL;
    struct invocation *invocation = invocation_new(unit_of(supervisor, node), 0, process.slot);
    if (invocation_define(invocation, supervisor->config, &problem))
        return invocation;
    invocation_free(invocation);
    return NULL;
}

static struct invocation *identify(struct invocation *invocation, invocation_id id)
{
    if (invocation && !(invocation->id = id))
        invocation_free(invocation);
    return id ? invocation : NULL;
}

/* Gives the node its state, and each of its processes an invocation. */
static void restore_node(struct supervisor *supervisor, struct journal_entry entry, struct found **all)
{
    struct node *node = find_node(supervisor->core, &entry);
    struct invocation *main = invocation_for(supervisor, node, entry.process);
    struct invocation *previous =
        is_alive(entry.previous) ? invocation_for(supervisor, node, entry.previous) : NULL;
    if (node) {
        entry.saved.has_process = main;
        entry.saved.previous = previous ? entry.saved.previous : PREVIOUS_NONE;
        core_restore(supervisor->core, node, &entry.saved);
        bool have_swapped = entry.saved.previous == PREVIOUS_UP;
        main = identify(main, have_swapped ? node->actual.previous.invocation : node->actual.invocation);
        previous =
            identify(previous, have_swapped ? node->actual.invocation : node->actual.previous.invocation);
    }
    add_found(all, (struct found){entry.key, entry.process, main});
    add_found(all, (struct found){entry.key, entry.previous, previous});
}

static void adopt_process(struct invocation *invocation, struct journal_process process)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    const struct node *node = invocation->unit->node;
    millis age = boot_clock_now() - process.born;
    exit_attach(invocation);
    process_tree_adopt(&invocation->tree, supervisor->reaper, process.pid, process.born);
    invocation->started_at = loop_now() - age;
    invocation_set_state(invocation,
                         node->actual.phase == PHASE_STARTING ? INVOCATION_STARTING : INVOCATION_READY);

    if (!invocation->tree.has_main)
        return;
    report_event(supervisor,
                 (struct event){
                     .kind = "adopted", .name = node->name, .details = json_pack("{si}", "pid", process.pid)},
                 "adopted as pid %d", process.pid);
    sockets_take_back(invocation);
    readiness_resume(invocation, age);
}

static void report_death(struct invocation *invocation)
{
    unit_set_last_exit(invocation, EXIT_FAILED, "exited while no supervisor was running");
    failure_of_process(invocation, "exited", json_pack("{ss}", "reason", "crash"));
}

static void take_over(struct supervisor *supervisor, struct journal_entry *entries)
{
    AUTO_ARRAY struct found *all = NULL;
    AUTO_ARRAY struct invocation **dead = NULL;
    core_now(supervisor);
    EACH (entry, entries)
        restore_node(supervisor, entry, &all);
    kill_leftovers(supervisor, all);

    /* All the pipes come first: a process can be watched without a descriptor, but not read. */
    EACH (found, all) {
        if (!found.invocation)
            continue;
        repair_adopt_output(found.invocation, is_alive(found.process) ? found.process.pid : 0);
        log_writer_resume(&found.invocation->slot->capture.log);
    }
    EACH (found, all) {
        if (!found.invocation)
            continue;
        adopt_process(found.invocation, found.process);
        /* A job is meant to exit, so its end is judged like any other. */
        if (!found.invocation->tree.has_main && !found.invocation->unit->node->def.is_job)
            arrput(dead, found.invocation);
    }
    schedules_restore(supervisor);
    incidents_resume(supervisor);
    core_resume(core_now(supervisor));
    EACH (invocation, dead)
        report_death(invocation);
    supervisor_dispatch(supervisor);
}

static void explain(const struct supervisor *supervisor, const char *file, int error, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    if (error == -ENOTSUP)
        text_printf(problem, "%s/%s was written by a newer version of coppice; use that one", folder, file);
    else if (is_shortage(-error))
        text_printf(problem, "cannot read %s/%s: %s; try again", folder, file, strerror(-error));
    else
        text_printf(
            problem,
            "cannot read %s/%s (%s), so the services of the last run cannot be found. Stop any that still "
            "run, and then remove %s/" JOURNAL_FILE,
            folder, file, error == -EINVAL ? "it is damaged" : strerror(-error), folder);
}

static void clean_up_after(struct supervisor *supervisor, const struct journal_contents *contents)
{
    AUTO_ARRAY struct found *dead = NULL;
    EACH (entry, contents->entries) {
        add_found(&dead, (struct found){.name = entry.key, .process = entry.process});
        add_found(&dead, (struct found){.name = entry.key, .process = entry.previous});
    }
    kill_leftovers(supervisor, dead);
    reaper_close(supervisor->reaper, true);
    supervisor->reaper = NULL;
    store_erase(supervisor);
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
    bool resumes = is_worth_resuming(&contents);
    const char *cgroup = contents.reaper.cgroup;
    if (resumes && supervisor->proposed && cgroup && cgroup_is_closed_to_caller(cgroup)) {
        text_printf(
            problem,
            "the services of the last run are in the cgroup %s, where nothing may be started from this "
            "session's. Run 'coppice up' from where the stack was started, or 'coppice down' first",
            cgroup);
        return false;
    }
    if (resumes && (error = load_record(supervisor))) {
        explain(supervisor, RECORD_FILE, error, problem);
        return false;
    }

    supervisor->reaper = reaper_open(&contents.reaper, false);
    if (cgroup && !reaper_identity(supervisor->reaper)->cgroup && access(cgroup, X_OK) == 0) {
        text_printf(problem, "cannot open the cgroup %s of the last run; try again", cgroup);
        reaper_close(supervisor->reaper, false);
        return false;
    }
    notify_remove_stale(contents.reaper.salt);
    if (!resumes) {
        clean_up_after(supervisor, &contents);
        return true;
    }
    supervisor->core = core_new(supervisor->config->stack.plan);
    dispatch_config(supervisor);
    take_over(supervisor, contents.entries);
    return true;
}

static bool load_parcel(struct supervisor *supervisor, const struct parcel *parcel, bool claims_ports,
                        struct journal_contents *contents, struct text *problem)
{
    AUTO(diag_release) struct diag diag = {0};
    struct inputs *inputs = NULL;
    int error = journal_parse(&parcel->journal, contents);
    if (error || (error = inputs_restore(&parcel->record, &inputs))) {
        text_printf(problem, "the state that was handed over is %s",
                    error == -ENOTSUP ? "of a later format than this version reads" : "damaged");
        return false;
    }
    if (claims_ports)
        auto_ports_serve_record(supervisor, inputs);
    supervisor->config = config_load(inputs, &diag);
    inputs_free(inputs);
    if (!supervisor->config) {
        text_add_string(problem, "this version does not accept the files that the stack runs:\n");
        diag_render(&diag, false, problem);
        return false;
    }
    supervisor->core = core_new(supervisor->config->stack.plan);
    return true;
}

static bool can_keep(struct supervisor *supervisor, const struct journal_entry *entry, struct text *problem)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO(arena_release) struct arena arena = {0};
    const struct node *node = find_node(supervisor->core, entry);
    if (!entry->process.pid ||
        (node && node_is_service(node) && node_service(node, supervisor_spec(supervisor), &arena, &diag)))
        return true;
    text_printf(problem, "this version finds no valid definition of %s, which is running", entry->key);
    return false;
}

bool adopt_check_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem)
{
    AUTO_CONTENTS struct journal_contents contents = {0};
    bool can_take = load_parcel(supervisor, parcel, false, &contents, problem);
    EACH (entry, contents.entries)
        can_take = can_take && can_keep(supervisor, &entry, problem);
    core_free(supervisor->core);
    config_release(&supervisor->config);
    return can_take;
}

bool adopt_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem)
{
    AUTO_CONTENTS struct journal_contents contents = {0};
    AUTO_ARRAY struct found *all = NULL;
    if (!load_parcel(supervisor, parcel, true, &contents, problem))
        return false;
    supervisor->reaper = reaper_open(&contents.reaper, false);
    dispatch_config(supervisor);
    core_now(supervisor);
    EACH (entry, contents.entries) {
        entry.saved.is_handed_over = true;
        restore_node(supervisor, entry, &all);
    }
    schedules_restore(supervisor);
    carry_tree(parcel->values, supervisor);
    incidents_resume(supervisor);
    EACH (found, all)
        if (found.invocation && !fd_watch_is_open(&found.invocation->slot->capture.pipe))
            repair_adopt_output(found.invocation, found.process.pid);
    supervisor_dispatch(supervisor);
    return true;
}
