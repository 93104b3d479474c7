#include "cpu_counter.h"

#include <pthread.h>

#include "base/containers.h"

struct run {
    pid_t key; /* of its main process */
    uint64_t measured, departed;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct run *runs; /* a hash map of those of the last scrape */

struct usage *cpu_counter_measure(const json_t *rows)
{
    struct usage *usages = xcalloc(json_array_size(rows) + 1, sizeof *usages);
    struct run *present = NULL;
    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < json_array_size(rows); i++) {
        const json_t *row = json_array_get(rows, i);
        pid_t pid = (pid_t)json_get_integer(row, "pid");
        if (!pid || !usage_measure(json_get_string(row, "cgroup"), pid, &usages[i]))
            continue;
        struct run last = hmgets(runs, pid), run = {pid, usages[i].cpu_microseconds, last.departed};
        run.departed += last.measured > run.measured ? last.measured - run.measured : 0;
        usages[i].cpu_microseconds += run.departed;
        hmputs(present, run);
    }
    hmfree(runs);
    runs = present;
    pthread_mutex_unlock(&lock);
    return usages;
}
