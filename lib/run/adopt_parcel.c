#include "run/adopt_parcel.h"

#include "run/auto_ports.h"
#include "run/carry.h"
#include "run/dispatch.h"
#include "run/incidents.h"
#include "run/repair.h"
#include "run/restore.h"
#include "run/schedules.h"

#include <errno.h>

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
    const struct node *node = restore_find_node(supervisor->core, entry);
    if (!entry->process.pid ||
        (node && node_is_service(node) && node_service(node, supervisor_spec(supervisor), &arena, &diag)))
        return true;
    text_printf(problem, "this version finds no valid definition of %s, which is running", entry->key);
    return false;
}

bool adopt_check_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem)
{
    AUTO(journal_contents_release) struct journal_contents contents = {0};
    bool can_take = load_parcel(supervisor, parcel, false, &contents, problem);
    EACH (entry, contents.entries)
        can_take = can_take && can_keep(supervisor, &entry, problem);
    core_free(supervisor->core);
    config_release(&supervisor->config);
    return can_take;
}

bool adopt_parcel(struct supervisor *supervisor, const struct parcel *parcel, struct text *problem)
{
    AUTO(journal_contents_release) struct journal_contents contents = {0};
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
