#include "status_rows.h"

#include <string.h>
#include <time.h>

#include "base/suggest.h"
#include "proc/usage.h"

enum { SAMPLE_NANOSECONDS = 250 * 1000 * 1000 };

struct filter {
    json_t *names;      /* for each, whether it has matched */
    const json_t *rows; /* in the order of the tree */
    size_t next_row;
    json_t *kept_rows;
};

/* Returns whether anything is left of the node. */
static bool prune(struct filter *filter, json_t *node, bool is_inside)
{
    const char *name = json_get_string(node, "name");
    bool is_named = json_object_get(filter->names, name);
    if (is_named)
        json_object_set_new(filter->names, name, json_true());
    is_inside |= is_named;
    json_t *children = json_object_get(node, "children"), *child;
    if (!children) {
        json_t *row = json_array_get(filter->rows, filter->next_row++);
        if (is_inside)
            json_array_append(filter->kept_rows, row);
        return is_inside;
    }
    json_t *kept = json_array();
    size_t index;
    json_array_foreach (children, index, child)
        if (prune(filter, child, is_inside))
            json_array_append(kept, child);
    json_object_set_new(node, "children", kept);
    return is_inside || json_array_size(kept);
}

static int report_unknown(const json_t *rows, const char *name)
{
    struct suggestion nearest = {.typed = name};
    for (size_t i = 0; i < json_array_size(rows); i++)
        suggestion_offer(&nearest, json_get_string(json_array_get(rows, i), "service"));
    AUTO_FREE char *advice = did_you_mean(nearest.best);
    return fail_as(EXIT_FAILED, "not_found", "no service or supervisor is called '%s'%s", name, advice);
}

int status_keep_named(json_t *status, const struct cli_args *cli)
{
    AUTO_JSON json_t *names = json_object(), *kept_rows = json_array();
    struct filter filter = {
        .names = names, .rows = json_object_get(status, "services"), .kept_rows = kept_rows};
    for (int i = 0; i < cli->arg_count; i++)
        json_object_set_new(names, cli->args[i], json_false());
    prune(&filter, json_object_get(status, "tree"), false);
    for (int i = 0; i < cli->arg_count; i++)
        if (!json_is_true(json_object_get(names, cli->args[i])))
            return report_unknown(filter.rows, cli->args[i]);
    json_object_set(status, "services", kept_rows);
    return EXIT_DONE;
}

struct sample {
    struct usage usage;
    double seconds; /* when it was taken; 0 if there is no process */
};

static struct sample take_sample(const json_t *row)
{
    struct sample sample = {0};
    struct timespec now;
    pid_t pid = (pid_t)json_get_integer(row, "pid");
    if (pid > 0 && usage_measure(json_get_string(row, "cgroup"), pid, &sample.usage) &&
        clock_gettime(CLOCK_MONOTONIC, &now) == 0)
        sample.seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9;
    return sample;
}

void status_measure(json_t *status)
{
    json_t *rows = json_object_get(status, "services"), *row;
    AUTO_FREE struct sample *before = xcalloc(json_array_size(rows) + 1, sizeof *before);
    size_t index;
    json_array_foreach (rows, index, row)
        before[index] = take_sample(row);
    nanosleep(&(struct timespec){.tv_nsec = SAMPLE_NANOSECONDS}, NULL);
    json_array_foreach (rows, index, row) {
        struct sample then = before[index], now = take_sample(row);
        if (!then.seconds || !now.seconds)
            continue;
        double used = ((double)now.usage.cpu_microseconds - (double)then.usage.cpu_microseconds) / 1e6;
        json_object_update_new(row, json_pack("{sf sf sI si}", "cpu_percent",
                                              used > 0 ? 100 * used / (now.seconds - then.seconds) : 0.0,
                                              "cpu_seconds", (double)now.usage.cpu_microseconds / 1e6,
                                              "memory_bytes", (json_int_t)now.usage.memory_bytes, "processes",
                                              now.usage.processes));
    }
}
