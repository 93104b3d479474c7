#include <assert.h>
#include <endian.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "ask.h"
#include "base/colour.h"
#include "base/containers.h"
#include "control/event.h"
#include "follow.h"
#include "locate.h"
#include "log_names.h"
#include "loop/clock.h"
#include "loop/descriptors.h"

/* After this many lines the other logs are checked, so that a flood in one cannot hide them. */
enum { LINES_PER_BATCH = 4096 };
enum { LARGEST_READ = 128 * 1024, ALL_READS = 16 * 1024 * 1024, WRITE_SIZE = 64 * 1024 };

struct source {
    const char *name;
    ptrdiff_t rank;             /* breaks ties */
    char time[LOG_TIME_LENGTH]; /* by which it is ordered in the heap; zeros for a line with none */
    struct log_reader *reader;
    struct log_line line; /* its next line, while it is in the heap */
    json_t *event;        /* that line, if this is the source of events */
    struct text prefix;   /* what is printed between the time and the text */
    int prefix_width;
    bool in_heap, has_failed, awaits_pause;
};

struct merge {
    struct follower *follower;
    struct name_index wanted; /* empty for all */
    struct {
        const char *key;
        struct source *value; /* NULL if it is not wanted */
    } * sources;
    struct source **heap;       /* the earliest line is first */
    struct source events;       /* it has a reader only with --events */
    struct source **unfinished; /* to be read again at `pause_ends_at` */
    millis pause_ends_at;
    struct text output; /* collected, because stdio costs more for each call than a line does */
    int name_width, code;
    struct arena arena;
};

static void merge_release(struct merge *merge)
{
    for (ptrdiff_t i = 0; i < shlen(merge->sources); i++)
        if (merge->sources[i].value) {
            log_reader_close(merge->sources[i].value->reader);
            text_release(&merge->sources[i].value->prefix);
        }
    log_reader_close(merge->events.reader);
    json_decref(merge->events.event);
    arrfree(merge->unfinished);
    text_release(&merge->output);
    shfree(merge->sources);
    arrfree(merge->heap);
    name_index_release(&merge->wanted);
    arena_release(&merge->arena);
}

static uint64_t word_at(const char *bytes)
{
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return be64toh(word);
}

/* Stamps are compared a word at a time, because strcmp was the greatest cost of a large merge. */
static bool comes_before(const struct source *one, const struct source *other)
{
    static_assert(LOG_TIME_LENGTH % sizeof(uint64_t) == 0, "a stamp is whole words");
    for (size_t at = 0; at < LOG_TIME_LENGTH; at += sizeof(uint64_t))
        if (word_at(one->time + at) != word_at(other->time + at))
            return word_at(one->time + at) < word_at(other->time + at);
    return one->rank < other->rank;
}

/* False if it had that time already, as it does for many lines of a busy service. */
static bool take_time(struct source *source)
{
    static const char none[LOG_TIME_LENGTH];
    const char *time = *source->line.time ? source->line.time : none;
    bool is_new = memcmp(source->time, time, LOG_TIME_LENGTH) != 0;
    memcpy(source->time, time, LOG_TIME_LENGTH);
    return is_new;
}

static void heap_push(struct merge *merge, struct source *source)
{
    take_time(source);
    ptrdiff_t at = arraddnindex(merge->heap, 1);
    for (; at > 0 && comes_before(source, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = source;
    source->in_heap = true;
}

/* The first source has gone on to its next line or, without one, leaves the heap. */
static void heap_settle(struct merge *merge, bool has_line)
{
    struct source **heap = merge->heap;
    if (has_line && !take_time(heap[0]) && !heap[0]->event) /* an event's rank may have changed */
        return;
    heap[0]->in_heap = has_line;
    struct source *sinking = has_line ? heap[0] : arrpop(heap);
    ptrdiff_t at = 0;
    for (ptrdiff_t child; (child = 2 * at + 1) < arrlen(heap); at = child) {
        child += child + 1 < arrlen(heap) && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], sinking))
            break;
        heap[at] = heap[child];
    }
    heap[at] = sinking;
}

static bool take_mark(struct merge *merge, struct source *source)
{
    json_decref(source->event);
    source->event = json_loadb(source->line.text, source->line.length, JSON_ALLOW_NUL, NULL);
    enum event_kind kind = event_kind_of(source->event);
    bool is_start = kind == EVENT_STARTED || kind == EVENT_ADOPTED;
    /* Within a millisecond, a process starts before its lines and exits after them. */
    source->rank = is_start ? -1 : PTRDIFF_MAX;
    return (is_start || kind == EVENT_EXITED || kind == EVENT_STOPPED) &&
           log_owner_is_wanted(json_get_string(source->event, "name"), &merge->wanted);
}

