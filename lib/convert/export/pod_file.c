#include "convert/export/pod_file.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "convert/export/labels.h"
#include "convert/export/yaml_out.h"

struct pod_file {
    const struct cluster *cluster;
    struct secret_file **all_files, **own_files;
    struct arena arena;
};

static struct value scalar(const char *text)
{
    return (struct value){.kind = VALUE_SCALAR, .text = text, .count = strlen(text)};
}

/* These two take a growing array, and free it. */
static struct value map_of(struct pod_file *pod_file, struct pair *pairs)
{
    struct value map = {.kind = VALUE_MAP, .count = arrlenu(pairs)};
    map.pairs = arena_copy(&pod_file->arena, pairs, map.count * sizeof *pairs);
    arrfree(pairs);
    return map;
}

static struct value list_of(struct pod_file *pod_file, struct value *items)
{
    struct value list = {.kind = VALUE_LIST, .count = arrlenu(items)};
    list.items = arena_copy(&pod_file->arena, items, list.count * sizeof *items);
    arrfree(items);
    return list;
}

static bool is_key(const struct pair *pair, const char *key)
{
    return strcmp(pair->key.text, key) == 0;
}

static bool is_fixed_path(const char *path)
{
    for (const char *at = path; *at; at++)
        if (iscntrl((unsigned char)*at))
            return false;
    return !strstr(path, "${") && !strstr(path, "\xC2\x85") && !strstr(path, "\u2028") &&
           !strstr(path, "\u2029");
}

static struct value move_to_secret(struct pod_file *pod_file, const struct value *path)
{
    if (!value_is_scalar(path) || !is_fixed_path(path->text)) {
        diag_warning(pod_file->cluster->source->diag, path->at,
                     "only an env_file that is just a fixed, printable path moves into the Secret; mount "
                     "this one yourself");
        return *path;
    }
    if (shgeti(*pod_file->all_files, path->text) < 0) {
        /* No variable has a dot in its name, and the number keeps files apart. */
        const char *key =
            arena_printf(pod_file->cluster->arena, "%s.%td", label_legalise(path->text, &pod_file->arena),
                         shlen(*pod_file->all_files) + 1);
        shput(*pod_file->all_files, path->text, key);
    }
    const char *key = shget(*pod_file->all_files, path->text);
    shput(*pod_file->own_files, path->text, key);
    return scalar(arena_printf(&pod_file->arena, SECRET_FOLDER "/%s", key));
}

/* An edge to another pod has become an init container. */
static struct value edges_within_pod(struct pod_file *pod_file, int entry)
{
    const struct cluster *cluster = pod_file->cluster;
    const struct entry *entries = cluster->source->plan->spec->entries;
    struct value *names = NULL;
    EACH_REFERENCE (edge, entries[entry].after)
        if (cluster->pod_of[edge->target] == cluster->pod_of[entry])
            arrput(names, scalar(entries[edge->target].name));
    return list_of(pod_file, names);
}

/* That of a service, a group or, if the entry is UNSET, `defaults`. */
static struct value copy_definition(struct pod_file *pod_file, const struct value *definition, int entry)
{
    struct pair *kept = NULL;
    for (uint32_t i = 0; definition->kind == VALUE_MAP && i < definition->count; i++) {
        struct pair pair = definition->pairs[i];
        if (is_key(&pair, "after")) {
            pair.value = edges_within_pod(pod_file, entry);
        } else if (is_key(&pair, "env_file")) {
            struct value *paths = NULL;
            for (uint32_t k = 0; k < list_length(&pair.value); k++)
                arrput(paths, move_to_secret(pod_file, value_item(&pair.value, k)));
            pair.value = list_of(pod_file, paths);
        }
        if (!key_is_ignored(&pair) && !is_key(&pair, "watch") &&
            !(is_key(&pair, "after") && !pair.value.count))
            arrput(kept, pair);
    }
    return map_of(pod_file, kept);
}

