#include "spec/event_hooks.h"

#include <string.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "spec/table_reader.h"

bool hook_takes_kind(const struct event_hook *hook, enum event_kind kind, bool is_crash)
{
    for (size_t i = 0; i < hook->events.count; i++)
        if (event_kind_named(hook->events.items[i]) == kind)
            return true;
    return !hook->events.count && (is_crash || event_kinds[kind].is_alert);
}

static void check_kind(struct reader *reader, const char *name, struct position at)
{
    if (event_kind_named(name) != EVENT_UNKNOWN)
        return;
    struct suggestion nearest = {.typed = name};
    for (const struct event_traits *kind = event_kinds; kind->name; kind++)
        suggestion_offer(&nearest, kind->name);
    reader_error(reader, at, "'%.100s' is no kind of event%s", name,
                 nearest.best ? reader_suggest(reader, nearest.best)
                              : "; some are exited, unhealthy, backoff, gave_up and recovered");
}

/* A mistyped name would silence an alert. */
static void check_pattern(struct reader *reader, const char *pattern, struct position at)
{
    const struct spec *spec = reader->spec;
    AUTO_ARRAY int *matches = spec_match(spec, pattern);
    if (matches)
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