static void await_pause(struct merge *merge, struct source *source)
{
    if (source->awaits_pause || !log_reader_awaits_pause(source->reader))
        return;
    if (!arrlen(merge->unfinished))
        merge->pause_ends_at = monotonic_clock_now() + LOG_PAUSE_MS;
    source->awaits_pause = true;
    arrput(merge->unfinished, source);
}

/* False if the source has no other line to print. */
static bool advance(struct merge *merge, struct source *source)
{
    const struct log_line *line = &source->line;
    bool is_wanted = false;
    int result;
    while (!is_wanted && (result = log_reader_next(source->reader, &source->line)) > 0) {
        enum verdict_on_time verdict = follower_judge_time(merge->follower, line);
        if (verdict == TIME_TOO_LATE)
            break;
        is_wanted = verdict == TIME_WANTED &&
                    (line->is_gap || (source == &merge->events
                                          ? take_mark(merge, source)
                                          : follower_matches(merge->follower, line->text, line->length)));
    }
    if (result == 0)
        await_pause(merge, source);
    if (result < 0 && !source->has_failed)
        merge->code = fail(EXIT_FAILED, "cannot read the log of %s: %s", source->name, strerror(-result));
    source->has_failed = result < 0;
    return is_wanted;
}

static void poll_source(struct merge *merge, struct source *source)
{
    if (source && source->reader && !source->in_heap && advance(merge, source))
        heap_push(merge, source);
}

/* Returns how long to wait for a change. */
static millis poll_unfinished(struct merge *merge)
{
    if (arrlen(merge->unfinished) && monotonic_clock_now() >= merge->pause_ends_at) {
        AUTO_ARRAY struct source **due = merge->unfinished;
        merge->unfinished = NULL;
        EACH (source, due) {
            source->awaits_pause = false;
            poll_source(merge, source);
        }
    }
    if (arrlen(merge->heap))
        return 0;
    millis left = merge->pause_ends_at - monotonic_clock_now();
    return arrlen(merge->unfinished) ? MAX(left, 1) : FOREVER;
}

static struct source *open_if_wanted(struct merge *merge, const char *name, size_t last)
{
    if (!log_owner_is_wanted(name, &merge->wanted))
        return NULL;
    AUTO_FREE char *path = xasprintf("%s/%s.log", merge->follower->folder, name);
    struct log_query query = merge->follower->query;
    query.last = last;
    query.shows_unfinished = query.spares_descriptors = true;
    query.filter = follower_filter(merge->follower);
    struct source source = {name, shlen(merge->sources), .reader = log_reader_query(path, &query)};
    merge->name_width = MAX(merge->name_width, (int)strlen(name));
    return arena_copy(&merge->arena, &source, sizeof source);
}

static void poll_log(struct merge *merge, const char *name, size_t last)
{
    if (shgeti(merge->sources, name) < 0) {
        name = arena_strdup(&merge->arena, name);
        struct source *opened = open_if_wanted(merge, name, last);
        shput(merge->sources, name, opened);
    }
    poll_source(merge, shget(merge->sources, name));
}

static void on_change(void *context, const char *file)
{
    struct merge *merge = context;
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **owners = file ? NULL : log_owners(merge->follower->folder, &arena);
    if (file)
        arrput(owners, log_owner(file, &arena));
    EACH (owner, owners)
        if (owner)
            poll_log(merge, owner, LOG_EVERY_LINE);
    poll_source(merge, &merge->events);
}

static void write_output(struct merge *merge)
{
    fwrite(text_string(&merge->output), 1, merge->output.length, stdout);
    text_resize(&merge->output, 0);
}

static void print_prefix(const struct merge *merge, const char *time, const char *name, char separator)
{
    if (merge->follower->colour)
        printf(COLOUR_DIM "%*s" COLOUR_OFF " %s%-*s %c" COLOUR_OFF " ", LOG_TIME_LENGTH, time,
               colour_of_name(name), merge->name_width, name, separator);
    else
        printf("%*s %-*s %c ", LOG_TIME_LENGTH, time, merge->name_width, name, separator);
}

/* The path of a large log into a pipe or a file. */
static void collect_line(struct merge *merge, struct source *source)
{
    const struct log_line *line = &source->line;
    struct text *output = &merge->output, *prefix = &source->prefix;
    if (source->prefix_width != merge->name_width) {
        text_resize(prefix, 0);
        text_printf(prefix, " %-*s | ", source->prefix_width = merge->name_width, source->name);
    }
    char *at = text_reserve(output, LOG_TIME_LENGTH + prefix->length + line->length + 1);
    if (!merge->follower->raw)
        at = mempcpy(mempcpy(at, line->time, LOG_TIME_LENGTH), prefix->bytes, prefix->length);
    at = mempcpy(at, line->text, line->length);
    *at = '\n';
    output->length = (size_t)(at + 1 - output->bytes);
    if (output->length >= WRITE_SIZE)
        write_output(merge);
}

