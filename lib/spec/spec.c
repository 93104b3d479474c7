#include "spec/spec.h"

#include <ctype.h>
#include <fnmatch.h>
#include <string.h>

#include "base/containers.h"
#include "base/instance_name.h"
#include "base/suggest.h"
#include "spec/origin.h"

bool spec_is_name(const char *name)
{
    size_t length = 0;
    while (isalnum((unsigned char)name[length]) || name[length] == '_' ||
           (length && (name[length] == '.' || name[length] == '-')))
        length++;
    return length && length <= SPEC_MAX_NAME && !name[length] && strcmp(name, "root") != 0;
}

int spec_find(const struct spec *spec, const char *name)
{
    return name_index_find(&spec->origin->names, name);
}

const struct entry *spec_entry_of(const struct spec *spec, const char *name)
{
    AUTO_FREE char *stem = strchr(name, '@') ? instance_service(name) : NULL;
    int index = spec_find(spec, stem ? stem : name);
    return index == UNSET ? NULL : &spec->entries[index];
}

bool spec_name_matches(const char *pattern, const char *name)
{
    return fnmatch(pattern, name, 0) == 0;
}

int *spec_match(const struct spec *spec, const char *pattern)
{
    int *matches = NULL, named = spec_find(spec, pattern);
    if (named != UNSET)
        arrput(matches, named);
    for (size_t i = 0; strpbrk(pattern, "*?[") && i < spec->count; i++)
        if (spec_name_matches(pattern, spec->entries[i].name))
            arrput(matches, (int)i);
    return matches;
}

const char *spec_nearest_name(const struct spec *spec, const char *typed)
{
    struct suggestion nearest = {.typed = typed};
    for (size_t i = 0; i < spec->count; i++)
        suggestion_offer(&nearest, spec->entries[i].name);
    return nearest.best;
}

const struct endpoint *service_port(const struct service *service, const char *name)
{
    const struct endpoints lists[] = {service->declared_ports, service->listen};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        EACH_ENDPOINT (item, lists[i])
            if ((item->port || !item->address) && (!name || (item->name && strcmp(item->name, name) == 0)))
                return item;
    return NULL;
}

bool probe_is_of_this_machine(const struct probe_spec *probe)
{
    const char *host = probe->host;
    return !host || strcasecmp(host, "localhost") == 0 || strcmp(host, "127.0.0.1") == 0 ||
           strcmp(host, "0.0.0.0") == 0 || strcmp(host, "::1") == 0 || strcmp(host, "::") == 0;
}

const struct endpoint *service_probed_socket(const struct service *service, const struct probe_spec *probe)
{
    EACH_ENDPOINT (held, service->listen)
        if (held->port && held->port == probe->port &&
            (probe_is_of_this_machine(probe) || strcmp(probe->host, held->host) == 0))
            return held;
    return NULL;
}

struct strings service_dotenv(const struct spec *spec, const struct service *service)
{
    return service->dotenv ? spec->files[service->file].dotenv : (struct strings){0};
}

bool service_starts_by_itself(const struct spec *spec, const struct service *service)
{
    bool is_in_profile = !service->profiles.count;
    for (size_t i = 0; i < service->profiles.count; i++)
        for (size_t j = 0; j < spec->profiles.count; j++)
            is_in_profile |= strcmp(service->profiles.items[i], spec->profiles.items[j]) == 0;
    return service->autostart && is_in_profile;
}

void spec_free(struct spec *spec)
{
    if (!spec)
        return;
    arrfree(spec->files);
    arrfree(spec->rules);
    arrfree(spec->on_event);
    name_index_release(&spec->origin->names);
    shfree(spec->origin->peers);
    shfree(spec->origin->env_files);
    shfree(spec->origin->sources);
    shfree(spec->origin->ports.variables);
    shfree(spec->origin->ports.chosen);
    arena_release(&spec->origin->arena);
    arena_release(&spec->arena);
    free(spec);
}

static bool check_profile(const struct spec *spec, const char *profile, struct diag *diag)
{
    struct suggestion nearest = {.typed = profile};
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++)
        for (size_t i = 0; entry->service && i < entry->service->profiles.count; i++) {
            if (strcmp(entry->service->profiles.items[i], profile) == 0)
                return true;
            suggestion_offer(&nearest, entry->service->profiles.items[i]);
        }
    AUTO_FREE char *advice =
        strchr(profile, ',') ? xstrdup("; give --profile for each") : did_you_mean(nearest.best);
    diag_error(diag, (struct position){.file = spec->files->name}, "no service has the profile '%s'%s",
               profile, advice);
    return false;
}

bool spec_check_profiles(const struct spec *spec, struct strings profiles, struct diag *diag)
{
    bool are_known = true;
    for (size_t i = 0; i < profiles.count; i++)
        are_known &= check_profile(spec, profiles.items[i], diag);
    return are_known;
}
