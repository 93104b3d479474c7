#include "core/restart.h"

#include "core/desired.h"
#include "core/limits.h"
#include "core/transaction.h"

void restart_by_supervisor(struct core *core, struct node *child, unsigned follow)
{
    AUTO_REACH struct reach reach = reach_from_one(child, WHY_CRASHED, follow);
    desired_revive(core, &reach, NULL);
    transaction_begin_reach(core, &reach);
}

void restart_later(struct core *core, struct node *node)
{
    if (!node->desired.wanted && !node_is_service(node))
        restart_by_supervisor(core, node, 0);
}

void want_with_dependents(struct core *core, struct node **services, struct node ***covered)
{
    AUTO_REACH struct reach reach = reach_from(services, WHY_NAMED, FOLLOW_AS_REQUEST);
    reach_announce(core, &reach);
    EACH (node, reach.set.nodes) {
        bool returns =
            reach.why[node_index].kind == WHY_NAMED || (node_is_active(node) && !node->update.stays_done);
        if (node_is_service(node) && returns && node_is_startable(node))
            desired_want_by_request(core, node, covered);
        else
            arrput(*covered, node);
    }
}

void begin_starts(struct core *core, struct node **due)
{
    AUTO_ARRAY struct node **starting = NULL, **leaving = NULL;
    EACH (node, due) {
        struct node ***part = node->desired.leaving ? &leaving : &starting;
        arrput(*part, node);
    }
    transaction_begin(core, leaving);
    transaction_begin(core, starting);
}

void take_down(struct core *core, struct node *top)
{
    EACH_IN_SUBTREE (node, top) {
        desired_want(core, node, false);
        limits_clear_supervisor(node);
        if (node != top && node->def.is_added && !node->desired.leaving) {
            desired_set_leaving(core, node, true);
            if (!node->pending.start_due)
                transaction_begin_one(core, node);
        }
    }
}
