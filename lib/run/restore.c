#include "run/restore.h"

#include "run/stored.h"

void found_add(struct found **all, struct found found)
{
    if (found.process.pid)
        arrput(*all, found);
}

struct node *restore_find_node(struct core *core, const struct journal_entry *entry)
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

void restore_node(struct supervisor *supervisor, struct journal_entry entry, struct found **all)
{
    struct node *node = restore_find_node(supervisor->core, &entry);
    struct invocation *main = invocation_for(supervisor, node, entry.process);
    struct invocation *previous =
        journal_process_is_alive(entry.previous) ? invocation_for(supervisor, node, entry.previous) : NULL;
    if (node) {
        entry.saved.has_process = main;
        entry.saved.previous = previous ? entry.saved.previous : PREVIOUS_NONE;
        core_restore(supervisor->core, node, &entry.saved);
        bool have_swapped = entry.saved.previous == PREVIOUS_UP;
        main = identify(main, have_swapped ? node->actual.previous.invocation : node->actual.invocation);
        previous =
            identify(previous, have_swapped ? node->actual.invocation : node->actual.previous.invocation);
    }
    found_add(all, (struct found){entry.key, entry.process, main});
    found_add(all, (struct found){entry.key, entry.previous, previous});
}
