#include "run/invocation.h"

#include "control/server.h"
#include "log/printable.h"
#include "run/pid_file.h"
#include "run/report.h"
#include "run/store.h"
#include "spec/script.h"
#include "spec/variables.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* One whose pipe is still open is used again. */
static int free_slot(const struct unit *unit)
{
    const struct slot *first = unit->slots[0], *second = unit->slots[1];
    return (first && first->invocation) ||
           (second && !second->invocation && fd_watch_is_open(&second->capture.pipe));
}

struct invocation *invocation_new(struct unit *unit, invocation_id id, int slot)
{
    if (slot == UNSET)
        slot = free_slot(unit);
    struct invocation *invocation = xcalloc(1, sizeof *invocation);
    *invocation =
        (struct invocation){.id = id, .unit = unit, .slot = unit_slot(unit, slot), .started_at = loop_now()};
    invocation->slot->invocation = invocation;
    invocation->tree = (struct process_tree){.role = ROLE_SERVICE, .name = invocation->slot->name};
    return invocation;
}

static void close_input(struct invocation *invocation)
{
    EACH (call, invocation->attached)
        call_succeed(call, NULL);
    arrfree(invocation->attached);
    if (invocation->service && invocation->service->stdin_open && !invocation->tree.is_alive) {
        AUTO_FREE char *path = slot_input_path(invocation->slot);
        unlink(path);
    }
}

void invocation_free(struct invocation *invocation)
{
    struct slot *slot = invocation->slot;
    invocation_instruct(invocation, INSTRUCTION_NONE);
    probe_free(&invocation->probe);
    pid_file_cancel(invocation);
    helper_cancel(&invocation->stop_command);
    helper_release(&invocation->relay);
    timer_cancel(&invocation->ready_timer);
    timer_cancel(&invocation->kill_timer);
    timer_cancel(&invocation->relay_timer);
    notify_close(&invocation->notify);
    close_input(invocation);
    free(invocation->status_text);
    if (invocation->tree.is_alive) /* the pipe's name stays, for whoever adopts it */
        capture_close(&slot->capture);
    if (invocation->tree.pid)
        slot->has_spare_cgroup = invocation->tree.has_spare_cgroup;
    slot->invocation = NULL;
    process_tree_release(&invocation->tree);
    config_release(&invocation->config);
    arena_release(&invocation->arena);
    free(invocation);
}

void invocation_set_state(struct invocation *invocation, enum invocation_state state)
{
    invocation->state = state;
    invocation->state_since = loop_now();
}

static struct invocation **queue_for(struct supervisor *supervisor, enum instruction_kind instruction)
{
    return instruction == INSTRUCTION_START ? &supervisor->starts : &supervisor->stops;
}

void invocation_instruct(struct invocation *invocation, enum instruction_kind instruction)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    if (invocation->instruction)
        DL_DELETE(*queue_for(supervisor, invocation->instruction), invocation);
    invocation->instruction = instruction;
    if (instruction)
        DL_APPEND(*queue_for(supervisor, instruction), invocation);
}

bool invocation_define(struct invocation *invocation, struct config *config, struct text *problem)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO(arena_release) struct arena arena = {0};
    const struct service *service = node_service(invocation->unit->node, config->stack.spec, &arena, &diag);
    if (!service) {
        diag_render(&diag, false, problem);
        return false;
    }
    struct arena previous = invocation->arena;
    invocation->arena = arena;
    arena = previous;
    config_retain(config);
    config_release(&invocation->config);
    invocation->config = config;
    invocation->service = service;
    return true;
}

/* What a carriage return overwrites was on the screen too, so each such part counts as a line. */
static void tell_probe(struct invocation *invocation, const struct text *line)
{
    for (size_t at = 0; probe_wants_lines(invocation->probe) && (!at || at < line->length);) {
        const char *start = line->bytes + at, *end = memchr(start, '\r', line->length - at);
        size_t length = end ? (size_t)(end - start) : line->length - at;
        AUTO_TEXT struct text plain = {0};
        printable_add_output(&plain, start, length, false);
        probe_take_line(invocation->probe, text_string(&plain));
        at += length + 1;
    }
}

