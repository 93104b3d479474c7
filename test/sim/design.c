#include "design.h"

static unsigned random_edges(struct dice *dice, int slot, int percent)
{
    unsigned edges = 0;
    for (int other = 0; other < slot; other++)
        edges |= (unsigned)chance(dice, percent) << other;
    return edges;
}

static void fill_update(const struct odds *odds, struct slot *slot, struct dice *dice)
{
    static const int monitors[] = {0, 50, 800};
    slot->has_update = chance(dice, slot->is_job ? odds->update / 4 : odds->update);
    slot->starts_first = chance(dice, 60);
    slot->monitor = monitors[roll(dice, COUNT_OF(monitors))];
}

static bool random_is_manual(const struct odds *odds, const struct slot *slot, struct dice *dice)
{
    return chance(dice, odds->manual + (slot->is_job ? odds->task : 0));
}

static void fill_slot(struct design *design, int index, struct dice *dice)
{
    const struct odds *odds = &design->odds;
    struct slot *slot = &design->slots[index];
    slot->is_present = index == 0 || chance(dice, 85);
    slot->is_group = index > 0 && chance(dice, odds->group);
    slot->depends_on = random_edges(dice, index, odds->edge);
    slot->no_restart = random_edges(dice, index, odds->no_restart);
    slot->after = random_edges(dice, index, odds->after) & ~slot->depends_on;
    slot->is_job = !slot->is_group && chance(dice, odds->job);
    slot->restart = slot->is_job ? RESTART_TRANSIENT : RESTART_PERMANENT;
    if (chance(dice, odds->restart_type))
        slot->restart = roll(dice, RESTART_COUNT);
    slot->cooldown = slot->restart != RESTART_TEMPORARY && chance(dice, odds->limit) ? 700 : UNSET;
    slot->max_restarts = slot->is_group || chance(dice, odds->limit) ? roll(dice, 4) : UNSET;

    slot->has_teardown = slot->is_job && chance(dice, 40);
    slot->allows_failure = slot->is_job && chance(dice, 30);
    slot->every = !slot->is_job && chance(dice, odds->periodic) ? 500 << roll(dice, 4) : UNSET;
    slot->is_template = chance(dice, odds->pool / 2);
    slot->replicas = !slot->is_template && chance(dice, odds->pool) ? 1 + roll(dice, 3) : UNSET;
    slot->is_manual = random_is_manual(odds, slot, dice);
    fill_update(odds, slot, dice);
    slot->shares_with_previous = chance(dice, odds->sharing);

    slot->span = 1 + roll(dice, 4);
    slot->strategy = roll(dice, STRATEGY_COUNT);
    slot->is_parallel = chance(dice, 30);
    slot->backs_off = chance(dice, 25);
}

static void swap_names(struct design *design, int one, int other)
{
    int name = design->slots[one].name;
    design->slots[one].name = design->slots[other].name;
    design->slots[other].name = name;
}

static int perhaps(struct dice *dice, int percent)
{
    return chance(dice, 50) ? percent : 0;
}

struct design design_new(struct dice *dice)
{
    struct design design = {.count = 2 + roll(dice, MAX_ENTRIES - 1)};
    design.odds.edge = 5 + roll(dice, 40);
    design.odds.after = perhaps(dice, 12);
    design.odds.group = perhaps(dice, 30);
    design.odds.job = perhaps(dice, 25);
    design.odds.periodic = perhaps(dice, 20);
    design.odds.pool = perhaps(dice, 25);
    design.odds.sharing = perhaps(dice, 20);
    design.odds.manual = perhaps(dice, 15);
    design.odds.restart_type = perhaps(dice, 45);
    design.odds.limit = perhaps(dice, 20);
    design.odds.no_restart = perhaps(dice, 40);
    design.odds.task = perhaps(dice, 40);
    design.odds.update = perhaps(dice, 20 + roll(dice, 60));
    design.max_restarts = roll(dice, 4);
    design.escalates = chance(dice, 35);
    design.spares_the_rest = chance(dice, 35);
    for (int i = 0; i < design.count; i++) {
        design.slots[i].name = i;
        swap_names(&design, i, roll(dice, i + 1));
        fill_slot(&design, i, dice);
    }
    return design;
}

void design_new_release(struct design *design, struct dice *dice)
{
    for (int left = 1 + roll(dice, design->count); left > 0; left--)
        design->slots[roll(dice, design->count)].version++;
}

/* Edges that come and go merge and split domains; names that change places turn edges around. */
void design_edit(struct design *design, struct dice *dice)
{
    int index = roll(dice, design->count);
    struct slot *slot = &design->slots[index];
    switch (roll(dice, 11)) {
    case 0:
        slot->version++;
        break;
    case 1:
        slot->is_present = index == 0 || !slot->is_present;
        break;
    case 2:
        slot->depends_on = 0;
        break;
    case 3:
    case 4:
        slot->depends_on ^= index ? 1U << roll(dice, index) : 0;
        slot->after &= ~slot->depends_on;
        break;
    case 5:
        swap_names(design, index, roll(dice, design->count));
        break;
    case 6:
        slot->span = 1 + roll(dice, 4);
        slot->replicas = slot->replicas == UNSET ? UNSET : slot->span;
        break;
    case 7:
        design->escalates ^= chance(dice, 30);
        design->spares_the_rest ^= chance(dice, 30);
        slot->is_manual = random_is_manual(&design->odds, slot, dice);
        break;
    case 8:
        slot->no_restart = random_edges(dice, index, design->odds.no_restart);
        fill_update(&design->odds, slot, dice);
        break;
    default:
        fill_slot(design, index, dice);
    }
}

/* Which slots the groups have taken; a group with nothing to take is left out. */
struct layout {
    unsigned present, grouped, children[MAX_ENTRIES], inside[MAX_ENTRIES];
};

