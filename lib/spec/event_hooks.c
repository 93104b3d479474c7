#include "spec/event_hooks.h"

#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "spec/table_reader.h"

const struct event_kind event_kinds[] = {
    {"started", false},
    {"adopted", false},
    {"ready", false},
    {"stopping", false},
    {"stopped", false},
    {"signalled", false},
    {"exited", false},
    {"start_failed", true},
    {"unhealthy", true},
    {"run_failed", true},
    {"restarting", false},
    {"collateral", false},
    {"backoff", true},
    {"gave_up", true},
    {"ended", false},
    {"recovered", true},
    {"booted", false},
    {"boot_failed", true},
    {"reloaded", false},
    {"shutdown", false},
    {"upgraded", false},
    {"changed", false},
    {"deploying", false},
    {"updating", false},
    {"monitoring", false},
    {"updated", false},
    {"reverted", false},
    {"update_failed", false},
    {"rolled_back", true},
    {"warning", false},
    {0},
};

static const struct event_kind *find_kind(const char *name)
{
    for (const struct event_kind *kind = event_kinds; kind->name; kind++)
        if (strcmp(kind->name, name) == 0)
            return kind;
    return NULL;
}

bool hook_takes_kind(const struct event_hook *hook, const char *kind, bool is_crash)
{
    for (size_t i = 0; i < hook->events.count; i++)
        if (strcmp(hook->events.items[i], kind) == 0)
            return true;
    return !hook->events.count && (is_crash || find_kind(kind)->is_alert);
}

bool hook_pattern_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

static void check_kind(struct reader *reader, const char *name, struct position at)
{
    if (find_kind(name))
        return;
    struct suggestion nearest = {.typed = name};
    for (const struct event_kind *kind = event_kinds; kind->name; kind++)
        suggestion_offer(&nearest, kind->name);
    reader_error(reader, at, "'%.100s' is no kind of event%s", name,
                 nearest.best ? reader_suggest(reader, nearest.best)
                              : "; some are exited, unhealthy, backoff, gave_up and recovered");
}

/* A mistyped name would silence an alert. */
static void check_pattern(struct reader *reader, const char *pattern, struct position at)
{
    const struct spec *spec = reader->spec;
    if (spec_find(spec, pattern) != UNSET)
        return;
    for (size_t i = 0; i < spec->count; i++)
        if (hook_pattern_matches(pattern, spec->entries[i].name))
            return;
    const char *nearest =
        reader_may_suggest(reader, pattern, spec->count) ? spec_nearest_name(spec, pattern) : NULL;
    reader_error(reader, at, "'%.100s' matches no service or group%s", pattern,
                 strchr(pattern, '@') ? "; name the service, not an instance"
                                      : reader_suggest(reader, nearest));
}

static void check_list(struct reader *reader, const struct value *map, const char *key, struct strings words,
                       void (*check)(struct reader *, const char *, struct position))
{
    const struct value *list = value_find(map, key);
    if (value_is_given(list) && !words.count)
        reader_error(reader, list->at, "'%s' is empty, so the command would never run", key);
    for (size_t i = 0; i < words.count; i++)
        check(reader, words.items[i], value_item(list, i)->at);
}

void read_event_hooks(struct reader *reader, const struct value *list, struct event_hook **hooks)
{
    for (size_t i = 0; list && list->kind == VALUE_LIST && i < list->count; i++) {
        const struct value *map = &list->items[i], owner = {.at = map->at, .text = "on_event"};
        struct event_hook hook = {0};
        if (!read_map(reader, &hook_table, &owner, map, &hook))
            continue;
        check_list(reader, map, "events", hook.events, check_kind);
        check_list(reader, map, "services", hook.services, check_pattern);
        arrput(*hooks, hook);
    }
}
