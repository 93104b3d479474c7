#include "run/adopt.h"

#include "base/exit_code.h"
#include "loop/clock.h"
#include "loop/descriptors.h"
#include "proc/cgroup.h"
#include "run/auto_ports.h"
#include "run/dispatch.h"
#include "run/exit.h"
#include "run/failure.h"
#include "run/incidents.h"
#include "run/readiness.h"
#include "run/repair.h"
#include "run/report.h"
#include "run/restore.h"
#include "run/schedules.h"
#include "run/sockets.h"
#include "run/store.h"
#include "run/stored.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

enum { KILL_TIMEOUT_MS = 5000 };

/* With no process left, the stack boots afresh, unless that would run a job again only because of the kill:
 * work was under way, and no service that the job prepared for has been lost. */
static bool is_worth_resuming(const struct journal_contents *contents)
{
    bool has_run_job = false, is_under_way = false, has_lost_service = false;
    EACH (entry, contents->entries) {
        if (entry.saved.owes_teardown || journal_process_is_alive(entry.process) ||
            journal_process_is_alive(entry.previous))
            return true;
        has_run_job |= entry.is_job && (entry.process.pid || entry.saved.outcome == OUTCOME_DONE);
        is_under_way |= entry.saved.starts && entry.saved.wanted && entry.saved.phase == PHASE_STARTING;
        is_under_way |= entry.saved.wanted && entry.saved.pending;
        has_lost_service |= !entry.is_job && entry.process.pid;
    }
    return has_run_job && is_under_way && !has_lost_service;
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
                 (struct event){.kind = EVENT_ADOPTED,
                                .name = node->name,
                                .details = json_pack("{si}", "pid", process.pid)},
                 "adopted as pid %d", process.pid);
    sockets_take_back(invocation);
    readiness_resume(invocation, age);
}

static void report_death(struct invocation *invocation)
{
    unit_set_last_exit(invocation, EXIT_FAILED, "exited while no supervisor was running");
    failure_of_process(invocation, EVENT_EXITED, json_pack("{ss}", "reason", "crash"));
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
        repair_adopt_output(found.invocation,
                            journal_process_is_alive(found.process) ? found.process.pid : 0);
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
        found_add(&dead, (struct found){.name = entry.key, .process = entry.process});
        found_add(&dead, (struct found){.name = entry.key, .process = entry.previous});
    }
    kill_leftovers(supervisor, dead);
    reaper_close(supervisor->reaper, true);
    supervisor->reaper = NULL;
    store_erase(supervisor);
}

bool adopt(struct supervisor *supervisor, struct text *problem)
{
    AUTO(journal_contents_release) struct journal_contents contents = {0};
    int error = stored_journal(supervisor->options->state_folder, &contents);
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
