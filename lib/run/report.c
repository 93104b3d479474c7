#include "run/report.h"

#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/colour.h"
#include "control/event.h"
#include "log/capture.h"
#include "log/console.h"
#include "log/journald.h"
#include "log/printable.h"
#include "log/stamp.h"
#include "run/causes.h"

#define OWN_NAME "coppice"
enum {
    EVENTS_MAX_SIZE = 10 * 1024 * 1024,
    EVENTS_KEPT = 3,
    WIDEST_COLUMN = 24,
    TROUBLE_MEMORY_MS = 60 * 1000
};

const char *const log_format_names[LOG_FORMAT_COUNT] = {[LOG_FORMAT_AUTO] = "auto",
                                                        [LOG_FORMAT_TEXT] = "text",
                                                        [LOG_FORMAT_JSON] = "json",
                                                        [LOG_FORMAT_RAW] = "raw"};

struct reporter {
    struct supervisor *supervisor;
    struct log_dir dir;
    struct log_file events;
    struct text unwritten;
    int last_error;
    millis last_error_at;

    /* For standard error and output; or NULL. They are one if both lead to one place, to keep the order. */
    struct console *console, *output;
    int journal; /* where the services' lines go instead; or -1 */
    bool has_unlogged_output;
    bool has_colour[STDERR_FILENO + 1];
    int name_width;
    size_t lines_dropped;
    struct text line;
};

static void on_trouble(struct log_dir *dir, const char *path, int error)
{
    report_unwritable(CONTAINER_OF(dir, struct reporter, dir)->supervisor, path, error);
}

static bool is_same_file(int fd, int other_fd)
{
    struct stat one, other;
    return fstat(fd, &one) == 0 && fstat(other_fd, &other) == 0 && one.st_dev == other.st_dev &&
           one.st_ino == other.st_ino;
}

static void open_output(struct reporter *reporter, const struct run_options *options)
{
    bool is_used = options->shows_output || options->log_format == LOG_FORMAT_JSON;
    reporter->journal =
        is_used && options->log_format == LOG_FORMAT_AUTO ? journald_connect(STDOUT_FILENO) : -1;
    bool is_apart = reporter->journal >= 0 || (is_used && !is_same_file(STDOUT_FILENO, STDERR_FILENO));
    reporter->output = is_apart ? console_open(reporter->journal >= 0) : reporter->console;
}

void reporter_open(struct supervisor *supervisor)
{
    struct reporter *reporter = supervisor->reporter = xcalloc(1, sizeof *reporter);
    *reporter = (struct reporter){
        .supervisor = supervisor,
        .dir = {.folder = supervisor->options->state_folder, .on_trouble = on_trouble},
        .events = {.dir = &reporter->dir,
                   .name = "events",
                   .extension = "jsonl",
                   .max_size = EVENTS_MAX_SIZE,
                   .keep = EVENTS_KEPT},
        .console = console_open(false),
        .has_colour = {[STDOUT_FILENO] = supervisor->options->has_colour.out,
                       [STDERR_FILENO] = supervisor->options->has_colour.error},
        .name_width = (int)strlen(OWN_NAME),
    };
    open_output(reporter, supervisor->options);
}

static void fit_name(struct reporter *reporter, const char *name, int extra)
{
    int width = (int)strlen(name) + extra;
    if (width > reporter->name_width && width <= WIDEST_COLUMN)
        reporter->name_width = width;
}

void reporter_fit_names(struct supervisor *supervisor)
{
    const struct spec *spec = supervisor_spec(supervisor);
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (entry->service) {
            int replicas = entry->service->is_template ? 1 : entry->service->replicas;
            fit_name(supervisor->reporter, entry->name,
                     replicas > 0 ? snprintf(NULL, 0, "@%d", replicas) : 0);
        }
    }
}

static void print(struct reporter *reporter, int fd, const struct text *line, bool is_vital)
{
    struct console *console = fd == STDERR_FILENO ? reporter->console : reporter->output;
    reporter->lines_dropped += !console_add(console, fd, line->bytes, line->length, is_vital);
}

/* `colour` is NULL for a service's own output, which keeps the colours that it has. */
static void format_line(struct reporter *reporter, int fd, const char *name, const char *colour,
                        const char *text, size_t length)
{
    struct text *line = &reporter->line;
    bool has_colour = reporter->has_colour[fd];
    text_resize(line, 0);
    text_printf(line, "%s%-*s %c%s %s", has_colour ? colour_of_name(name) : "", reporter->name_width, name,
                colour ? '*' : '|', has_colour ? COLOUR_OFF : "", has_colour && colour ? colour : "");
    printable_add_output(line, text, length, has_colour && !colour);
    text_add_string(line, has_colour ? COLOUR_OFF "\n" : "\n");
}

static void print_own(struct reporter *reporter, const char *name, const char *colour, const char *text)
{
    while (reporter->console && *text) {
        size_t length = strcspn(text, "\n");
        format_line(reporter, STDERR_FILENO, name ? name : OWN_NAME, *colour ? colour : COLOUR_DIM, text,
                    length);
        print(reporter, STDERR_FILENO, &reporter->line, true);
        text += length + (text[length] == '\n');
    }
}

void report_remark(struct supervisor *supervisor, const char *colour, const char *text)
{
    print_own(supervisor->reporter, NULL, colour, text);
}

