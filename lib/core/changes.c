#include "core/changes.h"

#include "core/reshape.h"
#include "spec/compare.h"

#include <string.h>

static const char *group_name(const struct spec *spec, const struct entry *entry)
{
    return entry->parent == UNSET ? "" : spec->entries[entry->parent].name;
}

/* A task that has succeeded is not run again for a change, unless it is no job any more. */
static bool stays_done(struct node *top, const struct entry *new)
{
    EACH_IN_SUBTREE (node, top)
        if (node_is_service(node) && !node_has_had_its_run(node))
            return false;
    return top->def.is_manual_job && service_is_job(new->service);
}

static void compare(const struct core *core, const struct plan *plan, struct node *node,
                    struct changes *changes)
{
    const struct spec *old_spec = core->plan->spec;
    const struct entry *old = node->def.entry, *new = entry_in_plan(node, plan);
    AUTO(spec_change_release) struct spec_change change = spec_compare(old_spec, old, plan->spec, new);
    if (change.needs_restart && !stays_done(node, new))
        arrput(changes->outdated, node);
    if (old->service && spec_change_has_key(&change, "restart"))
        arrput(changes->retyped, node);
    if (spec_change_has_key(&change, "depends_on") || spec_change_has_key(&change, "shares_state_with") ||
        strcmp(group_name(old_spec, old), group_name(plan->spec, new)) != 0)
        arrput(changes->rewired, node);
}

struct changes changes_find(const struct core *core, const struct plan *plan)
{
    struct changes changes = {0};
    if (plan == core->plan)
        return changes;
    EACH_IN_SUBTREE (node, core->root) {
        if (node->actual.version == VERSION_UNKNOWN && !node_is_down(node))
            arrput(changes.outdated, node);
        if (node_is_instance(node))
            continue;
        bool survives = survives_reshape(node, plan);
        if (survives && node->def.entry)
            compare(core, plan, node, &changes);
        else if (!survives && node->def.kind != NODE_GROUP) /* a dissolved group's members lose nothing */
            arrput(changes.outdated, node);
    }
    return changes;
}

void changes_release(struct changes *changes)
{
    arrfree(changes->outdated);
    arrfree(changes->rewired);
    arrfree(changes->retyped);
}
