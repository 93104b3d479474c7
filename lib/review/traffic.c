#include "review/traffic.h"

#include "base/containers.h"
#include "plan/waits.h"

#define EACH_ENCLOSING(level, spec, entry)                                                                   \
    for (int(level) = (entry); (level) != UNSET; (level) = (spec)->entries[level].parent)

struct traffic traffic_new(const struct plan *plan)
{
    struct traffic traffic = {.plan = plan};
    traffic.is_watched = ARENA_NEW(&traffic.arena, bool, plan->spec->count);
    traffic.is_server = ARENA_NEW(&traffic.arena, bool, plan->spec->count);
    return traffic;
}

void traffic_add(struct traffic *traffic, int from, int to, const char *address)
{
    struct pairing pairing = {from, to};
    if (from != to && hmgeti(traffic->uses, pairing) < 0)
        hmput(traffic->uses, pairing, arena_strdup(&traffic->arena, address));
}

void traffic_release(struct traffic *traffic)
{
    hmfree(traffic->uses);
    arena_release(&traffic->arena);
}

static bool shares_state(const struct plan *plan, struct pairing pairing)
{
    int parent = plan->nodes[plan->node_of_entry[pairing.from]].parent;
    return plan->nodes[parent].kind == NODE_SHARED &&
           plan->nodes[plan->node_of_entry[pairing.to]].parent == parent;
}

static bool has_chain(const struct waits *waits, int from, int to)
{
    AUTO_ARRAY struct link *chain = waits_chain(waits, from, to);
    return chain;
}

/* The service's `depends_on`, with one more. */
static const char *line_with(const struct spec *spec, struct pairing pairing, struct arena *arena)
{
    struct references edges = spec->entries[pairing.from].depends_on;
    bool is_map = false;
    EACH_REFERENCE (edge, edges)
        is_map |= edge->no_restart;
    AUTO_TEXT struct text items = {0};
    EACH_REFERENCE (edge, edges)
        text_printf(&items, "%s%s, ", spec->entries[edge->target].name,
                    edge->no_restart ? ": {restart: false}"
                    : is_map         ? ": {}"
                                     : "");
    return arena_printf(arena, is_map ? "depends_on: {%s%s: {}}" : "depends_on: [%s%s]", text_string(&items),
                        spec->entries[pairing.to].name);
}

static int in_file_order(const void *left, const void *right)
{
    struct pairing a = ((const struct undeclared_use *)left)->pairing,
                   b = ((const struct undeclared_use *)right)->pairing;
    return a.from != b.from ? a.from - b.from : a.to - b.to;
}

struct undeclared_use *traffic_undeclared(struct traffic *traffic)
{
    const struct spec *spec = traffic->plan->spec;
    AUTO_WAITS struct waits waits = waits_build(spec, EVERY_EDGE);
    struct undeclared_use *undeclared = NULL;
    for (ptrdiff_t i = 0; i < hmlen(traffic->uses); i++) {
        struct pairing pairing = traffic->uses[i].key;
        if (shares_state(traffic->plan, pairing) || has_chain(&waits, pairing.from, pairing.to))
            continue;
        const char *line =
            has_chain(&waits, pairing.to, pairing.from) ? NULL : line_with(spec, pairing, &traffic->arena);
        arrput(undeclared, ((struct undeclared_use){pairing, traffic->uses[i].value, line}));
    }
    if (undeclared)
        qsort(undeclared, arrlenu(undeclared), sizeof *undeclared, in_file_order);
    return undeclared;
}

/* What holds of a member holds of its groups. The caller frees it. */
static bool *with_groups(const struct spec *spec, const bool *marks)
{
    bool *all = xcalloc(spec->count, sizeof *all);
    for (int i = 0; i < (int)spec->count; i++)
        for (int level = i; marks[i] && level != UNSET && !all[level]; level = spec->entries[level].parent)
            all[level] = true;
    return all;
}

/* A map of the edges that a connection would count for. */
static struct traffic_use *used_edges(const struct traffic *traffic)
{
    struct traffic_use *used = NULL;
    for (ptrdiff_t i = 0; i < hmlen(traffic->uses); i++)
        EACH_ENCLOSING(from, traffic->plan->spec, traffic->uses[i].key.from)
    EACH_ENCLOSING(to, traffic->plan->spec, traffic->uses[i].key.to)
    {
        struct pairing pairing = {from, to};
        hmput(used, pairing, NULL);
    }
    return used;
}

struct pairing *traffic_unseen(const struct traffic *traffic)
{
    const struct spec *spec = traffic->plan->spec;
    AUTO_FREE bool *is_watched = with_groups(spec, traffic->is_watched),
                   *is_server = with_groups(spec, traffic->is_server);
    struct traffic_use *settled = used_edges(traffic);
    AUTO_WAITS struct waits waits = waits_build(spec, ONLY_DEPENDS_ON | 1 << LINK_AFTER);
    struct pairing *unseen = NULL;
    EACH (link, waits.links) {
        struct pairing pairing = {link.from, link.to};
        if (link_is_edge(link) && is_watched[link.from] && is_server[link.to] &&
            hmgeti(settled, pairing) < 0) {
            hmput(settled, pairing, NULL);
            arrput(unseen, pairing);
        }
    }
    hmfree(settled);
    return unseen;
}
