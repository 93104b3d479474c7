#include "convert/export/pod_file.h"

#include <string.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "convert/export/image_paths.h"
#include "convert/export/labels.h"
#include "convert/export/yaml_out.h"
#include "spec/port_variables.h"

struct pod_file {
    const struct cluster *cluster;
    const struct pod *pod;
    struct secret_file **all_secrets;
    struct pod_files files;
    const char *folder; /* of the file that is being written, from the stack's */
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

static void set_key(struct pair **pairs, const char *key, struct value value)
{
    EACH (pair, *pairs)
        if (is_key(&pair, key)) {
            (*pairs)[pair_index].value = value;
            return;
        }
    arrput(*pairs, ((struct pair){scalar(key), value}));
}

static const struct value null = {.kind = VALUE_NULL, .text = "null"};

/* A copy of a list or a map with another value at this index; for a scalar, that value. */
static struct value with_item(struct pod_file *pod_file, struct value whole, size_t index, struct value item)
{
    if (whole.kind == VALUE_LIST) {
        struct value *items = arena_copy(&pod_file->arena, whole.items, whole.count * sizeof *items);
        items[index] = item;
        whole.items = items;
    } else if (whole.kind == VALUE_MAP) {
        struct pair *pairs = arena_copy(&pod_file->arena, whole.pairs, whole.count * sizeof *pairs);
        pairs[index].value = item;
        whole.pairs = pairs;
    }
    return value_is_scalar(&whole) ? item : whole;
}

/* For a path that is written in the present file. */
static const char *from_stack_folder(const struct pod_file *pod_file, const char *path)
{
    bool stays = *path == '/' || strcmp(pod_file->folder, ".") == 0;
    return stays ? path : arena_printf(pod_file->cluster->arena, "%s/%s", pod_file->folder, path);
}

static bool is_a_file(const char *folder, const char *path)
{
    AUTO_FREE char *whole = xasprintf("%s/%s", *path == '/' ? "" : folder, path);
    struct stat info;
    return stat(whole, &info) == 0 && !S_ISDIR(info.st_mode);
}

bool folder_has_dotenv(const char *folder)
{
    return is_a_file(folder, ".env");
}

/* Returns its key there. */
static const char *add_to_secret(struct pod_file *pod_file, const char *path)
{
    if (shgeti(*pod_file->all_secrets, path) < 0) {
        /* No variable has a dot in its name, and the number keeps files apart. */
        const char *key =
            arena_printf(pod_file->cluster->arena, "%s.%td", label_legalise(path, &pod_file->arena),
                         shlen(*pod_file->all_secrets) + 1);
        shput(*pod_file->all_secrets, path, key);
    }
    const char *key = shget(*pod_file->all_secrets, path);
    shput(pod_file->files.secrets, path, key);
    return key;
}

/* An item of `env_file`. */
static struct value move_to_secret(struct pod_file *pod_file, const struct value *item)
{
    const struct value *written = env_file_path(item);
    if (!written || !value_is_scalar(written) || !path_is_fixed(written->text)) {
        diag_warning(pod_file->cluster->source->diag, item->at,
                     "only an env_file that is just a fixed, printable path moves into the Secret; mount "
                     "this one yourself");
        return *item;
    }
    const char *path = from_stack_folder(pod_file, written->text);
    if (env_file_has(item, "required", false) &&
        !is_a_file(pod_file->cluster->source->plan->spec->folder, path))
        return *item;
    struct value moved =
        scalar(arena_printf(&pod_file->arena, SECRET_FOLDER "/%s", add_to_secret(pod_file, path)));
    size_t index =
        item->kind == VALUE_MAP ? (size_t)(CONTAINER_OF(written, struct pair, value) - item->pairs) : 0;
    return with_item(pod_file, *item, index, moved);
}

static bool is_in_pod(const struct pod_file *pod_file, int entry)
{
    return &pod_file->cluster->pods[pod_file->cluster->pod_of[entry]] == pod_file->pod;
}

/* An edge to another pod has become an init container. */
static struct value edges_within_pod(struct pod_file *pod_file, struct references edges, bool as_map)
{
    static const struct pair no_restart = {{.kind = VALUE_SCALAR, .text = "restart"},
                                           {.kind = VALUE_SCALAR, .text = "false"}};
    struct value *names = NULL;
    struct pair *pairs = NULL;
    EACH_REFERENCE (edge, edges) {
        if (!is_in_pod(pod_file, edge->target))
            continue;
        struct value name = scalar(pod_file->cluster->source->plan->spec->entries[edge->target].name);
        if (as_map)
            arrput(pairs, ((struct pair){
                              name, {.kind = VALUE_MAP, .pairs = &no_restart, .count = edge->no_restart}}));
        else
            arrput(names, name);
    }
    return as_map ? map_of(pod_file, pairs) : list_of(pod_file, names);
}

/* A Service needs the number of an automatic port beforehand. */
static void pin_ports(struct pod_file *pod_file, int entry, const char *key, struct endpoints endpoints,
                      struct pair **kept)
{
    const struct cluster *cluster = pod_file->cluster;
    const struct value *written = definitions_key(&cluster->definitions, entry, key);
    struct value pinned = written ? *written : null;
    for (size_t i = 0; cluster->ports[entry] && i < endpoints.count; i++) {
        const struct endpoint *endpoint = &endpoints.items[i];
        if (!port_is_pinned(cluster->source->plan->spec->entries[entry].service, endpoint,
                            cluster_instances(cluster, entry)))
            continue;
        const char *text = endpoint_value(&pinned, i)->text, *colon = strrchr(text, ':');
        const char *number =
            colon && !strchr(colon, '}')
                ? arena_printf(&pod_file->arena, "%.*s:%d", (int)(colon - text), text, endpoint->port)
            : endpoint->address ? endpoint->address
                                : arena_printf(&pod_file->arena, "%d", endpoint->port);
        pinned = with_item(pod_file, pinned, i, scalar(number));
        set_key(kept, key, pinned);
    }
}

/* What the pod's own `up` could not work out, or would do otherwise. */
static void adapt_service(struct pod_file *pod_file, int entry, struct pair **kept)
{
    const struct spec *spec = pod_file->cluster->source->plan->spec;
    const struct service *service = spec->entries[entry].service;
    bool is_from_afar = pod_file->cluster->selection[entry] == SELECTED_FROM_AFAR;
    pin_ports(pod_file, entry, "ports", service->declared_ports, kept);
    pin_ports(pod_file, entry, "listen", service->listen, kept);
    if (service->profiles.count && (is_from_afar || service_starts_by_itself(spec, service)))
        set_key(kept, "profiles", null);
    if (is_from_afar && !service->autostart)
        set_key(kept, "autostart", scalar("true"));
    if (pod_file->pod->is_one_instance)
        set_key(kept, "replicas", scalar("1"));
}

/* That of a service, a group or, if the entry is UNSET, `defaults`. A key that is not named here stays as it
 * is written. */
static struct value copy_definition(struct pod_file *pod_file, const struct value *definition, int index)
{
    const struct entry *entry =
        index == UNSET ? NULL : &pod_file->cluster->source->plan->spec->entries[index];
    struct pair *kept = NULL;
    for (uint32_t i = 0; definition->kind == VALUE_MAP && i < definition->count; i++) {
        struct pair pair = definition->pairs[i];
        bool is_map_of_edges = is_key(&pair, "depends_on") && pair.value.kind == VALUE_MAP;
        if (entry && (is_key(&pair, "after") || is_map_of_edges)) {
            pair.value = edges_within_pod(pod_file, is_map_of_edges ? entry->depends_on : entry->after,
                                          is_map_of_edges);
            if (!pair.value.count)
                continue;
        } else if (is_key(&pair, "env_file")) {
            struct value *paths = NULL;
            for (uint32_t k = 0; k < list_length(&pair.value); k++)
                arrput(paths, move_to_secret(pod_file, value_item(&pair.value, k)));
            pair.value = list_of(pod_file, paths);
        }
        if (!key_is_ignored(&pair) && !is_key(&pair, "watch"))
            arrput(kept, pair);
    }
    if (entry && entry->service)
        adapt_service(pod_file, index, &kept);
    return map_of(pod_file, kept);
}

static bool keeps_running(const struct cluster *cluster, const struct pod *pod)
{
    const struct spec *spec = cluster->source->plan->spec;
    EACH (entry, pod->entries) {
        const struct service *service = spec->entries[entry].service;
        if (cluster_instances(cluster, entry) && !service_is_job(service) &&
            (service_starts_by_itself(spec, service) || cluster->selection[entry] == SELECTED_FROM_AFAR))
            return true;
    }
    return false;
}

/* A pod with nothing but jobs would end, and be restarted for ever, and nobody could wait for it. */
static struct pair idle_service(struct pod_file *pod_file, const struct value *defaults)
{
    const char *name = "keep-pod";
    for (int number = 2; spec_find(pod_file->cluster->source->plan->spec, name) != UNSET; number++)
        name = arena_printf(&pod_file->arena, "keep-pod-%d", number);
    struct pair *keys = NULL;
    arrput(keys, ((struct pair){scalar("command"), scalar("exec sleep infinity")}));
    /* Null undoes a key of `defaults`. The environment stays, since its parts may need each other. */
    for (uint32_t i = 0; defaults && defaults->kind == VALUE_MAP && i < defaults->count; i++)
        if (!strstr(defaults->pairs[i].key.text, "env") && !key_is_ignored(&defaults->pairs[i]))
            arrput(keys, ((struct pair){defaults->pairs[i].key, null}));
    return (struct pair){scalar(name), map_of(pod_file, keys)};
}

/* Those of the pod's entries that one file has. */
struct part {
    int file;
    const int *entries;
    size_t count;
};

static void add_entries(struct pod_file *pod_file, struct part part, struct pair **top)
{
    const struct cluster *cluster = pod_file->cluster;
    const struct entry *entries = cluster->source->plan->spec->entries;
    struct pair *services = NULL, *groups = NULL;
    for (const int *entry = part.entries; entry < part.entries + part.count; entry++) {
        struct pair pair = *cluster->definitions.of_entry[*entry];
        pair.value = copy_definition(pod_file, &pair.value, *entry);
        if (entries[*entry].group)
            arrput(groups, pair);
        else
            arrput(services, pair);
    }
    if (part.file == 0 && !keeps_running(cluster, pod_file->pod))
        arrput(services, idle_service(pod_file, part.count ? cluster->definitions.defaults[0] : NULL));

    /* Position in the file breaks ties in the tree, so the two sections stay in their order. */
    bool groups_first = part.count && entries[part.entries[0]].group;
    if (groups_first)
        arrput(*top, ((struct pair){scalar("groups"), map_of(pod_file, groups)}));
    if (services)
        arrput(*top, ((struct pair){scalar("services"), map_of(pod_file, services)}));
    if (!groups_first && groups)
        arrput(*top, ((struct pair){scalar("groups"), map_of(pod_file, groups)}));
}

static bool matches_in_pod(const struct pod_file *pod_file, const char *pattern)
{
    EACH (entry, pod_file->pod->entries)
        if (spec_name_matches(pattern, pod_file->cluster->source->plan->spec->entries[entry].name))
            return true;
    return false;
}

/* `on_event`, less the `services` that other pods have, and the hooks that are only for those. */
static struct value copy_hooks(struct pod_file *pod_file, const struct value *list)
{
    struct value *hooks = NULL;
    EACH (hook, pod_file->cluster->source->plan->spec->on_event) {
        const struct value *map = &list->items[hook_index];
        struct value *patterns = NULL;
        struct pair *pairs = NULL;
        for (size_t i = 0; i < hook.services.count; i++)
            if (matches_in_pod(pod_file, hook.services.items[i]))
                arrput(patterns, scalar(hook.services.items[i]));
        if (hook.services.count && !patterns)
            continue;
        for (uint32_t i = 0; i < map->count; i++)
            arrput(pairs, map->pairs[i]);
        if (patterns)
            set_key(&pairs, "services", list_of(pod_file, patterns));
        arrput(hooks, map_of(pod_file, pairs));
    }
    return list_of(pod_file, hooks);
}

/* `top` is a growing array of keys that come first, and is freed. */
static void write_part(struct pod_file *pod_file, struct part part, struct pair *top, const char *key)
{
    const struct value *document = pod_file->cluster->source->documents[part.file];
    for (uint32_t i = 0; i < document->count; i++) {
        struct pair pair = document->pairs[i];
        bool is_defaults = is_key(&pair, "defaults");
        if (is_defaults ? !part.count : part.file != 0)
            continue;
        if (is_defaults)
            pair.value = copy_definition(pod_file, &pair.value, UNSET);
        else if (is_key(&pair, "on_event"))
            pair.value = copy_hooks(pod_file, &pair.value);
        /* Rules are about the whole graph, and name what other pods have. */
        if (!key_is_ignored(&pair) && !is_key(&pair, "services") && !is_key(&pair, "groups") &&
            !is_key(&pair, "include") && !is_key(&pair, "rules"))
            arrput(top, pair);
    }
    add_entries(pod_file, part, &top);
    struct value root = map_of(pod_file, top);
    AUTO_TEXT struct text yaml = {0};
    yaml_of_value(&root, &yaml);
    json_object_set_new(pod_file->files.contents, key, json_string(yaml.bytes));
}

/* It goes where the image has that file's folder, so that its paths lead where they did. Returns its path
 * from the stack's folder. */
static const char *write_included_part(struct pod_file *pod_file, struct part part)
{
    const struct cluster *cluster = pod_file->cluster;
    const struct stack_file *files = cluster->source->plan->spec->files;
    pod_file->folder = path_between(files->folder, files[part.file].folder, cluster->arena);
    const char *in_image = path_joined(cluster->options->workdir, pod_file->folder, cluster->arena);
    if (!in_image || !path_is_fixed(pod_file->folder)) {
        diag_error(cluster->source->diag, (struct position){.file = files[part.file].name},
                   in_image
                       ? "this file's folder has a name that a manifest cannot hold; rename it"
                       : "this file's folder would be above the root of the image; give a deeper --workdir");
        return "";
    }
    const char *name = arena_printf(cluster->arena, "coppice.%td.yaml", shlen(pod_file->files.parts));
    const char *path = arena_printf(cluster->arena, "%s/%s", in_image, name);
    shput(pod_file->files.parts, path, name);
    write_part(pod_file, part, NULL, name);
    if (strcmp(pod_file->folder, ".") != 0 && folder_has_dotenv(files[part.file].folder)) {
        const char *dotenv = arena_printf(cluster->arena, "%s/.env", in_image);
        const char *key = add_to_secret(pod_file, from_stack_folder(pod_file, ".env"));
        shput(pod_file->files.dotenvs, dotenv, key);
    }
    return from_stack_folder(pod_file, name);
}

struct placed {
    int file, entry;
};

static int compare_by_file(const void *a, const void *b)
{
    const struct placed *first = a, *second = b;
    return first->file != second->file ? first->file - second->file : first->entry - second->entry;
}

/* The first file's comes first, even if it is empty. */
static struct part *split_by_file(struct pod_file *pod_file)
{
    AUTO_ARRAY struct placed *sorted = NULL;
    EACH (entry, pod_file->pod->entries)
        arrput(sorted, ((struct placed){pod_file->cluster->definitions.file_of[entry], entry}));
    if (sorted)
        qsort(sorted, arrlenu(sorted), sizeof *sorted, compare_by_file);
    int *entries = ARENA_NEW(&pod_file->arena, int, arrlen(sorted));
    struct part *parts = NULL;
    arrput(parts, ((struct part){0, entries, 0}));
    EACH (item, sorted) {
        if (item.file != arrlast(parts).file)
            arrput(parts, ((struct part){item.file, entries + item_index, 0}));
        entries[item_index] = item.entry;
        arrlast(parts).count++;
    }
    return parts;
}

struct pod_files pod_files_write(const struct cluster *cluster, const struct pod *pod,
                                 struct secret_file **all_secrets)
{
    struct pod_file pod_file = {.cluster = cluster, .pod = pod, .all_secrets = all_secrets};
    pod_file.files.contents = json_pack("{s:n}", STACK_FILE);
    const char *path = arena_printf(cluster->arena, "%s/" STACK_FILE, cluster->options->workdir);
    shput(pod_file.files.parts, path, STACK_FILE);

    AUTO_ARRAY struct part *parts = split_by_file(&pod_file);
    struct value *included = NULL;
    for (ptrdiff_t i = 1; i < arrlen(parts); i++)
        arrput(included, scalar(write_included_part(&pod_file, parts[i])));
    struct pair *top = NULL;
    if (!value_find(cluster->source->documents[0], "name"))
        arrput(top, ((struct pair){scalar("name"), scalar(cluster->name)}));
    if (included)
        arrput(top, ((struct pair){scalar("include"), list_of(&pod_file, included)}));
    pod_file.folder = ".";
    write_part(&pod_file, parts[0], top, STACK_FILE);
    arena_release(&pod_file.arena);
    return pod_file.files;
}

void pod_files_release(struct pod_files *files)
{
    json_decref(files->contents);
    shfree(files->parts);
    shfree(files->dotenvs);
    shfree(files->secrets);
}
