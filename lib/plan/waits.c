#include "plan/waits.h"

#include "base/containers.h"

const char *const link_names[LINK_COUNT] = {
    [LINK_DEPENDS_ON] = "depends_on", [LINK_NO_RESTART] = "depends_on",
    [LINK_AFTER] = "after",           [LINK_LISTED_ORDER] = "listed_order",
    [LINK_MEMBER_OF] = "member_of",   [LINK_CONTAINS] = "contains",
    [LINK_ITSELF] = "itself",         [LINK_SHARES_STATE] = "shares_state_with",
};

static void add_arc(struct waits *waits, int from_point, int to_point, struct link link)
{
    arrput(waits->arcs, ((struct arc){from_point, to_point}));
    arrput(waits->links, link);
}

static void add_link(struct waits *waits, struct link link)
{
    add_arc(waits, link.from, waits->end_of_entry[link.to], link);
}

static void add_group(struct waits *waits, int entry, const struct group *group, unsigned kinds)
{
    int end = waits->end_of_entry[entry];
    bool in_order = group->serial && (kinds & 1 << LINK_LISTED_ORDER);
    add_arc(waits, end, entry, (struct link){LINK_ITSELF, entry, entry, NULL});
    EACH_REFERENCE (child, group->children) {
        int member = child->target;
        add_arc(waits, member, entry, (struct link){LINK_MEMBER_OF, member, entry, &child->at});
        add_arc(waits, end, waits->end_of_entry[member],
                (struct link){LINK_CONTAINS, entry, member, &child->at});
        if (in_order && child != group->children.items)
            add_link(waits, (struct link){LINK_LISTED_ORDER, member, child[-1].target, &child->at});
    }
}

struct waits waits_build(const struct spec *spec, unsigned kinds)
{
    struct waits waits = {.point_count = (int)spec->count};
    for (int i = 0; i < (int)spec->count; i++)
        arrput(waits.end_of_entry, spec->entries[i].group ? waits.point_count++ : i);

    for (int i = 0; i < (int)spec->count; i++) {
        const struct entry *entry = &spec->entries[i];
        EACH_REFERENCE (edge, entry->depends_on) {
            enum link_kind kind = edge->no_restart ? LINK_NO_RESTART : LINK_DEPENDS_ON;
            if (kinds & 1 << kind)
                add_link(&waits, (struct link){kind, i, edge->target, &edge->at});
        }
        if (kinds & 1 << LINK_AFTER)
            EACH_REFERENCE (edge, entry->after)
                add_link(&waits, (struct link){LINK_AFTER, i, edge->target, &edge->at});
        if (entry->group)
            add_group(&waits, i, entry->group, kinds);
    }
    waits.graph = digraph_new(waits.point_count, waits.arcs);
    return waits;
}

void waits_release(struct waits *waits)
{
    digraph_release(&waits->graph);
    arrfree(waits->end_of_entry);
    arrfree(waits->arcs);
    arrfree(waits->links);
}

struct link *waits_chain(const struct waits *waits, int from, int to)
{
    /* To wait for a part of a group is to wait for its start. */
    AUTO_ARRAY int *path = digraph_path(waits->graph, waits->end_of_entry[from], waits->end_of_entry[to]);
    if (!arrlen(path)) {
        arrfree(path);
        path = digraph_path(waits->graph, waits->end_of_entry[from], to);
    }
    struct link *chain = NULL;
    bool has_edge = false;
    EACH (arc, path) {
        has_edge |= link_is_edge(waits->links[arc]);
        if (waits->links[arc].kind != LINK_ITSELF)
            arrput(chain, waits->links[arc]);
    }
    if (!has_edge)
        arrfree(chain);
    return chain;
}

char *link_describe(const struct spec *spec, struct link link)
{
    const char *from = spec->entries[link.from].name, *to = spec->entries[link.to].name;
    switch (link.kind) {
    case LINK_NO_RESTART:
        return xasprintf("'%s' depends_on '%s', with 'restart: false'", from, to);
    case LINK_AFTER:
        return xasprintf("'%s' starts after '%s'", from, to);
    case LINK_LISTED_ORDER:
        return xasprintf("the listed order of group '%s' starts '%s' before '%s'",
                         spec->entries[spec->entries[link.from].parent].name, to, from);
    case LINK_MEMBER_OF:
        return xasprintf("'%s' is in group '%s'", from, to);
    case LINK_CONTAINS:
        return xasprintf("group '%s' contains '%s'", from, to);
    default:
        return xasprintf("'%s' %s '%s'", from, link_names[link.kind], to);
    }
}
