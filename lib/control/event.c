#include "control/event.h"

#include <string.h>

#include "base/colour.h"

const char *event_colour(const json_t *event)
{
    const char *kind = json_get_string(event, "event");
    static const char *const colours[][2] = {
        {"ready", COLOUR_GREEN},       {"booted", COLOUR_GREEN},    {"restarting", COLOUR_YELLOW},
        {"backoff", COLOUR_YELLOW},    {"warning", COLOUR_YELLOW},  {"start_failed", COLOUR_RED},
        {"unhealthy", COLOUR_RED},     {"run_failed", COLOUR_RED},  {"gave_up", COLOUR_RED},
        {"boot_failed", COLOUR_RED},   {"deploying", COLOUR_CYAN},  {"updating", COLOUR_CYAN},
        {"monitoring", COLOUR_CYAN},   {"updated", COLOUR_GREEN},   {"reverted", COLOUR_YELLOW},
        {"update_failed", COLOUR_RED}, {"rolled_back", COLOUR_RED}, {"recovered", COLOUR_GREEN},
        {"collateral", COLOUR_YELLOW},
    };
    for (size_t i = 0; i < COUNT_OF(colours); i++)
        if (strcmp(colours[i][0], kind) == 0)
            return colours[i][1];
    return strcmp(json_get_string(event, "reason"), "crash") == 0 ? COLOUR_RED : "";
}

json_t *output_json(const char *time, const char *name, const char *text, size_t length)
{
    return json_pack("{so?soso}", "time", *time ? json_text(time) : NULL, "name", json_text(name), "text",
                     json_bytes(text, length));
}
