#include "plan/drawing.h"

#include "base/containers.h"

enum {
    CROWDED = 30,        /* arrows */
    SMALLEST_MERGER = 3, /* services */
    MAX_REDUCED = 8192,  /* points: finding what is implied is quadratic, and no picture holds more */
    WORD_BITS = 64,
};

/* For each point, the bits of those that it reaches in two steps or more. */
static uint64_t *indirect_reach(struct waits *waits, size_t words)
{
    AUTO_FREE uint64_t *reach = xcalloc(waits->point_count * words, sizeof *reach);
    uint64_t *indirect = xcalloc(waits->point_count * words, sizeof *indirect);
    AUTO_ARRAY int *points = NULL;
    digraph_sort(waits->graph, &points);
    EACH (point, points) {
        EACH_WAITER (waiter, waits->graph, point) {
            for (size_t i = 0; i < words; i++) {
                indirect[*waiter * words + i] |= reach[point * words + i];
                reach[*waiter * words + i] |= reach[point * words + i];
            }
            reach[*waiter * words + point / WORD_BITS] |= UINT64_C(1) << point % WORD_BITS;
        }
    }
    return indirect;
}

/* The transitive reduction of depends_on. An edge with `restart: false` implies no restart, so it is left
 * alone. */
static void drop_implied_arrows(struct drawing *drawing)
{
    const struct plan *plan = drawing->plan;
    AUTO_WAITS struct waits waits = waits_build(plan->spec, ONLY_RESTARTING);
    if (waits.point_count > MAX_REDUCED)
        return;
    size_t words = waits.point_count / WORD_BITS + 1, kept = 0;
    AUTO_FREE uint64_t *indirect = indirect_reach(&waits, words);
    EACH (arrow, drawing->arrows) {
        ptrdiff_t from = plan->nodes[arrow.from].entry - plan->spec->entries;
        int to = waits.end_of_entry[plan->nodes[arrow.to].entry - plan->spec->entries];
        if (arrow.kind == LINK_DEPENDS_ON && indirect[from * words + to / WORD_BITS] >> to % WORD_BITS & 1)
            drawing->implied++;
        else
            drawing->arrows[kept++] = arrow;
    }
    arrsetlen(drawing->arrows, kept);
}

static int compare_arrows(const void *first, const void *second)
{
    const struct arrow *a = first, *b = second;
    return a->from != b->from ? a->from - b->from
           : a->to != b->to   ? a->to - b->to
                              : (int)a->kind - (int)b->kind;
}

/* For each node, a text that is the same for those in one cluster with the same arrows. */
static struct text *signatures(const struct drawing *drawing)
{
    struct text *signature = xcalloc(drawing->plan->count, sizeof *signature);
    AUTO_ARRAY int *clusters = NULL;
    EACH (shape, drawing->shapes) {
        if (shape.kind == SHAPE_OPEN_CLUSTER)
            arrput(clusters, shape.node);
        else if (shape.kind == SHAPE_CLOSE_CLUSTER)
            (void)arrpop(clusters);
        else
            text_printf(&signature[shape.node], "%d", clusters ? arrlast(clusters) : 0);
    }
    EACH (arrow, drawing->arrows)
        text_printf(&signature[arrow.from], " %d>%d", arrow.kind, arrow.to);
    EACH (arrow, drawing->arrows)
        text_printf(&signature[arrow.to], " %d<%d#%d", arrow.kind, arrow.from, arrow.place);
    return signature;
}

/* Links services with the same signature through next_in_box, and returns which need no box of their own. */
static bool *gather_alike(struct drawing *drawing)
{
    const struct plan *plan = drawing->plan;
    AUTO_FREE struct text *signature = signatures(drawing);
    struct {
        char *key;
        int *value;
    } *alike = NULL;
    for (int node = 0; node < (int)plan->count; node++)
        if (plan->nodes[node].kind == NODE_SERVICE) {
            int *nodes = shget(alike, signature[node].bytes);
            arrput(nodes, node);
            shput(alike, signature[node].bytes, nodes);
        }

    bool *absorbed = xcalloc(plan->count, sizeof *absorbed);
    for (ptrdiff_t i = 0; i < shlen(alike); i++) {
        AUTO_ARRAY int *nodes = alike[i].value;
        for (ptrdiff_t k = 1; k < arrlen(nodes) && arrlen(nodes) >= SMALLEST_MERGER; k++) {
            drawing->next_in_box[nodes[k - 1]] = nodes[k];
            absorbed[nodes[k]] = true;
        }
    }
    shfree(alike);
    for (size_t node = 0; node < plan->count; node++)
        text_release(&signature[node]);
    return absorbed;
}

