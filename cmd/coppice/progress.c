#include "progress.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/colour.h"
#include "base/file.h"
#include "control/event.h"
#include "log/printable.h"

static const bool is_step[EVENT_UNKNOWN + 1] = {
    [EVENT_UPDATING] = true,      [EVENT_STARTED] = true,   [EVENT_MONITORING] = true, [EVENT_UPDATED] = true,
    [EVENT_REVERTED] = true,      [EVENT_UNHEALTHY] = true, [EVENT_EXITED] = true,     [EVENT_STOPPED] = true,
    [EVENT_UPDATE_FAILED] = true, [EVENT_WARNING] = true,
};

/* Whoever interrupts a deploy may believe that this has ended it. */
static void on_interrupt(int number)
{
    static const char words[] = "coppice: the update goes on; 'coppice status' shows it\n";
    file_write_all(STDERR_FILENO, words, sizeof words - 1);
    raise(number);
}

static void follow(struct progress *progress, const char *name)
{
    if (!progress->names) {
        progress->names = json_object();
        sigaction(SIGINT, NULL, &progress->interrupt);
        if (progress->interrupt.sa_handler == SIG_DFL)
            sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = (int)SA_RESETHAND},
                      NULL);
    }
    json_object_set_new(progress->names, name, json_true());
}

bool progress_show(struct progress *progress, const json_t *event)
{
    enum event_kind kind = event_kind_of(event);
    const char *name = json_get_string(event, "name");
    const json_t *service;
    size_t index;
    if (kind == EVENT_DEPLOYING)
        json_array_foreach (json_object_get(event, "services"), index, service)
            follow(progress, json_string_value(service));
    else if (kind == EVENT_UPDATING)
        follow(progress, name);
    bool is_skipped = json_is_true(json_object_get(event, "skipped"));
    if (!is_skipped && (!json_object_get(progress->names, name) || !is_step[kind]))
        return false;

    /* The reply gives the reason of a failure, with the last lines. */
    const char *message = kind == EVENT_UPDATE_FAILED ? "has not passed" : json_get_string(event, "message");
    const char *colour = colour_wanted(STDERR_FILENO) ? event_colour(event) : "";
    AUTO_TEXT struct text line = {0};
    text_printf(&line, "%s: %s", name, colour);
    printable_add(&line, message, strlen(message), false);
    if (is_skipped)
        text_printf(&line, "; to run it: coppice restart --force %s", name);
    fprintf(stderr, "%s%s\n", line.bytes, *colour ? COLOUR_OFF : "");
    return true;
}

void progress_release(struct progress *progress)
{
    if (progress->names)
        sigaction(SIGINT, &progress->interrupt, NULL);
    json_decref(progress->names);
}
