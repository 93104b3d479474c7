#include "plan/plan.h"

#include <errno.h>
#include <string.h>

#include "base/containers.h"
#include "plan/cycles.h"
#include "plan/ranking.h"

/* The root and a domain are two levels of supervisors, and each split adds two: 16 in all. */
enum { MAX_SPLITS = 7 };

/* A node before it is put in depth-first order. In builder.unplaced it comes after its parent, and after the
 * siblings listed before it. */
struct unplaced_node {
    const char *name;
    enum node_kind kind;
    int entry; /* or UNSET; of a shared group, the first member */
    int parent;
    int splits;   /* of a domain or a chain: the number of branches above it */
    int branches; /* of a domain or a chain: its last child, if it has split */
};

struct builder {
    struct plan *plan;
    const struct vertices *vertices;
    struct unplaced_node *unplaced;
};

static int add_node(struct builder *builder, int parent, enum node_kind kind, const char *name, int entry)
{
    arrput(builder->unplaced, ((struct unplaced_node){name, kind, entry, parent, .branches = UNSET}));
    return (int)arrlen(builder->unplaced) - 1;
}

static void add_entry(struct builder *builder, int parent, int index)
{
    const struct entry *entry = &builder->plan->spec->entries[index];
    enum node_kind kind = NODE_GROUP;
    if (entry->service)
        kind = service_has_instances(entry->service) ? NODE_POOL : NODE_SERVICE;
    add_node(builder, parent, kind, entry->name, index);
}

static const char *name_after(struct builder *builder, const char *prefix, int vertex)
{
    const char *infix = vertex_is_shared(builder->vertices, vertex) ? "shared:" : "";
    const char *first_entry = builder->plan->spec->entries[builder->vertices->first_entry[vertex]].name;
    char *name = arena_alloc(&builder->plan->arena, strlen(prefix) + strlen(infix) + strlen(first_entry) + 1);
    stpcpy(stpcpy(stpcpy(name, prefix), infix), first_entry);
    return name;
}

static void add_vertex(struct builder *builder, int parent, int vertex)
{
    int first_entry = builder->vertices->first_entry[vertex];
    if (vertex_is_shared(builder->vertices, vertex))
        add_node(builder, parent, NODE_SHARED, name_after(builder, "", vertex), first_entry);
    else
        add_entry(builder, parent, first_entry);
}

/* The supervisor `list` splits into independent parts, and `vertex` is the first of one. Returns the
 * supervisor for that part. */
static int add_branch(struct builder *builder, const struct ranking *ranking, int list, int vertex)
{
    if (builder->unplaced[list].branches == UNSET) {
        const char *name = name_after(builder, "branches:", ranking->previous[vertex]);
        int branches = add_node(builder, list, NODE_BRANCHES, name, UNSET);
        builder->unplaced[list].branches = branches;
    }
    int branches = builder->unplaced[list].branches;
    if (ranking->parts[vertex] == 0)
        return branches;
    int chain = add_node(builder, branches, NODE_CHAIN, name_after(builder, "chain:", vertex), UNSET);
    builder->unplaced[chain].splits = builder->unplaced[list].splits + 1;
    return chain;
}

static void add_domains(struct builder *builder, const struct ranking *ranking)
{
    int root = add_node(builder, UNSET, NODE_ROOT, "root", UNSET);
    AUTO_ARRAY int *node_of_domain = ints_filled(arrlenu(ranking->order), UNSET);
    EACH (vertex, builder->vertices->of_entry)
        if (node_of_domain[ranking->domain[vertex]] == UNSET)
            node_of_domain[ranking->domain[vertex]] = add_node(builder, root, NODE_DOMAIN, NULL, UNSET);

    AUTO_ARRAY int *supervisor = ints_filled(arrlenu(ranking->order), UNSET);
    EACH (vertex, ranking->order) {
        int previous = ranking->previous[vertex];
        int list = previous == UNSET ? node_of_domain[ranking->domain[vertex]] : supervisor[previous];
        if (previous == UNSET)
            builder->unplaced[list].name = name_after(builder, "domain:", vertex);
        else if (ranking->parts[previous] > 1 && builder->unplaced[list].splits < MAX_SPLITS)
            list = add_branch(builder, ranking, list, vertex);
        supervisor[vertex] = list;
        add_vertex(builder, list, vertex);
    }
}

static void add_members(struct builder *builder)
{
    EACH (from, builder->unplaced) {
        if (from.kind == NODE_GROUP)
            EACH_REFERENCE (child, builder->plan->spec->entries[from.entry].group->children)
                add_entry(builder, (int)from_index, child->target);
        if (from.kind == NODE_SHARED)
            for (int sharer = from.entry; sharer != UNSET; sharer = builder->vertices->next_sharer[sharer])
                add_entry(builder, (int)from_index, sharer);
    }
}

static struct plan_node make_node(const struct spec *spec, struct unplaced_node from)
{
    struct plan_node node = {.name = from.name, .kind = from.kind, .strategy = ONE_FOR_ONE};
    if (from.kind == NODE_SHARED)
        node.strategy = ONE_FOR_ALL;
    else if (from.kind == NODE_DOMAIN || from.kind == NODE_CHAIN)
        node.strategy = REST_FOR_ONE;
    else if (from.entry != UNSET)
        node.entry = &spec->entries[from.entry];
    if (from.kind == NODE_GROUP)
        node.strategy = node.entry->group->strategy;
    return node;
}