static void print_output(struct reporter *reporter, const char *name, const char *text, size_t length,
                         bool is_vital)
{
    enum log_format format = reporter->supervisor->options->log_format;
    struct text *line = &reporter->line;
    if (!reporter->output)
        return;
    text_resize(line, 0);
    if (reporter->journal >= 0) {
        journald_add_entry(line, name, text, length);
    } else if (format == LOG_FORMAT_JSON) {
        AUTO_JSON json_t *object = output_json(stamp_now().text, name, text, length);
        json_add_line(line, object);
    } else if (format == LOG_FORMAT_RAW) {
        text_add(line, text, length);
        text_add(line, "\n", 1);
    } else {
        format_line(reporter, STDOUT_FILENO, name, NULL, text, length);
    }
    print(reporter, reporter->journal >= 0 ? reporter->journal : STDOUT_FILENO, line, is_vital);
}

void report_output(struct supervisor *supervisor, const char *name, const char *line, size_t length)
{
    print_output(supervisor->reporter, name, line, length, false);
}

bool report_unlogged_output(struct supervisor *supervisor, const char *name, const char *line, size_t length)
{
    struct reporter *reporter = supervisor->reporter;
    reporter->has_unlogged_output = true;
    print_output(reporter, name, line, length, true);
    return !reporter->output || !console_is_behind(reporter->output);
}

static void report(struct supervisor *supervisor, struct event event, const char *format, va_list arguments)
{
    struct reporter *reporter = supervisor->reporter;
    AUTO_TEXT struct text message = {0}, line = {0};
    text_vprintf(&message, format, arguments);
    AUTO_JSON json_t *object =
        json_pack("{ss ss ss* so}", "time", stamp_now().text, "event", event_kinds[event.kind].name, "name",
                  event.name, "message", json_text(text_string(&message)));
    causes_mark(supervisor, event.cause ? event.cause : supervisor->cause, object);
    if (event.details)
        json_object_update_new(object, event.details);
    json_add_line(&line, object);

    text_add(&reporter->unwritten, line.bytes, line.length);
    if (supervisor->server)
        server_publish(supervisor->server, &line);
    if (!event.is_of_hook)
        supervisor->on_event(supervisor, object);
    if (reporter->output && supervisor->options->log_format == LOG_FORMAT_JSON)
        print(reporter, STDOUT_FILENO, &line, true);
    else if (!event.is_minor)
        print_own(reporter, event.name, event_colour(object), text_string(&message));
}

void report_event(struct supervisor *supervisor, struct event event, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(supervisor, event, format, arguments);
    va_end(arguments);
}

void report_warning(struct supervisor *supervisor, const char *name, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    report(supervisor, (struct event){.kind = EVENT_WARNING, .name = name}, format, arguments);
    va_end(arguments);
}

void report_unwritable(struct supervisor *supervisor, const char *path, int error)
{
    struct reporter *reporter = supervisor->reporter;
    bool is_news = error != reporter->last_error || loop_now() - reporter->last_error_at > TROUBLE_MEMORY_MS;
    reporter->last_error = error;
    reporter->last_error_at = loop_now();
    if (is_news)
        report_warning(supervisor, NULL, "cannot write %s: %s; supervision goes on without it", path,
                       strerror(-error));
}

static void write_events(struct reporter *reporter)
{
    /* Taken out first, because trouble with the file is itself an event. */
    AUTO_TEXT struct text lines = reporter->unwritten;
    reporter->unwritten = (struct text){0};
    if (!lines.length || log_file_open(&reporter->events) < 0)
        return;
    if (reporter->events.ends_in_mid_line)
        log_file_write(&reporter->events, "\n", 1);
    if (log_file_is_full(&reporter->events, lines.length))
        log_file_rotate(&reporter->events);
    log_file_write(&reporter->events, lines.bytes, lines.length);
}

void reporter_reopen(struct supervisor *supervisor)
{
    log_file_close(&supervisor->reporter->events);
}

void reporter_flush(struct supervisor *supervisor)
{
    struct reporter *reporter = supervisor->reporter;
    write_events(reporter);
    if (!reporter->console)
        return;
    console_flush(reporter->output);
    if (!console_is_behind(reporter->output))
        captures_resume();
    if (reporter->lines_dropped && !console_is_behind(reporter->output) &&
        !console_is_behind(reporter->console)) {
        AUTO_FREE char *note =
            xasprintf("%zu lines are not shown, because they were read too slowly", reporter->lines_dropped);
        reporter->lines_dropped = 0;
        report_remark(supervisor, COLOUR_YELLOW, note);
    }
    console_flush(reporter->console);
}

bool reporter_awaits_reader(struct supervisor *supervisor)
{
    struct reporter *reporter = supervisor->reporter;
    return reporter->has_unlogged_output && reporter->output && console_is_busy(reporter->output);
}

void reporter_leave_console(struct supervisor *supervisor)
{
    struct reporter *reporter = supervisor->reporter;
    reporter_flush(supervisor);
    if (reporter->output != reporter->console)
        console_close(reporter->output);
    if (reporter->console)
        console_close(reporter->console);
    reporter->console = reporter->output = NULL;
}

bool reporter_drain(struct supervisor *supervisor, int timeout_ms)
{
    struct reporter *reporter = supervisor->reporter;
    return !reporter->console ||
           (console_drain(reporter->output, timeout_ms) && console_drain(reporter->console, timeout_ms));
}

void reporter_carry(struct supervisor *supervisor, struct handover stack)
{
    struct reporter *reporter = supervisor->reporter;
    HANDOVER_FLAG(stack, "unlogged_output", reporter->has_unlogged_output);
    if (handover_flag(stack, "detached", !reporter->console) && stack.is_taking)
        reporter_leave_console(supervisor);
}

void reporter_close(struct supervisor *supervisor)
{
    struct reporter *reporter = supervisor->reporter;
    reporter_leave_console(supervisor);
    log_file_close(&reporter->events);
    text_release(&reporter->unwritten);
    text_release(&reporter->line);
    free(reporter);
}