static void print_line(struct merge *merge, struct source *source)
{
    const struct follower *follower = merge->follower;
    const struct log_line *line = &source->line;
    if (!line->is_gap && *line->time && !source->event && !follower->json && !follower->terminal &&
        !follower->colour) {
        collect_line(merge, source);
        return;
    }
    write_output(merge);
    if (line->is_gap) {
        follower_print_gap(source->name, line);
    } else if (source->event && follower->json) {
        puts(line->text);
    } else if (source->event) {
        const char *message = json_get_string(source->event, "message");
        print_prefix(merge, line->time, json_get_string(source->event, "name"), '*');
        follower_print_text(follower, message, strcspn(message, "\n"));
    } else if (follower->json) {
        AUTO_JSON json_t *object = output_json(line->time, source->name, line->text, line->length);
        ask_print_json(object);
    } else {
        if (!follower->raw)
            print_prefix(merge, line->time, source->name, '|');
        follower_print_text(follower, line->text, line->length);
    }
}

/* With -n, the marks begin where the lines do. */
static void open_events(struct merge *merge, const char *state_folder)
{
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, state_folder);
    struct log_query query = merge->follower->query;
    if (query.last != LOG_EVERY_LINE) {
        query.last = arrlen(merge->heap) ? LOG_EVERY_LINE : 0;
        query.since = arrlen(merge->heap) ? merge->heap[0]->line.time : NULL;
    }
    merge->events = (struct source){.name = "events", .reader = log_reader_query(path, &query)};
    poll_source(merge, &merge->events);
}

static int print_logs(struct merge *merge, const char **owners, const char *state_folder)
{
    /* Each log keeps a descriptor, as far as there are any. */
    descriptors_raise_limit();
    merge->follower->query.read_size = MIN(LARGEST_READ, ALL_READS / (arrlenu(owners) + 1));

    EACH (owner, owners)
        poll_log(merge, owner, merge->follower->query.last);
    if (merge->follower->watches_events)
        open_events(merge, state_folder);
    do {
        for (int i = 0; i < LINES_PER_BATCH && arrlen(merge->heap); i++) {
            print_line(merge, merge->heap[0]);
            heap_settle(merge, advance(merge, merge->heap[0]));
        }
        write_output(merge);
    } while (follower_wait(merge->follower, poll_unfinished(merge), on_change, merge));
    return merge->code;
}

static int run(const struct cli_args *cli)
{
    AUTO_FOLLOWER struct follower follower = FOLLOWER_EMPTY;
    int code = follower_read_flags(&follower, cli);
    follower.watches_events = flag_given(cli, "events");
    if (!code && follower.watches_events && follower.raw)
        code = fail(EXIT_USAGE, "choose one of --raw and --events");
    AUTO_FREE char *state_folder = code ? NULL : locate_state_folder(cli);
    if (!state_folder)
        return code ? code : EXIT_NO_STACK;
    AUTO_FREE char *folder = xasprintf("%s/logs", state_folder);
    if ((code = follower_watch(&follower, folder)))
        return code;

    AUTO(merge_release) struct merge merge = {.follower = &follower};
    AUTO_ARRAY const char **owners = log_owners(folder, &merge.arena);
    if (!owners && (code = locate_running(state_folder, "there are no logs")))
        return code;
    if ((code = log_names_resolve(cli, state_folder, owners, &merge.arena, &merge.wanted)))
        return code;
    if (!owners)
        note("no output has been kept so far (with 'logs: none', none will be)");
    return print_logs(&merge, owners, state_folder);
}

static const struct flag flags[] = {
    FOLLOW_FLAGS,
    {.name = "events", .help = "Mark starts and exits among the lines"},
    {0},
};

const struct command command_logs = {
    .name = "logs",
    .usage = "[NAME...]",
    .summary = "Print the services' output, merged by time",
    .details =
        "Reads the log files, rotated ones included, so it works after 'down' too. The name of a replicated "
        "service means its instances; while the stack runs, that of a group means its members.\n\n"
        "Here -f means --follow, and only --file names the stack file. Following goes on through 'down' and "
        "the next 'up'. If rotation overtakes it, it says so on standard error.\n\n"
        "With --json, each line is an object with time, name and text; a mark is the event itself.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags = flags,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