static void warn_of_losses(const struct cluster *cluster, int index)
{
    const struct entry *entry = &cluster->source->plan->spec->entries[index];
    struct diag *diag = cluster->source->diag;
    if (entry->service && entry->service->watch)
        diag_warning(diag, definitions_key(&cluster->definitions, index, "watch")->at,
                     "'watch' is left out: the files of an image never change");
    if (entry->service && entry->service->creates)
        diag_warning(diag, definitions_key(&cluster->definitions, index, "creates")->at,
                     "'%s' keeps state on the local disk, which a container loses when it restarts; add a "
                     "volume for it",
                     entry->name);
    if (entry->restart == RESTART_INTRINSIC && entry->parent == UNSET)
        diag_warning(diag, entry->at, "'%s' is intrinsic, but a Deployment restarts a pod that has ended",
                     entry->name);
}

static bool keeps_running(const struct plan *plan, int entry)
{
    const struct service *service = plan->spec->entries[entry].service;
    return plan_instances(&plan->nodes[plan->node_of_entry[entry]]) &&
           service_starts_by_itself(plan->spec, service) && service->ready->kind != PROBE_EXIT;
}

/* A pod with nothing but jobs would end, and be restarted for ever, and nobody could wait for it. */
static struct pair idle_service(struct pod_file *pod_file)
{
    const char *name = "keep-pod";
    for (int number = 2; spec_find(pod_file->cluster->source->plan->spec, name) != UNSET; number++)
        name = arena_printf(&pod_file->arena, "keep-pod-%d", number);
    struct pair *keys = NULL;
    arrput(keys, ((struct pair){scalar("command"), scalar("exec sleep infinity")}));
    /* Null undoes a key of `defaults`. The environment stays, since its parts may need each other. */
    const struct value *defaults = pod_file->cluster->definitions.defaults;
    for (uint32_t i = 0; defaults && defaults->kind == VALUE_MAP && i < defaults->count; i++)
        if (!strstr(defaults->pairs[i].key.text, "env") && !key_is_ignored(&defaults->pairs[i]))
            arrput(keys, ((struct pair){defaults->pairs[i].key, {.kind = VALUE_NULL, .text = "null"}}));
    return (struct pair){scalar(name), map_of(pod_file, keys)};
}

static void add_entries(struct pod_file *pod_file, const struct pod *pod, struct pair **top)
{
    const struct cluster *cluster = pod_file->cluster;
    const struct plan *plan = cluster->source->plan;
    struct pair *services = NULL, *groups = NULL;
    bool stays_up = false;
    EACH (entry, pod->entries) {
        struct pair pair = *cluster->definitions.of_entry[entry];
        pair.value = copy_definition(pod_file, &pair.value, entry);
        if (plan->spec->entries[entry].group)
            arrput(groups, pair);
        else
            arrput(services, pair);
        stays_up |= keeps_running(plan, entry);
        warn_of_losses(cluster, entry);
    }
    if (!stays_up)
        arrput(services, idle_service(pod_file));

    /* Position in the file breaks ties in the tree, so the two sections stay in their order. */
    bool groups_first = plan->spec->entries[pod->entries[0]].group != NULL;
    if (groups_first)
        arrput(*top, ((struct pair){scalar("groups"), map_of(pod_file, groups)}));
    arrput(*top, ((struct pair){scalar("services"), map_of(pod_file, services)}));
    if (!groups_first && groups)
        arrput(*top, ((struct pair){scalar("groups"), map_of(pod_file, groups)}));
}

void pod_file_write(const struct cluster *cluster, const struct pod *pod, struct secret_file **all_files,
                    struct secret_file **own_files, struct text *out)
{
    struct pod_file pod_file = {.cluster = cluster, .all_files = all_files, .own_files = own_files};
    const struct value *document = cluster->source->document;
    struct pair *top = NULL;
    if (!value_find(document, "name"))
        arrput(top, ((struct pair){scalar("name"), scalar(cluster->name)}));
    for (uint32_t i = 0; i < document->count; i++) {
        struct pair pair = document->pairs[i];
        if (is_key(&pair, "defaults"))
            pair.value = copy_definition(&pod_file, &pair.value, UNSET);
        if (!key_is_ignored(&pair) && !is_key(&pair, "services") && !is_key(&pair, "groups"))
            arrput(top, pair);
    }
    add_entries(&pod_file, pod, &top);
    struct value root = map_of(&pod_file, top);
    yaml_of_value(&root, out);
    arena_release(&pod_file.arena);
}
