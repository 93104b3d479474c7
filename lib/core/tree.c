#include "core/tree.h"

#include "core/actual.h"
#include "core/desired.h"
#include "core/limits.h"
#include "core/periodic.h"
#include "core/progress.h"
#include "core/queue.h"
#include "core/timers.h"
#include "core/transaction.h"
#include "core/update.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node *tree_find(struct core *core, const char *name)
{
    return shget(core->by_name, name);
}

struct node *tree_create(struct core *core, const char *name, enum node_kind kind)
{
    size_t size = strlen(name) + 1;
    struct node *node = xcalloc(1, sizeof *node + size);
    memcpy(node->name, name, size);
    node->def.kind = kind;
    node->index = arrlenu(core->nodes);
    desired_init(node);
    actual_init(node);
    periodic_reset(node);
    arrput(core->nodes, node);
    shput(core->by_name, node->name, node);
    core->services += kind == NODE_SERVICE;
    return node;
}

static void define(struct node *node, const struct entry *entry)
{
    struct definition *def = &node->def;
    const struct service *service = entry && node_is_service(node) ? entry->service : NULL;
    def->entry = entry;
    /* A pool that gives up must come back, whatever the restart type of its instances. */
    def->restart = entry && !node_is_pool(node) ? entry->restart : RESTART_PERMANENT;
    def->is_job = service && service_is_job(service);
    def->has_update = entry && entry->service && entry->service->update.is_set;
    def->starts_first = def->has_update && entry->service->update.order == UPDATE_START_FIRST;
    def->is_manual_job =
        entry && entry->service && service_is_job(entry->service) && !entry->service->autostart;
    def->is_periodic = service && service_is_periodic(service);
    def->allows_failure = service && service->allow_failure;
    def->has_teardown = def->is_job && (service->stop->command.script || service->stop->command.argv.count);
}

static void link_to(struct core *core, struct node *node, struct node *parent)
{
    struct definition *def = &node->def;
    node->parent = parent;
    def->position = ++core->last_position;
    def->outermost_group = parent ? parent->def.outermost_group : NULL;
    if (!def->outermost_group && def->kind == NODE_GROUP)
        def->outermost_group = node;
    def->runs_once = def->restart == RESTART_TEMPORARY && !def->outermost_group;
    if (parent) {
        DL_APPEND(parent->children, node);
        limits_admit_child(node);
    } else {
        core->root = node;
    }
}

static struct rules resolve_rules(const struct spec *spec, const struct definition *def)
{
    bool is_group = def->kind == NODE_GROUP, follows_otp = def->outermost_group;
    return (struct rules){
        .restarts_all = def->strategy == ONE_FOR_ALL,
        .restarts_later = def->strategy == REST_FOR_ONE && (is_group || spec->scope == SCOPE_REST),
        .restarts_finished = follows_otp,
        .restores_children = follows_otp,
        .starts_as_a_whole = follows_otp,
        .is_serial = is_group && def->entry->group->serial,
        .backs_off = def->policy->on_limit == ON_LIMIT_BACKOFF,
    };
}

void tree_set_plan(struct core *core, const struct plan *plan)
{
    core->plan = plan;
    core->last_position = 0;
}

void tree_place(struct core *core, struct node *node, const struct plan_node *planned, struct node *parent)
{
    struct definition *def = &node->def;
    if (node_is_pool(node) && !planned->entry->service->is_template) {
        /* What `scale` has set stands, unless the file's own number has changed. */
        int replicas = planned->entry->service->replicas;
        if (!def->entry || def->entry->service->replicas != replicas)
            def->number = replicas;
    }
    define(node, planned->entry);
    def->strategy = planned->strategy;
    def->policy = plan_policy(core->plan, planned);
    link_to(core, node, parent);
    def->subtree_end = def->position + planned->end - (planned - core->plan->nodes);
    def->rules = resolve_rules(core->plan->spec, def);
}

void tree_place_child(struct core *core, struct node *node, struct node *parent)
{
    if (node_is_instance(node))
        define(node, parent->def.entry);
    link_to(core, node, parent);
}

struct node *tree_add_child(struct core *core, struct node *parent, int number, const struct child_spec *spec)
{
    AUTO_FREE char *name = number ? xasprintf("%s@%d", parent->name, number) : xstrdup(spec->name);
    struct node *child = tree_create(core, name, NODE_SERVICE);
    child->def.number = number;
    child->def.is_added = spec != NULL;
    child->def.restart = spec ? spec->restart : RESTART_PERMANENT;
    for (size_t i = 0; spec && i < spec->args.count; i++)
        arrput(child->def.args, xstrdup(spec->args.items[i]));
    desired_init_child(child, parent);
    update_set_obsolete(child, parent->update.is_obsolete);
    tree_place_child(core, child, parent);
    return child;
}

void tree_add_edge(struct node *from, struct node *to, enum edge_kind kind)
{
    arrput(from->def.needs, ((struct edge){to, kind}));
    if (kind != EDGE_AFTER)
        arrput(to->def.dependents, ((struct edge){from, kind}));
}

void tree_set_number(struct core *core, struct node *pool, int number)
{
    pool->def.number = number;
    enqueue(core, pool);
}

void tree_reorder(struct core *core, struct node *pool, struct node **instances)
{
    pool->children = NULL;
    EACH (instance, instances)
        link_to(core, instance, pool);
}

void tree_detach(struct node *node)
{
    progress_detach(node);
    ordering_release(node);
    arrfree(node->def.needs);
    arrfree(node->def.dependents);
    node->def.outermost_group = NULL;
    node->parent = node->children = node->prev = node->next = NULL;
}

void tree_remove(struct core *core, struct node *node)
{
    /* Only a reload removes a node that is due to stop, and it waits until no supervisor is terminating. So
     * the members of a transaction that ends here need nothing but their turns. */
    AUTO_ARRAY struct node **members = node->pending.stop_due ? transaction_stopped(core, node) : NULL;
    (void)members;
    transaction_started(node);
    desired_want(core, node, false);
    node_timer_cancel(core, node);
    wait_end(node);
    ordering_release(node);
    progress_set(core, node, PROGRESS_IDLE);
    wake_waiters(core, node);
    if (node->parent)
        DL_DELETE(node->parent->children, node);
    node->parent = node->prev = node->next = NULL;
    node->def.entry = NULL;
    node->def.outermost_group = NULL;
    node->def.is_removed = true;

    (void)shdel(core->by_name, node->name);
    core->services -= node_is_service(node);
    arrput(core->removed, node);
    emit(core, (struct action){.kind = ACTION_FORGET, .node = node});
}

static void node_free(struct node *node)
{
    EACH (arg, node->def.args)
        free(arg);
    arrfree(node->def.args);
    arrfree(node->def.needs);
    arrfree(node->def.dependents);
    limits_release(node);
    free(node);
}

void tree_collect(struct core *core)
{
    for (ptrdiff_t i = arrlen(core->removed) - 1; i >= 0; i--) {
        struct node *node = core->removed[i];
        node->user = NULL;
        if (node->pins > 0)
            continue;
        arrlast(core->nodes)->index = node->index;
        arrdelswap(core->nodes, node->index);
        arrdelswap(core->removed, i);
        node_free(node);
    }
}

void tree_release(struct core *core)
{
    EACH (node, core->nodes)
        transaction_release(node);
    EACH (node, core->nodes)
        node_free(node);
    arrfree(core->nodes);
    arrfree(core->removed);
    shfree(core->by_name);
}
