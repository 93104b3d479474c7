#include "run/retention.h"

#include "loop/clock.h"
#include "run/unit.h"

#include <dirent.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    FORMER_SERVICES_KEPT = 100,
    REMOVALS_PER_SEARCH = 20,
    LONGEST_INTERVAL_MS = 10 * 60 * 1000,
};

/* A log file of a service that the stack no longer has. */
struct former_log {
    const char *file, *owner;
    millis written_at;
};

static void consider_age(struct retention *retention, millis max_age)
{
    millis interval = MIN(max_age / 2, LONGEST_INTERVAL_MS);
    if (interval && (!retention->interval || interval < retention->interval))
        retention->interval = interval;
}

void retention_configure(struct supervisor *supervisor)
{
    const struct spec *spec = supervisor_spec(supervisor);
    struct retention *retention = &supervisor->retention;
    retention->interval = retention->next_at = 0;
    consider_age(retention, spec->logs.max_age);
    for (size_t i = 0; i < spec->count; i++)
        consider_age(retention, spec_logs(spec, spec->entries[i].service).max_age);
}

void retention_forget(struct supervisor *supervisor, const struct node *node)
{
    struct retention *retention = &supervisor->retention;
    if (node->def.is_added && retention->removed_children++ % REMOVALS_PER_SEARCH == 0)
        retention->counts_logs = true;
}

static int newest_first(const void *one, const void *other)
{
    const struct former_log *a = one, *b = other;
    return a->written_at == b->written_at  ? strverscmp(b->owner, a->owner)
           : a->written_at > b->written_at ? -1
                                           : 1;
}

static void delete_oldest(DIR *folder, struct former_log *logs)
{
    struct {
        const char *key;
        bool value;
    } *kept = NULL;
    qsort(logs, arrlenu(logs), sizeof *logs, newest_first);
    EACH (log, logs) {
        if (shlen(kept) < FORMER_SERVICES_KEPT)
            shput(kept, log.owner, true);
        else if (shgeti(kept, log.owner) < 0)
            unlinkat(dirfd(folder), log.file, 0);
    }
    shfree(kept);
}

static void search(struct supervisor *supervisor, DIR *folder)
{
    const struct spec *spec = supervisor_spec(supervisor);
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY struct former_log *former = NULL;
    for (const struct dirent *file; (file = readdir(folder));) {
        const char *owner = arena_strndup(&arena, file->d_name, log_file_owner_length(file->d_name));
        const struct entry *entry = spec_entry_of(spec, owner);
        const struct node *node = core_find(supervisor->core, owner);
        millis max_age = spec_logs(spec, entry ? entry->service : NULL).max_age;
        bool is_counted = supervisor->retention.counts_logs && !node;
        struct stat info;
        if (!*owner || (!max_age && !is_counted) || fstatat(dirfd(folder), file->d_name, &info, 0) < 0)
            continue;
        millis written_at = (millis)info.st_mtim.tv_sec * 1000 + info.st_mtim.tv_nsec / 1000000;
        if (max_age && wall_clock_now() - written_at > max_age) {
            unlinkat(dirfd(folder), file->d_name, 0);
            if (node && node->user)
                log_file_close(&((struct unit *)node->user)->log.file);
        } else if (is_counted) {
            arrput(former, ((struct former_log){arena_strdup(&arena, file->d_name), owner, written_at}));
        }
    }
    if (former)
        delete_oldest(folder, former);
}

void retention_end_iteration(struct supervisor *supervisor)
{
    struct retention *retention = &supervisor->retention;
    if (!retention->counts_logs && (!retention->interval || loop_now() < retention->next_at))
        return;
    DIR *folder = opendir(supervisor->logs.folder);
    if (folder) {
        search(supervisor, folder);
        closedir(folder);
    }
    retention->next_at = loop_now() + retention->interval;
    retention->counts_logs = false;
}
