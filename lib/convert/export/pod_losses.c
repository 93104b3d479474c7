#include "convert/export/pod_losses.h"

#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/export/image_paths.h"

static bool is_on_a_volume(const struct cluster *cluster, const struct pod *pod, const char *path,
                           const struct value *written)
{
    const char *folder = cluster->source->plan->spec->folder;
    const char *relative = *written->text == '/' ? path : path_between(folder, path, cluster->arena);
    const char *in_image = path_joined(cluster->options->workdir, relative, cluster->arena);
    EACH (volume, pod->volumes)
        if (in_image && path_below(volume.path, in_image))
            return true;
    return false;
}

static void warn_of_privileges(const struct cluster *cluster, int index)
{
    const struct entry *entry = &cluster->source->plan->spec->entries[index];
    const struct service *service = entry->service;
    const struct {
        const char *key;
        bool is_privileged;
    } settings[] = {
        {"user", service->attributes->user},
        {"group", service->attributes->group},
        {"nice", service->attributes->nice != INHERITED && service->attributes->nice < 0},
        {"oom_score_adj",
         service->attributes->oom_score_adj != INHERITED && service->attributes->oom_score_adj < 0},
    };
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (settings[i].is_privileged)
            diag_warning(cluster->source->diag,
                         definitions_key(&cluster->definitions, index, settings[i].key)->at,
                         "a restricted pod has no privilege to change '%s'", settings[i].key);
}

static void warn_of_one_number(const struct cluster *cluster, int index)
{
    struct variable *variables = NULL;
    definitions_add_variables(&cluster->definitions, index, &variables);
    for (ptrdiff_t i = 0; i < shlen(variables); i++)
        if (strcmp(variables[i].key, "COPPICE_REPLICA") == 0 ||
            strcmp(variables[i].key, "COPPICE_INSTANCE") == 0)
            diag_warning(cluster->source->diag, variables[i].at,
                         "with --as-pods, %s is the same in every pod; HOSTNAME tells them apart",
                         variables[i].key);
    shfree(variables);
}

static void warn_of_periodic_work(const struct cluster *cluster, const struct pod *pod, int index)
{
    const struct entry *entry = &cluster->source->plan->spec->entries[index];
    const struct periodic_spec *periodic = entry->service->periodic;
    struct diag *diag = cluster->source->diag;
    if (periodic->schedule && !periodic->timezone)
        diag_warning(diag, definitions_key(&cluster->definitions, index, "schedule")->at,
                     "this is by the container's clock, which is usually UTC; give '%s' a 'timezone'",
                     entry->name);
    if (periodic->schedule && pod->replicas > 1 && !pod->is_one_instance)
        diag_warning(diag, entry->at,
                     "each of %d pods will run '%s'; 'restart: false' on its edges gives it a pod of its own",
                     pod->replicas, entry->name);
    if (periodic->catches_up)
        diag_warning(diag, definitions_key(&cluster->definitions, index, "catch_up")->at,
                     "a new container does not know when the last run was, so it makes up none");
}

static void warn_of_service(const struct cluster *cluster, const struct pod *pod, int index)
{
    const struct entry *entry = &cluster->source->plan->spec->entries[index];
    const struct service *service = entry->service;
    struct diag *diag = cluster->source->diag;
    const struct value *creates = definitions_key(&cluster->definitions, index, "creates");
    if (service->watch)
        diag_warning(diag, definitions_key(&cluster->definitions, index, "watch")->at,
                     "'watch' is left out: the files of an image never change");
    if (service->creates && !is_on_a_volume(cluster, pod, service->creates, creates))
        diag_warning(diag, creates->at,
                     "'%s' keeps state on the local disk, which a container loses when it restarts; keep its "
                     "folder with --volume",
                     entry->name);
    if (service->periodic)
        warn_of_periodic_work(cluster, pod, index);
    if (cluster->options->is_restricted)
        warn_of_privileges(cluster, index);
    if (pod->is_one_instance)
        warn_of_one_number(cluster, index);
}

void warn_of_losses(const struct cluster *cluster, const struct pod *pod)
{
    EACH (index, pod->entries) {
        const struct entry *entry = &cluster->source->plan->spec->entries[index];
        if (entry->service)
            warn_of_service(cluster, pod, index);
        if (entry->restart == RESTART_INTRINSIC && entry->parent == UNSET)
            diag_warning(cluster->source->diag, entry->at,
                         "'%s' is intrinsic, but a Deployment restarts a pod that has ended", entry->name);
    }
}
