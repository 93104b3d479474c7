#include "spec/groups.h"

#include "base/containers.h"
#include "spec/service.h"
#include "spec/table_reader.h"

enum { MAX_CYCLE_SHOWN = 50 };

void read_group(struct reader *reader, const struct value *map, struct entry *entry)
{
    struct group_fields fields = *(const struct group_fields *)group_table.initial;
    read_map(reader, &group_table, &(struct value){.at = entry->at, .text = entry->name}, map, &fields);
    if (fields.entry.restart == RESTART_TEMPORARY && fields.entry.cooldown != UNSET)
        reader_error(reader, value_find(map, "cooldown")->at, "'cooldown' " COOLDOWN_WHEN_TEMPORARY);

    fields.group.policy.backoff = reader->spec->policy.backoff;
    fields.entry.name = entry->name;
    fields.entry.at = entry->at;
    fields.entry.parent = entry->parent;
    fields.entry.group = arena_copy(reader->arena, &fields.group, sizeof fields.group);
    *entry = fields.entry;
}

/* `above` leads from each entry toward its outermost group so far, and is shortened on the way. */
static int outermost(int *above, int index)
{
    while (above[index] != index)
        index = above[index] = above[above[index]];
    return index;
}

static void report_cycle(struct reader *reader, int group, struct reference child)
{
    const struct entry *entries = reader->spec->entries;
    AUTO_ARRAY const char **inward = NULL;
    int at = group;
    for (; at != child.target && arrlen(inward) < MAX_CYCLE_SHOWN; at = entries[at].parent)
        arrput(inward, entries[at].name);
    AUTO_TEXT struct text path = {0};
    text_add_string(&path, at == child.target ? "" : " -> ...");
    while (arrlen(inward))
        text_printf(&path, " -> %s", arrpop(inward));
    const char *name = entries[child.target].name;
    reader_error(reader, child.at, "the group '%s' contains itself: %s%s -> %s", name, name,
                 text_string(&path), name);
}

static void set_parent_of_children(struct reader *reader, int index, int *above)
{
    struct entry *entries = reader->spec->entries;
    struct group *group = (struct group *)entries[index].group;
    struct references kept = {ARENA_NEW(reader->arena, struct reference, group->children.count), 0};
    for (size_t i = 0; i < group->children.count; i++) {
        struct reference child = group->children.items[i];
        struct entry *entry = &entries[child.target];
        if (entry->parent != UNSET) {
            reader_error(reader, child.at,
                         "'%s' is already a child of '%s', and can have only one supervisor", entry->name,
                         entries[entry->parent].name);
        } else if (outermost(above, index) == child.target) {
            report_cycle(reader, index, child);
        } else {
            entry->parent = above[child.target] = index;
            kept.items[kept.count++] = child;
        }
    }
    group->children = kept;
}

static void check_shared_state(struct reader *reader, struct entry *entry)
{
    const struct entry *entries = reader->spec->entries;
    struct references all = entry->shares_state_with;
    for (size_t i = 0; i < all.count; i++) {
        const struct entry *other = &entries[all.items[i].target];
        const struct entry *member = entry->parent != UNSET ? entry : other;
        if (other->group)
            reader_error(reader, all.items[i].at, "'shares_state_with' takes services, and '%s' is a group",
                         other->name);
        else if (member->parent != UNSET)
            reader_error(
                reader, all.items[i].at,
                "'%s' is a child of '%s', so 'shares_state_with' cannot put it in another group; use "
                "'strategy: one_for_all' there",
                member->name, entries[member->parent].name);
        else
            continue;
        entry->shares_state_with.count = 0;
    }
}

void link_groups(struct reader *reader)
{
    const struct spec *spec = reader->spec;
    AUTO_FREE int *above = xcalloc(spec->count, sizeof *above);
    for (size_t i = 0; i < spec->count; i++)
        above[i] = (int)i;
    for (size_t i = 0; i < spec->count; i++)
        if (spec->entries[i].group)
            set_parent_of_children(reader, (int)i, above);
    for (size_t i = 0; i < spec->count; i++)
        check_shared_state(reader, &spec->entries[i]);
}