static void on_line(struct capture *capture, const char *text, size_t length)
{
    struct slot *slot = CONTAINER_OF(capture, struct slot, capture);
    struct supervisor *supervisor = slot->unit->supervisor;
    const char *name = slot->unit->node->name;
    if (supervisor->options->shows_output && capture->log.log)
        report_output(supervisor, name, text, length);
    else if (supervisor->options->shows_output && !report_unlogged_output(supervisor, name, text, length))
        capture_suspend(capture);
    if (!slot->invocation || !probe_wants_lines(slot->invocation->probe))
        return;
    tell_probe(slot->invocation, &capture->line);
    /* A service says only once that it is ready, and a later supervisor must know. */
    if (!probe_wants_lines(slot->invocation->probe))
        store_flush(supervisor);
}

void invocation_route_output(struct invocation *invocation)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    struct capture *capture = &invocation->slot->capture;
    struct log *log = &invocation->unit->log;
    struct log_settings settings = spec_logs(supervisor_spec(supervisor), invocation->service);
    capture->has_crlf = invocation->service && invocation->service->tty && invocation->service->stdin_open;
    capture->tells_first = probe_wants_lines(invocation->probe);
    capture->on_line = supervisor->options->shows_output || capture->tells_first ? on_line : NULL;
    if (settings.is_none)
        log_writer_close(&capture->log);
    else
        capture->log.log = log;
    log->file.max_size = (uint64_t)settings.max_size;
    log->file.max_age = settings.max_age;
    log->file.keep = settings.keep;
}

static bool open_pipe(struct capture *capture, const char *path, struct text *problem)
{
    int error = capture_open(capture, path);
    if (error)
        text_printf(problem, "cannot open the pipe %s: %s", path, strerror(-error));
    errno = -error;
    return !error;
}

bool invocation_open_output(struct invocation *invocation, struct text *problem)
{
    AUTO_FREE char *path = slot_pipe_path(invocation->slot);
    invocation_route_output(invocation);
    return open_pipe(&invocation->slot->capture, path, problem);
}

bool invocation_prepare(struct invocation *invocation, const struct command_line *command, char **args,
                        struct launch *launch, struct text *problem)
{
    const struct node *node = invocation->unit->node;
    if (!launch_prepare(launch, invocation->unit->supervisor, invocation->config->stack.spec,
                        invocation->service, command, args, problem))
        return false;
    AUTO_FREE char *pipe = slot_pipe_path(invocation->slot);
    launch->request.output = arena_strdup(&launch->arena, pipe);
    launch_set(launch, "COPPICE_SERVICE", node->def.entry ? node->def.entry->name : node->name);
    launch_set(launch, "COPPICE_INSTANCE", node->name);
    return true;
}

struct helper_process *invocation_run(struct invocation *invocation, const struct command_line *command,
                                      struct capture *aside, helper_callback *on_done, void *context,
                                      struct text *problem)
{
    AUTO_LAUNCH struct launch launch = {0};
    if (!invocation_prepare(invocation, command, NULL, &launch, problem))
        return NULL;
    if (aside)
        launch.request.output = arena_printf(&launch.arena, "%s:aside", launch.request.output);
    if (!(aside ? open_pipe(aside, launch.request.output, problem)
                : invocation_open_output(invocation, problem)))
        return NULL;
    if (invocation->tree.has_main)
        launch_set(&launch, "MAINPID", arena_printf(&launch.arena, "%d", invocation->tree.pid));
    struct helper_process *helper =
        helper_start(invocation->unit->supervisor->reaper, &launch.request, on_done, context, problem);
    int error = errno;
    if (aside)
        unlink(launch.request.output); /* both ends are open, and nobody is to adopt it */
    errno = error;
    return helper;
}

bool invocation_has_shell(const struct invocation *invocation)
{
    const char *script = invocation->service->command.script;
    return script && !invocation->service->pid_file && !script_is_one_program(script);
}
