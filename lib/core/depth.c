#include "core/depth.h"

/* A node has two points. Its start waits for its parent's start and for the ends of what it needs and, in a
 * serial group, of the child before it. Its end waits for its own start and for its children's ends. The plan
 * has no cycle among these. */
struct point {
    struct node *node;
    bool is_end;
};

struct search {
    struct node_set known[2]; /* by is_end */
    unsigned *depths[2];
    struct point *stack;
};

/* Raises `depth` to that of the point. If that is not known yet, it pushes the point instead. */
static void consider(struct search *search, struct point point, unsigned *depth)
{
    ptrdiff_t position = node_set_find(&search->known[point.is_end], point.node);
    if (position < 0)
        arrput(search->stack, point);
    else if (search->depths[point.is_end][position] > *depth)
        *depth = search->depths[point.is_end][position];
}

static unsigned consider_prerequisites(struct search *search, struct point point)
{
    unsigned depth = 0;
    if (point.is_end) {
        consider(search, (struct point){point.node, false}, &depth);
        EACH_CHILD (child, point.node)
            consider(search, (struct point){child, true}, &depth);
        return depth;
    }
    struct node *parent = point.node->parent;
    if (parent)
        consider(search, (struct point){parent, false}, &depth);
    if (parent && parent->def.rules.is_serial && point.node != parent->children)
        consider(search, (struct point){point.node->prev, true}, &depth);
    EACH (edge, point.node->def.needs)
        consider(search, (struct point){edge.node, true}, &depth);
    return depth;
}

/* Depth first, with a stack of its own, because a chain can be as long as the file. */
static void resolve(struct search *search, const struct node_set *counted)
{
    while (arrlen(search->stack) > 0) {
        ptrdiff_t height = arrlen(search->stack);
        struct point point = arrlast(search->stack);
        bool is_known = node_set_has(&search->known[point.is_end], point.node);
        unsigned depth = is_known ? 0 : consider_prerequisites(search, point);
        if (arrlen(search->stack) > height)
            continue;
        (void)arrpop(search->stack);
        if (node_set_add(&search->known[point.is_end], point.node))
            arrput(search->depths[point.is_end], depth + (point.is_end && node_set_has(counted, point.node)));
    }
}

unsigned *depths_among(struct node **nodes, const struct node_set *counted)
{
    struct search search = {0};
    unsigned *depths = NULL;
    EACH (node, nodes) {
        unsigned depth = 0;
        if (counted->nodes) {
            arrput(search.stack, ((struct point){node, false}));
            resolve(&search, counted);
            consider(&search, (struct point){node, false}, &depth);
        }
        arrput(depths, depth);
    }
    for (int is_end = 0; is_end < 2; is_end++) {
        node_set_release(&search.known[is_end]);
        arrfree(search.depths[is_end]);
    }
    arrfree(search.stack);
    return depths;
}
