#include "run/carry.h"

#include "core/saved.h"
#include "run/exit.h"
#include "run/hooks.h"
#include "run/invocation.h"
#include "run/limits.h"
#include "run/on_event.h"
#include "run/readiness.h"
#include "run/sockets.h"
#include "run/store.h"
#include "run/watch.h"

static void carry_strings(struct handover part, const char *key, struct strings *list, struct arena *arena)
{
    list->count = handover_constants(part, key, &list->items, list->count, arena);
}

void carry_options(struct handover stack, struct supervisor *supervisor, struct run_options *options)
{
    struct handover up = handover_part(stack, "up");
    struct arena *arena = &supervisor->arena;
    handover_constant(up, "state_folder", &options->state_folder, arena);
    handover_constant(up, "name", &options->name, arena);
    carry_strings(up, "names", &options->boot.names, arena);
    carry_strings(up, "exit_with", &options->boot.exit_with, arena);
    HANDOVER_FLAG(up, "keep_going", options->boot.keep_going);
    HANDOVER_FLAG(up, "stays_up", options->boot.stays_up);
    HANDOVER_FLAG(up, "shows_output", options->shows_output);
    HANDOVER_FLAG(up, "for_run", options->is_for_run);
    HANDOVER_FLAG(up, "last_good", options->keeps_last_good);
    HANDOVER_WORD(up, "log_format", options->log_format, log_format_names);
    HANDOVER_FLAG(up, "colour_out", options->has_colour.out);
    HANDOVER_FLAG(up, "colour_error", options->has_colour.error);

    struct strings files = {(const char **)supervisor->files, 0};
    while (files.items && files.items[files.count])
        files.count++;
    carry_strings(up, "files", &files, arena);
    supervisor->files = files.items;
    handover_constant(up, "folder", &supervisor->folder, arena);
    handover_constant(up, "unresolved_file", &supervisor->unresolved_file, arena);
    HANDOVER_NUMBER(up, "open_files", supervisor->open_files.rlim_cur);
    HANDOVER_NUMBER(up, "most_open_files", supervisor->open_files.rlim_max);
    HANDOVER_NUMBER(up, "began", supervisor->began);
}

static void carry_helper(struct handover part, struct helper_identity *helper)
{
    handover_string(part, "name", &helper->name);
    HANDOVER_NUMBER(part, "pid", helper->pid);
    HANDOVER_NUMBER(part, "born", helper->born);
}

static void carry_relay(struct handover process, struct invocation *invocation)
{
    if (!invocation->relay && !handover_has(process, "relay"))
        return;
    struct helper_identity relay = helper_identify(invocation->relay);
    carry_helper(handover_part(process, "relay"), &relay);
    if (process.is_taking)
        invocation->relay =
            helper_resume(invocation->unit->supervisor->reaper, relay, exit_on_relay_end, invocation);
    free(relay.name);
}

/* Helpers that no invocation has carried are attempts of probes, or are being killed already. Each probe
 * starts over. */
static void carry_other_helpers(struct handover stack, struct reaper *reaper)
{
    AUTO_ARRAY struct helper_process **running = stack.is_taking ? NULL : helpers_list(reaper);
    size_t count = stack.is_taking ? handover_count(stack, "helpers") : arrlenu(running);
    for (size_t index = 0; index < count; index++) {
        struct helper_identity identity = helper_identify(running ? running[index] : NULL);
        carry_helper(handover_item(stack, "helpers", index), &identity);
        struct helper_process *helper = stack.is_taking ? helper_resume(reaper, identity, NULL, NULL) : NULL;
        helper_cancel(&helper);
        free(identity.name);
    }
}

static void carry_notify(struct handover process, struct invocation *invocation)
{
    static const char *const keys[NOTIFY_SOCKET_KINDS] = {"path_fd", "alias_fd", "abstract_fd"};
    if (!invocation->notify && !handover_has(process, "notify"))
        return;
    struct handover part = handover_part(process, "notify");
    struct notify_sockets sockets = notify_list(invocation->notify);
    handover_string(part, "address", &sockets.address);
    for (int kind = 0; kind < NOTIFY_SOCKET_KINDS; kind++)
        sockets.fds[kind] = handover_descriptor(part, keys[kind], sockets.fds[kind]);
    if (process.is_taking)
        readiness_take_sockets(invocation, sockets);
}

