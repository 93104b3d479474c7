#include "log_names.h"

#include <dirent.h>
#include <string.h>

#include "base/containers.h"
#include "base/instance_name.h"
#include "base/suggest.h"
#include "control/event.h"
#include "locate.h"
#include "log/file.h"
#include "log/reader.h"

const char *log_owner(const char *file, struct arena *arena)
{
    size_t length = log_file_owner_length(file);
    return length ? arena_strndup(arena, file, length) : NULL;
}

static int compare_names(const void *one, const void *other)
{
    return strverscmp(*(const char *const *)one, *(const char *const *)other);
}

const char **log_owners(const char *folder, struct arena *arena)
{
    const char **owners = NULL;
    DIR *listing = opendir(folder);
    if (!listing)
        return NULL;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const char *owner = log_owner(entry->d_name, arena);
        if (owner)
            arrput(owners, owner);
    }
    closedir(listing);
    if (owners)
        qsort(owners, arrlenu(owners), sizeof *owners, compare_names);
    return owners;
}

bool log_owner_is_wanted(const char *owner, const struct name_index *names)
{
    if (!names->count || name_index_find(names, owner) >= 0)
        return true;
    AUTO_FREE char *service = instance_service(owner);
    return name_index_find(names, service) >= 0;
}

/* The names that mean at least one of these logs. */
static struct name_index index_owners(const char **owners, struct arena *arena)
{
    struct name_index index = {0};
    EACH (owner, owners) {
        name_index_add(&index, owner);
        name_index_add(&index, arena_strndup(arena, owner, strcspn(owner, "@")));
    }
    return index;
}

struct search {
    struct suggestion nearest;
    struct arena *arena;
    struct name_index *out;
    bool found;
};

static void consider(struct search *search, const char *owner)
{
    search->found |= is_or_is_instance_of(owner, search->nearest.typed);
    AUTO_FREE char *service = instance_service(owner);
    const char *best = search->nearest.best;
    suggestion_offer(&search->nearest, strchr(search->nearest.typed, '@') ? owner : service);
    if (search->nearest.best != best)
        search->nearest.best = arena_strdup(search->arena, search->nearest.best);
}

/* A supervisor's name means all that is below it. */
static void search_tree(struct search *search, const json_t *node, bool is_below)
{
    const char *name = json_get_string(node, "name");
    if (is_below && !strchr(name, '@'))
        name_index_add(search->out, arena_strdup(search->arena, name));
    consider(search, name);
    size_t i;
    const json_t *child;
    json_array_foreach (json_object_get(node, "children"), i, child)
        search_tree(search, child, is_below || strcmp(name, search->nearest.typed) == 0);
}

/* After `down`, the events are the only record of a service that wrote nothing. */
static void search_events(struct search *search, const char *state_folder)
{
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, state_folder);
    struct log_reader *reader = log_reader_open(path, LOG_EVERY_LINE, LOG_UNTIL_NOW);
    for (struct log_line line; !search->found && log_reader_next(reader, &line) > 0;) {
        AUTO_JSON json_t *event = json_loadb(line.text, line.length, JSON_ALLOW_NUL, NULL);
        if (json_object_get(event, "name"))
            consider(search, json_get_string(event, "name"));
    }
    log_reader_close(reader);
}

int log_names_resolve(const struct cli_args *cli, const char *state_folder, const char **owners,
                      struct arena *arena, struct name_index *out)
{
    AUTO_JSON json_t *status = NULL;
    AUTO(name_index_release) struct name_index logged = index_owners(cli->arg_count ? owners : NULL, arena);
    bool has_asked = false;
    for (char **name = cli->args; *name; name++) {
        struct search search = {.nearest.typed = *name, .arena = arena, .out = out};
        name_index_add(out, *name);
        if (name_index_find(&logged, *name) >= 0)
            continue;
        EACH (owner, owners)
            consider(&search, owner);
        if (!has_asked) {
            status = locate_status(state_folder);
            has_asked = true;
        }
        if (status)
            search_tree(&search, json_object_get(status, "tree"), false);
        if (!search.found)
            search_events(&search, state_folder);

        if (!search.found && (strstr(*name, ".yaml") || strstr(*name, ".yml")))
            return fail(EXIT_USAGE, "here -f means --follow; name the stack file with --file %s", *name);
        AUTO_FREE char *advice = did_you_mean(search.nearest.best);
        if (!search.found)
            return fail(EXIT_FAILED, "no service is called '%s'%s", *name, advice);
    }
    return EXIT_DONE;
}
