#include "plan/cycles.h"

#include "base/containers.h"
#include "plan/waits.h"

enum { MAX_STEPS_SHOWN = 200 };

/* A link, or else a jump between two members of one vertex. */
struct step {
    struct link link;
    bool is_merge;
};

struct search {
    const struct spec *spec;
    const struct vertices *vertices;
    struct diag *diag;
    const struct link *links; /* of the arcs being searched */
    bool merged;              /* whether those join vertices, not points */
    int *tangled;             /* vertices on a reported cycle that leaves them */
    bool found;
};

static char *describe(const struct search *search, struct step step)
{
    if (!step.is_merge)
        return link_describe(search->spec, step.link);
    const struct entry *entries = search->spec->entries;
    const char *from = entries[step.link.from].name, *to = entries[step.link.to].name;
    int vertex = search->vertices->of_entry[step.link.from];
    const char *first_entry = entries[search->vertices->first_entry[vertex]].name;
    if (vertex_is_shared(search->vertices, vertex))
        return xasprintf("shares_state_with merges '%s' and '%s' into 'shared:%s'", from, to, first_entry);
    return xasprintf("'%s' and '%s' are merged into group '%s'", from, to, first_entry);
}

/* From where one edge arrives at a vertex to where the next leaves it. */
static struct step step_within(const struct search *search, int from, int to)
{
    const struct entry *entries = search->spec->entries;
    int first_entry = search->vertices->first_entry[search->vertices->of_entry[from]];
    struct link link = {LINK_SHARES_STATE, from, to, &entries[first_entry].at};
    if (entries[first_entry].group && (from == first_entry || to == first_entry))
        link.kind = from == first_entry ? LINK_CONTAINS : LINK_MEMBER_OF;
    else if (entries[from].shares_state_with.count)
        link.at = &entries[from].shares_state_with.items->at;
    else if (entries[to].shares_state_with.count)
        link.at = &entries[to].shares_state_with.items->at;
    return (struct step){link, .is_merge = link.kind == LINK_SHARES_STATE};
}

static void report_steps(struct search *search, const struct step *steps)
{
    const struct entry *entries = search->spec->entries;
    AUTO_TEXT struct text path = {0};
    text_add_string(&path, entries[steps->link.from].name);
    /* The kinds are declared from the most obvious to the least. The error points at the least obvious link.
     */
    const struct step *closing = steps;
    EACH (step, steps) {
        text_printf(&path, " -> %s", entries[step.link.to].name);
        if (step.link.kind >= closing->link.kind)
            closing = &steps[step_index];
    }

    AUTO_FREE char *cause = describe(search, *closing);
    diag_error(search->diag, *closing->link.at, "dependency cycle: %s, closed because %s", path.bytes, cause);
    EACH (step, steps) {
        if (&steps[step_index] == closing)
            continue;
        if (step_index >= MAX_STEPS_SHOWN) {
            diag_note(search->diag, *step.link.at, "the rest of the cycle's %td edges are not shown",
                      arrlen(steps));
            break;
        }
        AUTO_FREE char *description = describe(search, step);
        diag_note(search->diag, *step.link.at, "%s", description);
    }
}

static void report_cycle(struct search *search, const struct link *cycle)
{
    const int *vertex_of = search->vertices->of_entry;
    AUTO_ARRAY struct step *steps = NULL;
    EACH (link, cycle) {
        arrput(steps, (struct step){.link = link});
        int next = cycle[(link_index + 1) % arrlen(cycle)].from;
        if (next != link.to)
            arrput(steps, step_within(search, link.to, next));
        if (vertex_of[link.from] != vertex_of[link.to])
            arrput(search->tangled, vertex_of[link.from]);
    }
    report_steps(search, steps);
    search->found = true;
}

/* Reports the shortest cycle through the first edge of a component, whose arcs are `inside`. The component
 * gets a graph of its own, so that a file of many small cycles takes linear time. */
static void search_component(struct search *search, const struct arc *arcs, const int *inside,
                             int *renumbered)
{
    AUTO_ARRAY struct arc *own_arcs = NULL;
    int count = 0;
    EACH (arc, inside)
        if (renumbered[arcs[arc].from] == UNSET)
            renumbered[arcs[arc].from] = count++;
    EACH (arc, inside)
        arrput(own_arcs, ((struct arc){renumbered[arcs[arc].from], renumbered[arcs[arc].to]}));

    int first = 0;
    while (!link_is_edge(search->links[inside[first]]))
        first++;
    AUTO_DIGRAPH struct digraph *graph = digraph_new(count, own_arcs);
    AUTO_ARRAY int *way_back = digraph_path(graph, own_arcs[first].to, own_arcs[first].from);

    AUTO_ARRAY struct link *cycle = NULL;
    arrput(cycle, search->links[inside[first]]);
    EACH (arc, way_back)
        if (search->links[inside[arc]].kind != LINK_ITSELF)
            arrput(cycle, search->links[inside[arc]]);
    report_cycle(search, cycle);
}

static void search_graph(struct search *search, struct digraph *graph, const struct arc *arcs)
{
    AUTO_ARRAY int *order = NULL;
    if (digraph_sort(graph, &order))
        return;

    AUTO_ARRAY int *component = digraph_strong_components(graph);
    AUTO_FREE bool *reported = xcalloc(arrlenu(component), sizeof *reported);
    if (search->merged)
        EACH (vertex, search->tangled)
            reported[component[vertex]] = true;

    AUTO_FREE int **inside = xcalloc(arrlenu(component), sizeof *inside);
    AUTO_ARRAY int *in_file_order = NULL;
    EACH (arc, arcs) {
        int own = component[arc.from];
        if (own != component[arc.to] || reported[own])
            continue;
        if (!inside[own])
            arrput(in_file_order, own);
        arrput(inside[own], (int)arc_index);
    }
    AUTO_ARRAY int *renumbered = ints_filled(arrlenu(component), UNSET);
    EACH (own, in_file_order) {
        search_component(search, arcs, inside[own], renumbered);
        arrfree(inside[own]);
    }
}

static void search_merged(struct search *search, const struct waits *waits)
{
    const int *vertex_of = search->vertices->of_entry;
    AUTO_ARRAY struct arc *arcs = NULL;
    AUTO_ARRAY struct link *links = NULL;
    EACH (link, waits->links)
        if (vertex_of[link.from] != vertex_of[link.to]) {
            arrput(arcs, ((struct arc){vertex_of[link.from], vertex_of[link.to]}));
            arrput(links, link);
        }
    AUTO_DIGRAPH struct digraph *graph = digraph_new((int)arrlen(search->vertices->first_entry), arcs);
    search->links = links;
    search->merged = true;
    search_graph(search, graph, arcs);
}

bool cycles_report(const struct spec *spec, const struct vertices *vertices, struct diag *diag)
{
    AUTO_WAITS struct waits waits = waits_build(spec, EVERY_EDGE);
    struct search search = {.spec = spec, .vertices = vertices, .diag = diag, .links = waits.links};
    search_graph(&search, waits.graph, waits.arcs);
    if (arrlenu(vertices->first_entry) < spec->count)
        search_merged(&search, &waits);
    arrfree(search.tangled);
    return search.found;
}