static int descriptor_of(const struct fd_watch *watch)
{
    return fd_watch_is_open(watch) ? watch->fd : -1;
}

static void carry_output(struct handover process, struct invocation *invocation)
{
    struct capture *capture = &invocation->slot->capture;
    if (process.is_taking) {
        invocation_route_output(invocation);
        log_writer_resume(&capture->log);
    }
    handover_text(process, "line", &capture->line);
    HANDOVER_NUMBER(process, "line_shown", capture->delivered);
    handover_text(process, "line_held", &capture->log.held);
    HANDOVER_NUMBER(process, "line_logged", capture->log.written);
    HANDOVER_FLAG(process, "line_lost", capture->log.skips_line);
    HANDOVER_FLAG(process, "large_pipe", capture->is_enlarged);
    int pipe = handover_descriptor(process, "output_fd", descriptor_of(&capture->pipe));
    if (process.is_taking)
        capture_take_over(capture, pipe);
}

static void carry_process(struct handover process, struct invocation *invocation)
{
    struct process_tree *tree = &invocation->tree;
    struct process_identity main = {tree->pid, tree->born, tree->is_adopted, descriptor_of(&tree->pidfd)};
    HANDOVER_NUMBER(process, "pid", main.pid);
    HANDOVER_NUMBER(process, "born", main.born);
    HANDOVER_FLAG(process, "adopted", main.is_adopted);
    main.pidfd = handover_descriptor(process, "pid_fd", main.pidfd);
    if (process.is_taking) {
        exit_attach(invocation);
        process_tree_resume(tree, invocation->unit->supervisor->reaper, main);
    }
    HANDOVER_FLAG(process, "keeps_cgroup", tree->recurs);
    HANDOVER_FLAG(process, "has_limits", tree->has_limits);
    HANDOVER_FLAG(process, "predates_controller", invocation->predates_controller);
    HANDOVER_NUMBER(process, "started_at", invocation->started_at);
    HANDOVER_NUMBER(process, "state_since", invocation->state_since);
    HANDOVER_NUMBER(process, "uid", invocation->uid);
    HANDOVER_NUMBER(process, "foreign_socket", invocation->foreign_socket);
    handover_string(process, "status_text", &invocation->status_text);
    carry_output(process, invocation);
    carry_relay(process, invocation);
    carry_notify(process, invocation);

    struct timer *timer = &invocation->ready_timer;
    millis ready_by =
        handover_number(process, "ready_by", timer_is_set(timer) ? loop_now() + timer_due_in(timer) : 0);
    if (process.is_taking)
        readiness_carry_on(invocation, ready_by ? ready_by : FOREVER);
}

static void carry_unit(struct handover part, struct unit *unit)
{
    static const char *const forces[] = {"none", "asked", "begun"};
    static const char *const tails[SLOT_COUNT] = {"tail", "second_tail"};
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (unit->slots[slot] || handover_has(part, tails[slot]))
            handover_text(part, tails[slot], &unit_slot(unit, slot)->capture.tail);
    handover_string(part, "last_exit", &unit->last_exit);
    HANDOVER_NUMBER(part, "exit_number", unit->exit_number);
    HANDOVER_NUMBER(part, "incidents", unit->incidents);
    HANDOVER_NUMBER(part, "exit_code", unit->exit_code);
    bool was_second =
        handover_flag(part, "exited_in_second_slot", unit->last_slot && unit->last_slot == unit->slots[1]);
    if (part.is_taking && unit->exit_number)
        unit->last_slot = unit_slot(unit, was_second);
    if (unit->exit_number > unit->supervisor->exits)
        unit->supervisor->exits = unit->exit_number;
    HANDOVER_FLAG(part, "warned_of_variable", unit->has_warned_of_variable);
    HANDOVER_WORD(part, "force", unit->force, forces);
    HANDOVER_NUMBER(part, "log_error", unit->log.lost_error);
    HANDOVER_NUMBER(part, "log_lost_at", unit->log.lost_at);
    struct invocation *invocation = node_invocation(unit->node);
    if (invocation)
        carry_process(handover_part(part, "process"), invocation);
}