/* Puts the nodes in depth-first order. The sizes of the subtrees give each its place, without recursion. */
static void place_nodes(struct plan *plan, const struct unplaced_node *unplaced)
{
    plan->count = arrlenu(unplaced);
    plan->nodes = ARENA_NEW(&plan->arena, struct plan_node, plan->count);
    plan->node_of_entry = ARENA_NEW(&plan->arena, int, plan->spec->count);

    AUTO_ARRAY int *size = ints_filled(plan->count, 1);
    for (size_t i = plan->count - 1; i > 0; i--)
        size[unplaced[i].parent] += size[i];

    AUTO_ARRAY int *place = ints_filled(plan->count, 0);
    EACH (from, unplaced) {
        struct plan_node node = make_node(plan->spec, from);
        node.parent = from.parent == UNSET ? UNSET : place[from.parent];
        if (node.parent != UNSET) {
            place[from_index] = plan->nodes[node.parent].end;
            plan->nodes[node.parent].end += size[from_index];
        }
        node.end = place[from_index] + 1; /* grows as its children are placed */
        plan->nodes[place[from_index]] = node;
        if (node.entry)
            plan->node_of_entry[from.entry] = place[from_index];
    }
}

/* The depends_on edges between vertices, but for those with `restart: false`. `decides` is set if any cycle
 * would show among them. */
static struct digraph *needs_of(const struct spec *spec, const struct vertices *vertices, bool *decides)
{
    AUTO_ARRAY struct arc *arcs = NULL;
    *decides = true;
    EACH (vertex, vertices->of_entry) {
        const struct entry *entry = &spec->entries[vertex_index];
        *decides &= entry->after.count == 0;
        EACH_REFERENCE (edge, entry->depends_on) {
            int needed = vertices->of_entry[edge->target];
            if (needed == vertex || edge->no_restart)
                *decides = false;
            else
                arrput(arcs, ((struct arc){vertex, needed}));
        }
    }
    return digraph_new((int)arrlen(vertices->first_entry), arcs);
}

/* Services that restart together share state, which two versions of one of them would hold at once. */
static bool report_impossible_overlaps(const struct plan *plan, struct diag *diag)
{
    size_t errors = diag->errors;
    AUTO_ARRAY int *bound_by = ints_filled(plan->count, UNSET);
    for (size_t i = 1; i < plan->count; i++) {
        const struct plan_node *node = &plan->nodes[i];
        bound_by[i] =
            plan->nodes[node->parent].strategy == ONE_FOR_ALL ? node->parent : bound_by[node->parent];
        const struct service *service = node->entry ? node->entry->service : NULL;
        if (!service || service->update.order != UPDATE_START_FIRST || bound_by[i] == UNSET)
            continue;
        const struct plan_node *supervisor = &plan->nodes[bound_by[i]];
        if (supervisor->kind == NODE_SHARED)
            diag_error(diag, node->entry->at,
                       "'%s' cannot have 'order: start_first', because it shares state", node->name);
        else
            diag_error(diag, node->entry->at,
                       "'%s' cannot have 'order: start_first', because group '%s' is one_for_all", node->name,
                       supervisor->name);
    }
    return diag->errors > errors;
}

int plan_compile(const struct spec *spec, struct plan **out, struct diag *diag)
{
    AUTO(vertices_release) struct vertices vertices = vertices_merge(spec);
    bool needs_decide;
    AUTO_DIGRAPH struct digraph *needs = needs_of(spec, &vertices, &needs_decide);
    AUTO_ARRAY int *sorted = NULL;
    bool surely_acyclic = digraph_sort(needs, &sorted) && needs_decide;
    if (!surely_acyclic && cycles_report(spec, &vertices, diag))
        return -ELOOP;

    AUTO(ranking_release) struct ranking ranking = ranking_compute(needs, sorted);
    struct builder builder = {.plan = xcalloc(1, sizeof(struct plan)), .vertices = &vertices};
    builder.plan->spec = spec;
    add_domains(&builder, &ranking);
    add_members(&builder);
    place_nodes(builder.plan, builder.unplaced);
    arrfree(builder.unplaced);
    if (report_impossible_overlaps(builder.plan, diag)) {
        plan_free(builder.plan);
        return -EINVAL;
    }
    *out = builder.plan;
    return 0;
}

void plan_free(struct plan *plan)
{
    if (plan)
        arena_release(&plan->arena);
    free(plan);
}

const char *plan_strategy_name(const struct plan_node *node)
{
    bool is_template = node->kind == NODE_POOL && node->entry->service->is_template;
    return is_template ? "simple_one_for_one" : strategy_names[node->strategy];
}

int plan_instances(const struct plan_node *node)
{
    if (node->kind == NODE_POOL && !node->entry->service->is_template)
        return node->entry->service->replicas;
    return node->kind == NODE_SERVICE;
}

struct intensity plan_limit(const struct plan *plan, const struct plan_node *node,
                            const struct service *child)
{
    struct intensity limit = plan_policy(plan, node)->intensity;
    if (child && child->intensity.max_restarts != UNSET)
        limit.max_restarts = child->intensity.max_restarts;
    if (child && child->intensity.window != UNSET)
        limit.window = child->intensity.window;
    return limit;
}