static void merge_boxes(struct drawing *drawing)
{
    qsort(drawing->arrows, arrlenu(drawing->arrows), sizeof *drawing->arrows, compare_arrows);
    AUTO_FREE bool *absorbed = gather_alike(drawing);
    size_t shapes = 0, arrows = 0;
    EACH (shape, drawing->shapes)
        if (!absorbed[shape.node])
            drawing->shapes[shapes++] = shape;
    EACH (arrow, drawing->arrows)
        if (!absorbed[arrow.from] && !absorbed[arrow.to])
            drawing->arrows[arrows++] = arrow;
    arrsetlen(drawing->shapes, shapes);
    arrsetlen(drawing->arrows, arrows);
}

static void add_shape(struct drawing *drawing, enum shape_kind kind, int node)
{
    arrput(drawing->shapes, ((struct shape){kind, node}));
}

static void add_edge(struct drawing *drawing, enum link_kind kind, int from, int to)
{
    const int *node_of = drawing->plan->node_of_entry;
    arrput(drawing->arrows, ((struct arrow){.kind = kind, .from = node_of[from], .to = node_of[to]}));
}

static bool is_cluster(const struct plan_node *node)
{
    return node->kind == NODE_DOMAIN || node->kind == NODE_GROUP || node->kind == NODE_SHARED;
}

struct drawing drawing_of_graph(const struct plan *plan, bool complete)
{
    struct drawing drawing = {.plan = plan, .next_in_box = ints_filled(plan->count, UNSET)};
    for (int node = 0; node < (int)plan->count; node++) {
        if (is_cluster(&plan->nodes[node]))
            add_shape(&drawing, SHAPE_OPEN_CLUSTER, node);
        else if (plan->nodes[node].entry)
            add_shape(&drawing, SHAPE_BOX, node);
        for (int above = node; above != UNSET && plan->nodes[above].end == node + 1;
             above = plan->nodes[above].parent)
            if (is_cluster(&plan->nodes[above]))
                add_shape(&drawing, SHAPE_CLOSE_CLUSTER, above);
    }

    AUTO_WAITS struct waits waits = waits_build(plan->spec, EVERY_EDGE);
    EACH (link, waits.links)
        if (link_is_edge(link))
            add_edge(&drawing, link.kind, link.from, link.to);
    for (int i = 0; i < (int)plan->spec->count; i++)
        EACH_REFERENCE (sharer, plan->spec->entries[i].shares_state_with)
            add_edge(&drawing, LINK_SHARES_STATE, i, sharer->target);

    if (!complete && arrlen(drawing.arrows) > CROWDED) {
        drop_implied_arrows(&drawing);
        merge_boxes(&drawing);
    }
    return drawing;
}

struct drawing drawing_of_tree(const struct plan *plan, bool complete)
{
    struct drawing drawing = {.plan = plan, .is_tree = true, .next_in_box = ints_filled(plan->count, UNSET)};
    for (int node = 0; node < (int)plan->count; node++) {
        add_shape(&drawing, SHAPE_BOX, node);
        int place = 0;
        bool has_siblings =
            node + 1 < plan->nodes[node].end && plan->nodes[node + 1].end < plan->nodes[node].end;
        EACH_CHILD_NODE (child, plan, node) {
            place += has_siblings && plan->nodes[node].strategy == REST_FOR_ONE;
            arrput(drawing.arrows, ((struct arrow){LINK_CONTAINS, node, child, place}));
        }
    }
    if (!complete && arrlen(drawing.arrows) > CROWDED)
        merge_boxes(&drawing);
    return drawing;
}

void drawing_release(struct drawing *drawing)
{
    arrfree(drawing->shapes);
    arrfree(drawing->next_in_box);
    arrfree(drawing->arrows);
}