static void carry_node(struct handover part, struct supervisor *supervisor, struct node *node)
{
    static const char *const modes[] = {"restart", "parent", "hand"};
    static const char *const delays[] = {"none", "backoff", "cooldown"};
    struct live_node live = part.is_taking ? (struct live_node){0} : core_save_live(node);
    HANDOVER_WORD(part, "started_by", live.start_mode, modes);
    HANDOVER_FLAG(part, "recovering", live.is_recovering);
    HANDOVER_FLAG(part, "start_failed", live.start_failed);
    HANDOVER_NUMBER(part, "ready_since", live.ready_since);
    handover_times(part, "restarts_made", &live.limits.history);
    handover_times(part, "restarts_had", &live.limits.own_history);
    HANDOVER_NUMBER(part, "backoff", live.limits.backoff);
    HANDOVER_WORD(part, "delay", live.delay, delays);
    HANDOVER_NUMBER(part, "delay_ends", live.delay_ends);
    HANDOVER_NUMBER(part, "failed_runs", live.failed_runs);
    HANDOVER_FLAG(part, "triggered", live.is_triggered);
    if (part.is_taking)
        core_restore_live(supervisor->core, node, &live);
    if (node_is_service(node) && (node->user || handover_has(part, "service")))
        carry_unit(handover_part(part, "service"), unit_of(supervisor, node));
}

static void carry_sockets(struct handover stack, struct supervisor *supervisor)
{
    const struct held_socket *held = sockets_list(supervisor);
    size_t count = stack.is_taking ? handover_count(stack, "sockets") : shlenu(held);
    for (size_t index = 0; index < count; index++) {
        struct handover item = handover_item(stack, "sockets", index);
        struct held_socket socket = stack.is_taking ? (struct held_socket){0} : held[index];
        handover_string(item, "address", &socket.key);
        socket.fd = handover_descriptor(item, "fd", socket.fd);
        if (stack.is_taking) {
            sockets_restore(supervisor, socket.key, socket.fd);
            free(socket.key);
        }
    }
    if (stack.is_taking)
        sockets_find_users(supervisor);
}

void carry_tree(struct handover stack, struct supervisor *supervisor)
{
    on_event_carry(supervisor, stack); /* first, because the rest may report events */
    struct handover nodes = handover_part(stack, "nodes");
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root)
        carry_node(handover_part(nodes, node->name), supervisor, node);
    HANDOVER_NUMBER(stack, "rollbacks", supervisor->rollbacks);
    carry_sockets(stack, supervisor);
    limits_carry(supervisor, stack);
    watcher_carry(supervisor, stack);
    carry_other_helpers(stack, supervisor->reaper);
    bool has_foreign =
        handover_flag(stack, "foreign_children", reaper_has_foreign_children(supervisor->reaper));
    reaper_set_foreign_children(supervisor->reaper, has_foreign);

    struct live_core live = core_save_stage(supervisor->core);
    HANDOVER_FLAG(stack, "domain_gave_up", live.domain_gave_up);
    HANDOVER_FLAG(stack, "may_be_complete", live.may_be_complete);
    if (stack.is_taking)
        core_carry_on(supervisor->core, &supervisor->options->boot, live);
}

static const char *unrest_of(const struct invocation *invocation)
{
    if (invocation->pid_file_wait)
        return "has yet to write its pid_file";
    if (invocation->state == INVOCATION_NEW)
        return "has yet to get a process";
    bool is_ending =
        invocation->state > INVOCATION_READY || invocation->instruction || !invocation->tree.has_main;
    return is_ending ? "is stopping" : NULL;
}

bool carry_must_wait(struct supervisor *supervisor, struct text *out)
{
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        EACH_INVOCATION (invocation, node->user) {
            if (unrest_of(invocation)) {
                text_printf(out, "%s %s", node->name, unrest_of(invocation));
                return true;
            }
        }
    }
    const char *reason = root->wait.has_stop_due                ? "services are stopping"
                         : hooks_are_running(supervisor)        ? "a hook is running"
                         : reaper_is_ending(supervisor->reaper) ? "what a command has left is being killed"
                         : !watcher_is_settled(supervisor)      ? "watched files are changing"
                         : store_owes_persistent(supervisor)    ? "the state folder cannot be written"
                                                                : NULL;
    text_add_string(out, reason ? reason : "");
    return reason;
}