static struct layout lay_out(const struct design *design)
{
    struct layout layout = {0};
    for (int i = 0; i < design->count; i++) {
        const struct slot *slot = &design->slots[i];
        for (int child = i - 1, left = slot->span; slot->is_present && slot->is_group && child >= 0 && left;
             child--)
            if ((layout.present & ~layout.grouped) >> child & 1) {
                layout.children[i] |= 1U << child;
                layout.inside[i] |= 1U << child | layout.inside[child];
                left--;
            }
        layout.grouped |= layout.children[i];
        layout.present |= (unsigned)(slot->is_present && (!slot->is_group || layout.children[i])) << i;
    }
    return layout;
}

static void write_names(const struct design *design, const char *key, unsigned slots, struct text *out)
{
    if (!slots)
        return;
    text_printf(out, ", %s: [", key);
    for (int i = 0; i < design->count; i++)
        if (slots >> i & 1)
            text_printf(out, "n%d%s", design->slots[i].name, slots >> (i + 1) ? ", " : "]");
}

static void write_depends_on(const struct design *design, unsigned slots, unsigned no_restart,
                             struct text *out)
{
    if (!(slots & no_restart)) {
        write_names(design, "depends_on", slots, out);
        return;
    }
    text_add_string(out, ", depends_on: {");
    for (int i = 0; i < design->count; i++)
        if (slots >> i & 1)
            text_printf(out, "n%d: {%s}%s", design->slots[i].name,
                        no_restart >> i & 1 ? "restart: false" : "", slots >> (i + 1) ? ", " : "}");
}

static unsigned sharers(const struct design *design, const struct layout *layout, int index)
{
    unsigned pair = index ? 3U << (index - 1) : 0;
    bool shares = index && design->slots[index].shares_with_previous && !design->slots[index - 1].is_group &&
                  (layout->present & ~layout->grouped & pair) == pair;
    return shares ? 1U << (index - 1) : 0;
}

/* `check` refuses `start_first` for a job, with shared state and under `one_for_all`. */
static bool can_start_first(const struct design *design, const struct layout *layout, int index)
{
    bool is_bound = sharers(design, layout, index);
    for (int i = index + 1; i < design->count; i++) {
        const struct slot *other = &design->slots[i];
        is_bound |= other->is_group ? other->strategy == ONE_FOR_ALL && (layout->inside[i] >> index & 1)
                                    : sharers(design, layout, i) >> index & 1;
    }
    return !is_bound && !design->slots[index].is_job;
}

static void write_update(const struct design *design, const struct layout *layout, int index,
                         struct text *out)
{
    const struct slot *slot = &design->slots[index];
    if (!design->odds.update || slot->every != UNSET)
        return;
    /* Also without `update`, so that the key can come and go with no restart. */
    if (!slot->is_job)
        text_add_string(out, ", ready: notify");
    if (slot->has_update)
        text_printf(out, ", update: {order: %s, monitor: %dms}",
                    slot->starts_first && can_start_first(design, layout, index) ? "start_first"
                                                                                 : "stop_first",
                    slot->monitor);
}

static void write_entry(const struct design *design, const struct layout *layout, int index, struct text *out)
{
    const struct slot *slot = &design->slots[index];
    text_printf(out, "  n%d: {restart: %s", slot->name, restart_names[slot->restart]);
    if (slot->is_group) {
        text_printf(out, ", strategy: %s%s%s", strategy_names[slot->strategy],
                    slot->is_parallel ? ", start: parallel" : "",
                    slot->backs_off ? ", on_limit: backoff" : "");
        write_names(design, "children", layout->children[index], out);
    } else {
        text_printf(out, ", command: v%d%s%s%s%s", slot->version, slot->is_job ? ", ready: exit" : "",
                    slot->has_teardown ? ", stop_command: undo" : "",
                    slot->is_template ? ", template: true" : "", slot->is_manual ? ", autostart: false" : "");
        if (slot->allows_failure)
            text_add_string(out, ", allow_failure: true");
        if (slot->every != UNSET)
            text_printf(out, ", every: %dms, first_after: %dms", slot->every, slot->every % 1000);
        if (slot->replicas != UNSET)
            text_printf(out, ", replicas: %d", slot->replicas);
        write_update(design, layout, index, out);
        write_names(design, "shares_state_with", sharers(design, layout, index), out);
    }
    if (slot->cooldown != UNSET)
        text_printf(out, ", cooldown: %dms", slot->cooldown);
    if (slot->max_restarts != UNSET)
        text_printf(out, ", max_restarts: %d", slot->max_restarts);
    unsigned outside = layout->present & ~layout->inside[index];
    write_depends_on(design, slot->depends_on & outside, slot->no_restart, out);
    write_names(design, "after", slot->after & outside, out);
    text_add_string(out, "}\n");
}

static void write_section(const struct design *design, const struct layout *layout, bool groups,
                          struct text *out)
{
    const char *heading = groups ? "groups:\n" : "services:\n";
    for (int name = 0; name < design->count; name++)
        for (int i = 0; i < design->count; i++)
            if (design->slots[i].name == name && design->slots[i].is_group == groups &&
                (layout->present >> i & 1)) {
                text_add_string(out, heading);
                heading = "";
                write_entry(design, layout, i, out);
            }
}

void design_write(const struct design *design, struct text *out)
{
    struct layout layout = lay_out(design);
    text_printf(out, "supervisor: {max_restarts: %d, on_limit: %s, restart_scope: %s}\n",
                design->max_restarts, design->escalates ? "escalate" : "backoff",
                design->spares_the_rest ? "dependents" : "rest");
    write_section(design, &layout, false, out);
    write_section(design, &layout, true, out);
}
