#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "base/colour.h"
#include "base/containers.h"
#include "follow.h"
#include "locate.h"
#include "log_names.h"
#include "loop/descriptors.h"

/* After this many lines the other logs are checked, so that a flood in one cannot hide them. */
enum { LINES_PER_BATCH = 4096 };

struct source {
    const char *name;
    ptrdiff_t rank; /* breaks ties */
    struct log_reader *reader;
    struct log_line line; /* its next line, while it is in the heap */
    bool in_heap, has_failed;
};

struct merge {
    struct follower *follower;
    const char **wanted; /* NULL for all */
    struct {
        const char *key;
        struct source *value; /* NULL if it is not wanted */
    } * sources;
    struct source **heap; /* the earliest line is first */
    int name_width, code;
    struct arena arena;
};

static void merge_release(struct merge *merge)
{
    for (ptrdiff_t i = 0; i < shlen(merge->sources); i++)
        if (merge->sources[i].value)
            log_reader_close(merge->sources[i].value->reader);
    shfree(merge->sources);
    arrfree(merge->heap);
    arrfree(merge->wanted);
    arena_release(&merge->arena);
}

static bool comes_before(const struct source *one, const struct source *other)
{
    int order = strcmp(one->line.time, other->line.time);
    return order ? order < 0 : one->rank < other->rank;
}

static void heap_push(struct merge *merge, struct source *source)
{
    ptrdiff_t at = arraddnindex(merge->heap, 1);
    for (; at > 0 && comes_before(source, merge->heap[(at - 1) / 2]); at = (at - 1) / 2)
        merge->heap[at] = merge->heap[(at - 1) / 2];
    merge->heap[at] = source;
    source->in_heap = true;
}

static struct source *heap_pop(struct merge *merge)
{
    struct source **heap = merge->heap, *first = heap[0], *last = arrpop(heap);
    ptrdiff_t at = 0;
    for (ptrdiff_t child; (child = 2 * at + 1) < arrlen(heap); at = child) {
        child += child + 1 < arrlen(heap) && comes_before(heap[child + 1], heap[child]);
        if (!comes_before(heap[child], last))
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    first->in_heap = false;
    return first;
}

static void advance(struct merge *merge, struct source *source)
{
    int result = log_reader_next(source->reader, &source->line);
    if (result > 0)
        heap_push(merge, source);
    if (result < 0 && !source->has_failed)
        merge->code = fail(EXIT_FAILED, "cannot read the log of %s: %s", source->name, strerror(-result));
    source->has_failed = result < 0;
}

static struct source *open_if_wanted(struct merge *merge, const char *name, size_t last)
{
    bool wanted = !merge->wanted;
    EACH (given, merge->wanted)
        wanted |= log_owner_matches(name, given);
    if (!wanted)
        return NULL;
    AUTO_FREE char *path = xasprintf("%s/%s.log", merge->follower->folder, name);
    struct source source = {name, shlen(merge->sources),
                            .reader = log_reader_open(path, last, merge->follower->extent)};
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
    struct source *source = shget(merge->sources, name);
    if (source && !source->in_heap)
        advance(merge, source);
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
}

static void print_line(const struct merge *merge, const char *name, const struct log_line *line)
{
    const struct follower *follower = merge->follower;
    if (line->is_gap) {
        follower_print_gap(name, line);
    } else if (follower->json) {
        AUTO_JSON json_t *object =
            json_pack("{so?soso}", "time", *line->time ? json_text(line->time) : NULL, "name",
                      json_text(name), "text", json_bytes(line->text, line->length));
        json_dumpf(object, stdout, JSON_COMPACT);
        putchar('\n');
    } else {
        if (follower->colour && !follower->raw)
            printf(COLOUR_DIM "%*s" COLOUR_OFF " %s%-*s |" COLOUR_OFF " ", LOG_TIME_LENGTH, line->time,
                   colour_of_name(name), merge->name_width, name);
        else if (!follower->raw)
            printf("%*s %-*s | ", LOG_TIME_LENGTH, line->time, merge->name_width, name);
        follower_print_text(follower, line->text, line->length);
    }
}

static int print_logs(struct merge *merge, const char **owners)
{
    /* Each log takes a descriptor. */
    descriptors_raise_limit();

    EACH (owner, owners)
        poll_log(merge, owner, merge->follower->last);
    do {
        for (int i = 0; i < LINES_PER_BATCH && arrlen(merge->heap); i++) {
            struct source *source = heap_pop(merge);
            print_line(merge, source->name, &source->line);
            advance(merge, source);
        }
    } while (follower_wait(merge->follower, arrlen(merge->heap) == 0, on_change, merge));
    return merge->code;
}

static int run(const struct cli_args *cli)
{
    AUTO_FOLLOWER struct follower follower = FOLLOWER_EMPTY;
    int code = follower_read_flags(&follower, cli);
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
        fail(EXIT_DONE, "no output has been kept so far (with 'logs: none', none will be)");
    return print_logs(&merge, owners);
}

const struct command command_logs = {
    .name = "logs",
    .usage = "[NAME...]",
    .summary = "Print the services' output, merged by time",
    .details =
        "Reads the log files, rotated ones included, so it works after 'down' too. The name of a replicated "
        "service means its instances; while the stack runs, that of a group means its members.\n\n"
        "Here -f means --follow, and only --file names the stack file. Following goes on through 'down' and "
        "the next 'up'. If rotation overtakes it, it says so on standard error.\n\n"
        "With --json, each line is an object with time, name and text.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags = follow_flags,
    .max_args = ANY_NUMBER,
    .completion = COMPLETE_SERVICE,
    .run = run,
};
