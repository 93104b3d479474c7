#include "core/timers.h"

static bool is_sooner(const struct node *one, const struct node *other)
{
    return one->timer.deadline != other->timer.deadline ? one->timer.deadline < other->timer.deadline
                                                        : one->def.position < other->def.position;
}

static void put_at(struct core *core, size_t index, struct node *node)
{
    core->timers[index] = node;
    node->timer.heap_index = index;
}

/* Moves the hole at `index` to where the node belongs, and puts the node there. */
static void sift(struct core *core, size_t index, struct node *node)
{
    struct node **heap = core->timers;
    for (; index > 0 && is_sooner(node, heap[(index - 1) / 2]); index = (index - 1) / 2)
        put_at(core, index, heap[(index - 1) / 2]);
    for (size_t child; (child = 2 * index + 1) < arrlenu(heap); index = child) {
        child += child + 1 < arrlenu(heap) && is_sooner(heap[child + 1], heap[child]);
        if (!is_sooner(heap[child], node))
            break;
        put_at(core, index, heap[child]);
    }
    put_at(core, index, node);
}

void node_timer_set(struct core *core, struct node *node, enum timer_kind kind, millis deadline)
{
    node_timer_cancel(core, node);
    node->timer = (struct node_timer){.deadline = deadline, .kind = kind};
    arrput(core->timers, node);
    sift(core, arrlenu(core->timers) - 1, node);
}

void node_timer_cancel(struct core *core, struct node *node)
{
    if (node->timer.kind == TIMER_NONE)
        return;
    struct node *last = arrpop(core->timers);
    if (last != node)
        sift(core, node->timer.heap_index, last);
    node->timer.kind = TIMER_NONE;
}

struct node *node_timers_first(const struct core *core)
{
    return arrlen(core->timers) > 0 ? core->timers[0] : NULL;
}
