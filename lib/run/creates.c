#include "run/creates.h"

#include "run/persistent.h"
#include "run/report.h"

#include <unistd.h>

#define SECTION "unfinished"

enum creates_verdict creates_begin(struct invocation *invocation)
{
    struct unit *unit = invocation->unit;
    struct supervisor *supervisor = unit->supervisor;
    const char *path = invocation->service->creates, *name = unit->node->name;
    if (unit->force == FORCE_ASKED)
        unit->force = FORCE_BEGUN;
    if (!path)
        return CREATES_RUN;

    AUTO_JSON json_t *record = json_text(path);
    bool exists = access(path, F_OK) == 0;
    if (json_equal(record, persistent_get(supervisor->persistent, SECTION, name))) {
        if (exists)
            report_warning(supervisor, name, "runs although %s exists: the run that made it did not succeed",
                           path);
        return CREATES_RUN;
    }
    if (exists)
        return unit->force == FORCE_NONE ? CREATES_SKIP : CREATES_RUN;
    persistent_set(supervisor->persistent, SECTION, name, json_incref(record));
    return CREATES_FIRST_RUN;
}

void creates_withdraw(struct invocation *invocation)
{
    const struct unit *unit = invocation->unit;
    persistent_set(unit->supervisor->persistent, SECTION, unit->node->name, NULL);
}

static void end_force(struct unit *unit)
{
    if (unit && unit->force == FORCE_BEGUN)
        unit->force = FORCE_NONE;
}

void creates_succeeded(struct invocation *invocation)
{
    end_force(invocation->unit);
    creates_withdraw(invocation);
}

void creates_request(struct supervisor *supervisor, struct node **nodes, bool is_forced)
{
    EACH (top, nodes) {
        EACH_IN_SUBTREE (node, top) {
            if (is_forced && node_is_service(node) && node->def.is_job)
                unit_of(supervisor, node)->force = FORCE_ASKED;
            else
                end_force(node->user);
        }
    }
}
