/* Takes the core's actions to whoever carries them out. */
#include "base/hash.h"
#include "run/report.h"
#include "run/unit.h"

struct core *core_now(struct supervisor *supervisor)
{
    core_set_time(supervisor->core, loop_now());
    return supervisor->core;
}

void edition_release(struct edition *edition)
{
    stack_release(&edition->stack);
    text_release(&edition->record);
}

void supervisor_follow_spec(struct supervisor *supervisor)
{
    supervisor->logs.max_size = supervisor_spec(supervisor)->log_max_size;
    supervisor->logs.keep = supervisor_spec(supervisor)->log_keep;
    reporter_fit_names(supervisor);
}

static void on_changed(struct supervisor *supervisor, struct node *node)
{
    journal_note(&supervisor->journal, node, unit_process(node));
    enum state state = node_state(node);
    if (node->user && (state == STATE_STOPPED || state == STATE_DONE || state == STATE_FAILED))
        unit_rest(node->user);
}

/* After the whole draw, because until then actions may point into the old plan. */
static void take_incoming(struct supervisor *supervisor)
{
    struct edition outgoing = {0};
    if (supervisor->incoming.stack.plan) {
        outgoing = supervisor->current;
        supervisor->current = supervisor->incoming;
        supervisor->incoming = (struct edition){0};
    }
    supervisor_follow_spec(supervisor);
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        if (node->user)
            unit_rebind(node->user);
    }
    watcher_update(supervisor);
    edition_release(&outgoing);
    struct text *record = &supervisor->current.record;
    if (hash_bytes(HASH_START, record->bytes, record->length) == supervisor->stored_record)
        text_release(record);
    else
        supervisor->needs_rewrite = true;
}

void actions_draw(struct supervisor *supervisor)
{
    AUTO_ARRAY struct unit **forgotten = NULL;
    bool is_reshaped = false;
    for (struct action action; core_next_action(supervisor->core, &action);) {
        switch (action.kind) {
        case ACTION_START:
            unit_order(unit_of(supervisor, action.node), ORDER_START);
            break;
        case ACTION_STOP:
            unit_order(unit_of(supervisor, action.node), ORDER_STOP);
            break;
        case ACTION_ANSWER:
            pending_answer(&action);
            break;
        case ACTION_CHANGED:
            on_changed(supervisor, action.node);
            break;
        case ACTION_FORGET:
            journal_forget(&supervisor->journal, action.node);
            if (action.node->user) {
                unit_rest(action.node->user); /* while its name is valid */
                arrput(forgotten, action.node->user);
            }
            break;
        case ACTION_RESHAPED:
            is_reshaped = true;
            story_tell(supervisor, &action);
            break;
        case ACTION_FINISH:
            supervisor->is_finished = true;
            break;
        default:
            story_tell(supervisor, &action);
        }
    }
    EACH (unit, forgotten)
        unit_free(unit);
    if (is_reshaped)
        take_incoming(supervisor);
}
