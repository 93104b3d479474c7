#include "control/event.h"

#include <string.h>

#include "base/colour.h"

enum event_kind event_kind_of(const json_t *event)
{
    return event_kind_named(json_get_string(event, "event"));
}

bool event_is_crash(const json_t *event)
{
    return strcmp(json_get_string(event, "reason"), "crash") == 0;
}

const char *event_colour(const json_t *event)
{
    const char *colour = event_kinds[event_kind_of(event)].colour;
    return colour ? colour : event_is_crash(event) ? COLOUR_RED : "";
}

json_t *output_json(const char *time, const char *name, const char *text, size_t length)
{
    return json_pack("{so?soso}", "time", *time ? json_text(time) : NULL, "name", json_text(name), "text",
                     json_bytes(text, length));
}
