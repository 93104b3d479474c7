#include "run/unit.h"

#include <string.h>

#include "spec/variables.h"

struct unit *unit_of(struct supervisor *supervisor, struct node *node)
{
    if (!node->user) {
        struct unit *unit = node->user = xcalloc(1, sizeof *unit);
        unit->supervisor = supervisor;
        unit->node = node;
        unit->tree =
            (struct process_tree){.role = "service", .name = node->name, .on_end = unit_on_family_end};
        unit->capture.log.file = (struct log_file){.name = node->name, .extension = "log"};
    }
    return node->user;
}

bool unit_define(struct unit *unit, struct text *problem)
{
    if (unit->service)
        return true;
    const struct spec *spec = supervisor_spec(unit->supervisor);
    const struct node *node = unit->node;
    AUTO(diag_release) struct diag diag = {0};
    if (!node->entry)
        unit->service = spec_plain_service(spec, strings_view((const char **)node->args), &unit->arena);
    else if (node_is_instance(node))
        unit->service = spec_instance(spec, node->entry, node->number, &unit->arena, &diag);
    else
        unit->service = node->entry->service;
    if (!unit->service)
        diag_render(&diag, false, problem);
    return unit->service;
}

void unit_rebind(struct unit *unit)
{
    AUTO_TEXT struct text problem = {0};
    bool was_defined = unit->service, probes_health = unit->node->phase != PHASE_STARTING;
    unit->service = NULL;
    arena_release(&unit->arena);
    /* An instance that is valid under one file and not under another differs, and so has been stopped. */
    if (!was_defined || !unit_define(unit, &problem))
        return;
    if (unit->probe)
        probe_rebind(unit->probe, probes_health ? unit->service->health : unit->service->ready);
    if (fd_watch_is_open(&unit->capture.pipe))
        unit_choose_listeners(unit);
}

void unit_order(struct unit *unit, enum order order)
{
    struct supervisor *supervisor = unit->supervisor;
    struct unit **queues[] = {[ORDER_START] = &supervisor->starts, [ORDER_STOP] = &supervisor->stops};
    if (unit->order)
        DL_DELETE(*queues[unit->order], unit);
    unit->order = order;
    if (order)
        DL_APPEND(*queues[order], unit);
}

const struct process_tree *unit_process(const struct node *node)
{
    const struct unit *unit = node->user;
    return unit ? &unit->tree : NULL;
}

pid_t unit_pid(const struct node *node)
{
    const struct process_tree *process = unit_process(node);
    return process && process->is_alive ? process->pid : 0;
}

void unit_note(struct unit *unit)
{
    journal_note(&unit->supervisor->journal, unit->node, &unit->tree);
}

void unit_set_last_exit(struct unit *unit, const char *format, ...)
{
    AUTO_TEXT struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&words, format, arguments);
    va_end(arguments);
    unit->failed_at = ++unit->supervisor->exits;
    free(unit->last_exit);
    unit->last_exit = xstrdup(text_string(&words));
}

void unit_free(struct unit *unit)
{
    unit_order(unit, ORDER_NONE);
    probe_free(&unit->probe);
    helper_cancel(&unit->stopper);
    helper_release(&unit->relay);
    timer_cancel(&unit->timer);
    timer_cancel(&unit->relay_limit);
    unit_rest(unit);
    process_tree_release(&unit->tree);
    capture_forget_tail(&unit->capture);
    arena_release(&unit->arena);
    free(unit->last_exit);
    free(unit);
}
