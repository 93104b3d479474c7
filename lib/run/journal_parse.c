#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <string.h>

#include "run/journal.h"

struct parser {
    struct journal_contents *contents;
    struct journal_entry *by_name;
    size_t lines;
    bool is_damaged;
};

static long long read_number(struct parser *parser, const json_t *line, const char *key, long long most)
{
    const json_t *value = json_object_get(line, key);
    long long number = json_integer_value(value);
    parser->is_damaged |= (value && !json_is_integer(value)) || number < 0 || number > most;
    return parser->is_damaged ? 0 : number;
}

/* An absent key means the first word. */
static int read_word(struct parser *parser, const json_t *line, const char *key, const char *const *words,
                     int count)
{
    for (int index = 0; index < count; index++) {
        if (strcmp(json_get_string(line, key), words[index]) == 0)
            return index;
    }
    parser->is_damaged |= json_object_get(line, key) != NULL;
    return 0;
}

static bool read_flag(const json_t *line, const char *key)
{
    return json_is_true(json_object_get(line, key));
}

static char *read_string(struct parser *parser, const json_t *line, const char *key)
{
    const char *string = json_get_string(line, key);
    return *string ? arena_strdup(&parser->contents->arena, string) : NULL;
}

static struct strings read_args(struct parser *parser, const json_t *line)
{
    const json_t *list = json_object_get(line, "args");
    struct strings args = {.count = json_array_size(list)};
    args.items = args.count ? ARENA_NEW(&parser->contents->arena, const char *, args.count + 1) : NULL;
    for (size_t index = 0; index < args.count; index++) {
        const char *word = json_string_value(json_array_get(list, index));
        parser->is_damaged |= !word;
        args.items[index] = arena_strdup(&parser->contents->arena, word ? word : "");
    }
    return args;
}

/* A name becomes part of a path. */
static bool is_node_name(const char *name)
{
    return name && strlen(name) < 2 * SPEC_MAX_NAME && name[0] != '.' && !strpbrk(name, "/\"\\");
}

static struct journal_process read_process(struct parser *parser, const json_t *object)
{
    return (struct journal_process){.pid = (pid_t)read_number(parser, object, "pid", INT_MAX),
                                    .born = read_number(parser, object, "born", LLONG_MAX / 2),
                                    .slot = read_flag(object, "second_slot")};
}

static void read_entry(struct parser *parser, const json_t *line)
{
    const char *name = read_string(parser, line, "name");
    parser->is_damaged |= !is_node_name(name);
    if (parser->is_damaged)
        return;
    if (read_flag(line, "gone")) {
        (void)shdel(parser->by_name, name);
        return;
    }
    ptrdiff_t earlier = shgeti(parser->by_name, name);
    struct journal_entry entry = {
        .key = name,
        .saved = {.selected = read_flag(line, "selected"),
                  .listed = read_flag(line, "listed"),
                  .wanted = read_flag(line, "wanted"),
                  .pending = read_flag(line, "pending"),
                  .leaving = read_flag(line, "leaving"),
                  .owes_teardown = read_flag(line, "owes_teardown")},
        .is_job = read_flag(line, "job"),
        .parent = read_string(parser, line, "parent"),
        .added = {.name = name},
        .position = earlier < 0 ? parser->lines : parser->by_name[earlier].position,
    };
    entry.saved.hold = read_word(parser, line, "hold", journal_holds, HOLD_COUNT);
    entry.saved.phase = read_word(parser, line, "phase", journal_phases, PHASE_COUNT);
    entry.saved.outcome = read_word(parser, line, "outcome", journal_outcomes, OUTCOME_COUNT);
    entry.saved.starts = (unsigned)read_number(parser, line, "starts", UINT_MAX);
    entry.saved.number = (int)read_number(parser, line, "number", INT_MAX - 1);
    const json_t *previous = json_object_get(line, "previous");
    entry.process = read_process(parser, line);
    entry.previous = read_process(parser, previous);
    entry.saved.is_stale = read_flag(line, "stale");
    entry.saved.previous_is_stale = read_flag(previous, "stale");
    if (entry.previous.pid)
        entry.saved.previous = read_flag(previous, "stopping") ? PREVIOUS_STOPPING : PREVIOUS_UP;
    parser->is_damaged |=
        entry.process.pid && entry.previous.pid && entry.process.slot == entry.previous.slot;
    entry.added.args = read_args(parser, line);
    entry.added.restart = read_word(parser, line, "restart", restart_names, RESTART_COUNT);
    shputs(parser->by_name, entry);
}

/* All that is in this cgroup will be killed, so it must be the one that its reaper would have made. */
static bool is_reapers_cgroup(const struct reaper_identity *reaper)
{
    AUTO_FREE char *name = xasprintf("coppice-%012" PRIx64, reaper->salt);
    return strcmp(basename(reaper->cgroup), name) == 0;
}

static int read_header(struct parser *parser, const json_t *line)
{
    struct journal_contents *contents = parser->contents;
    if (json_get_integer(line, "format") > JOURNAL_FORMAT)
        return -ENOTSUP;
    contents->pid_space = read_string(parser, line, "pid_space");
    contents->reaper.salt = (uint64_t)read_number(parser, line, "salt", LLONG_MAX);
    contents->reaper.cgroup = read_string(parser, line, "cgroup");
    parser->is_damaged |= json_get_integer(line, "format") != JOURNAL_FORMAT || !contents->pid_space ||
                          (contents->reaper.cgroup && !is_reapers_cgroup(&contents->reaper));
    return 0;
}

static int by_position(const void *left, const void *right)
{
    const struct journal_entry *first = left, *second = right;
    return (first->position > second->position) - (first->position < second->position);
}

int journal_parse(const struct text *text, struct journal_contents *out)
{
    *out = (struct journal_contents){0};
    struct parser parser = {.contents = out};
    int error = 0;
    const char *start = text_string(text), *end = start + text->length;
    /* What follows the last newline was being written when the supervisor was killed. */
    for (const char *newline; !error && (newline = memchr(start, '\n', (size_t)(end - start)));
         start = newline + 1) {
        AUTO_JSON json_t *line = json_loadb(start, (size_t)(newline - start), 0, NULL);
        if (parser.lines++ == 0)
            error = read_header(&parser, line);
        else
            read_entry(&parser, line);
        if (!error && parser.is_damaged)
            error = -EINVAL;
    }
    for (ptrdiff_t index = 0; index < shlen(parser.by_name); index++)
        arrput(out->entries, parser.by_name[index]);
    shfree(parser.by_name);
    if (out->entries)
        qsort(out->entries, arrlenu(out->entries), sizeof *out->entries, by_position);
    return error || out->pid_space ? error : -EINVAL;
}

void journal_contents_release(struct journal_contents *contents)
{
    arrfree(contents->entries);
    arena_release(&contents->arena);
}
