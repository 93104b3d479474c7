#include "run/unit.h"

#include "spec/variables.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct unit *unit_of(struct supervisor *supervisor, struct node *node)
{
    if (!node->user) {
        struct unit *unit = node->user = xcalloc(1, sizeof *unit);
        *unit = (struct unit){.supervisor = supervisor, .node = node};
        unit->log.file = (struct log_file){.dir = &supervisor->logs, .name = node->name, .extension = "log"};
    }
    return node->user;
}

struct slot *unit_slot(struct unit *unit, int number)
{
    if (!unit->slots[number]) {
        size_t size = strlen(unit->node->name) + sizeof "~";
        struct slot *slot = unit->slots[number] = xcalloc(1, sizeof *slot + size);
        snprintf(slot->name, size, "%s%s", unit->node->name, slot_suffix(number));
        slot->unit = unit;
    }
    return unit->slots[number];
}

struct invocation *unit_next_invocation(const struct unit *unit, const struct invocation *after)
{
    for (int number = 0; unit && number < SLOT_COUNT; number++) {
        const struct slot *slot = unit->slots[number];
        if (!after && slot && slot->invocation)
            return slot->invocation;
        if (after && after->slot == slot)
            after = NULL;
    }
    return NULL;
}

struct invocation *unit_find_invocation(const struct unit *unit, invocation_id id)
{
    EACH_INVOCATION (invocation, unit)
        if (invocation->id == id)
            return invocation;
    return NULL;
}

struct invocation *node_invocation(const struct node *node)
{
    return unit_find_invocation(node->user, node->actual.invocation);
}

pid_t node_pid(const struct node *node)
{
    const struct invocation *invocation = node_invocation(node);
    return invocation && invocation->tree.is_alive ? invocation->tree.pid : 0;
}

const struct service *node_service(const struct node *node, const struct spec *spec, struct arena *arena,
                                   struct diag *diag)
{
    if (!node->def.entry)
        return spec_plain_service(spec, strings_view((const char **)node->def.args), arena);
    const struct entry *entry = spec_entry_of(spec, node->name);
    return node_is_instance(node) ? spec_instance(spec, entry, node->def.number, arena, diag)
                                  : entry->service;
}

void unit_set_last_exit(struct invocation *invocation, int exit_code, const char *format, ...)
{
    struct unit *unit = invocation->unit;
    AUTO_TEXT struct text words = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&words, format, arguments);
    va_end(arguments);

    free(unit->last_exit);
    unit->last_exit = xstrdup(text_string(&words));
    unit->last_slot = invocation->slot;
    unit->exit_number = ++unit->supervisor->exits;
    unit->exit_code = exit_code;
}

void unit_clear_last_exit(struct unit *unit)
{
    free(unit->last_exit);
    unit->last_exit = NULL;
    unit->exit_code = 0;
}

char *slot_pipe_path(const struct slot *slot)
{
    return xasprintf("%s/pipes/%s", slot->unit->supervisor->options->state_folder, slot->name);
}

char *slot_input_path(const struct slot *slot)
{
    return xasprintf("%s/pipes/%s:input", slot->unit->supervisor->options->state_folder, slot->name);
}

void unit_release_idle(struct unit *unit)
{
    for (int number = 0; number < SLOT_COUNT; number++) {
        struct slot *slot = unit->slots[number];
        if (!slot || slot->invocation)
            continue;
        if (slot->has_spare_cgroup)
            reaper_remove_cgroup(unit->supervisor->reaper, ROLE_SERVICE, slot->name);
        slot->has_spare_cgroup = false;
        if (fd_watch_is_open(&slot->capture.pipe)) {
            AUTO_FREE char *path = slot_pipe_path(slot);
            capture_close(&slot->capture);
            unlink(path);
        }
    }
}

void unit_free(struct unit *unit)
{
    unit_release_idle(unit);
    for (int number = 0; number < SLOT_COUNT; number++) {
        if (unit->slots[number])
            capture_forget_tail(&unit->slots[number]->capture);
        free(unit->slots[number]);
    }
    free(unit->last_exit);
    free(unit);
}
