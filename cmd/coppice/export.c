#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "control/address.h"
#include "convert/export/export.h"
#include "convert/export/image_paths.h"
#include "load.h"
#include "loop/paths.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define WORD LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_.-"

enum { MAX_NAMESPACE_LENGTH = 63, MAX_REPLICA_DIGITS = 6, DEFAULT_VOLUME_SIZE = 1 << 30 };

struct job {
    const struct cli_args *cli;
    struct export_source source;
    const char **paths; /* ends with NULL */
    struct arena *arena;
    struct export_file *files;
};

static bool consists_of(const char *text, const char *allowed)
{
    return *text && text[strspn(text, allowed)] == '\0';
}

static int domain_of(const struct plan *plan, int entry)
{
    int node = plan->node_of_entry[entry];
    while (plan->nodes[node].kind != NODE_DOMAIN)
        node = plan->nodes[node].parent;
    return node;
}

static int set_replicas(struct job *job, const char *setting, struct kubernetes_options *options)
{
    const struct plan *plan = job->source.plan;
    const char *number = strchr(setting, '=');
    if (!number || !consists_of(number + 1, DIGITS) || strlen(number + 1) > MAX_REPLICA_DIGITS)
        return fail(EXIT_USAGE, "--replicas takes SERVICE=N, with N from 0 to 999999, not '%s'", setting);
    AUTO_FREE char *name = xasprintf("%.*s", (int)(number - setting), setting);
    int entry = load_entry(plan->spec, name), count = (int)strtol(number + 1, NULL, 10);
    if (entry == UNSET)
        return EXIT_USAGE;
    int domain = domain_of(plan, entry), *replicas = &options->domains[domain].replicas;
    if (*replicas != UNSET && *replicas != count)
        return fail(EXIT_USAGE, "'%s' is in %s, which another --replicas has already given %d pods", name,
                    plan->nodes[domain].name, *replicas);
    *replicas = count;
    return EXIT_DONE;
}

static int set_as_pods(struct job *job, const char *name, struct kubernetes_options *options)
{
    const struct plan *plan = job->source.plan;
    int index = load_entry(plan->spec, name);
    if (index == UNSET)
        return EXIT_USAGE;
    const struct entry *entry = &plan->spec->entries[index];
    if (!entry->service || entry->service->replicas == UNSET)
        return fail(EXIT_USAGE, "--as-pods is for a service with 'replicas', which '%s' does not have", name);
    int domain = domain_of(plan, index);
    for (int node = domain; node < plan->nodes[domain].end; node++)
        if (plan->nodes[node].entry && plan->nodes[node].entry != entry)
            return fail(
                EXIT_USAGE,
                "--as-pods needs '%s' alone in its domain, but '%s' is there too; 'after' or 'restart: "
                "false' on an edge splits a domain",
                name, plan->nodes[node].name);
    options->domains[domain].as_pods = true;
    return EXIT_DONE;
}

static int add_volume(struct job *job, const char *setting, struct kubernetes_options *options)
{
    char *name = arena_strdup(job->arena, setting), *folder = strchr(name, '='), *size = strchr(name, ':');
    struct volume volume = {.size = DEFAULT_VOLUME_SIZE};
    if (size)
        *size++ = '\0';
    if (!folder || !folder[1] || (size && (size < folder || size_parse(size, &volume.size) || !volume.size)))
        return fail(EXIT_USAGE,
                    "--volume takes SERVICE=DIR or SERVICE=DIR:SIZE, as in db=data:10GiB, not '%s'", setting);
    *folder++ = '\0';
    volume.entry = load_entry(job->source.plan->spec, name);
    if (volume.entry == UNSET)
        return EXIT_USAGE;
    volume.path = path_joined(options->workdir, folder, job->arena);
    if (!volume.path || !path_is_fixed(folder))
        return fail(EXIT_USAGE, "--volume takes a plain path within the image, not '%s'", folder);
    if (path_below(volume.path, options->workdir))
        return fail(EXIT_USAGE, "a volume at '%s' would hide the stack's folder; name a folder inside it",
                    folder);
    volume.folder = path_between(*options->workdir ? options->workdir : "/", volume.path, job->arena);
    arrput(options->volumes, volume);
    return EXIT_DONE;
}

static int apply_settings(struct job *job, struct kubernetes_options *options)
{
    static const struct {
        const char *flag;
        int (*apply)(struct job *job, const char *value, struct kubernetes_options *options);
    } settings[] = {{"replicas", set_replicas}, {"as-pods", set_as_pods}, {"volume", add_volume}};
    options->domains = ARENA_NEW(job->arena, struct domain_options, job->source.plan->count);
    for (size_t node = 0; node < job->source.plan->count; node++)
        options->domains[node].replicas = UNSET;
    for (size_t i = 0; i < COUNT_OF(settings); i++) {
        AUTO_ARRAY const char **values = flag_values(job->cli, settings[i].flag);
        EACH (value, values)
            if (settings[i].apply(job, value, options) != EXIT_DONE)
                return EXIT_USAGE;
    }
    return EXIT_DONE;
}

static int to_kubernetes(struct job *job)
{
    const char *image = flag_value(job->cli, "image"), *namespace = flag_value(job->cli, "namespace");
    const char *given_workdir = flag_value(job->cli, "workdir");
    char *workdir = arena_strdup(job->arena, given_workdir ? given_workdir : "/app");
    if (!image)
        return fail(EXIT_USAGE,
                    "export kubernetes needs --image IMAGE, an image with coppice and the stack's programs");
    if (!consists_of(image, WORD "/:@+[]"))
        return fail(EXIT_USAGE, "'%s' is not the name of an image, as registry.example/shop:1.2 is", image);
    if (namespace && (!consists_of(namespace, LOWER DIGITS "-") || *namespace == '-' ||
                      strchr(namespace, '\0')[-1] == '-' || strlen(namespace) > MAX_NAMESPACE_LENGTH))
        return fail(EXIT_USAGE,
                    "'%s' is no namespace: one has up to 63 lower-case letters, digits and inner dashes",
                    namespace);
    if (*workdir != '/' || !consists_of(workdir, WORD "/ +@") || strstr(workdir, ".."))
        return fail(EXIT_USAGE, "--workdir takes a plain absolute path, not '%s'", workdir);
    for (char *end = strchr(workdir, '\0'); end > workdir && end[-1] == '/';)
        *--end = '\0';

    const char *storage_class = flag_value(job->cli, "storage-class");
    if (storage_class && !consists_of(storage_class, LOWER DIGITS "-."))
        return fail(EXIT_USAGE, "'%s' is not the name of a storage class", storage_class);
    if (storage_class && !flag_given(job->cli, "volume"))
        return fail(EXIT_USAGE, "--storage-class is for the claims of --volume");

    struct kubernetes_options options = {
        .image = image,
        .namespace = namespace,
        .storage_class = storage_class,
        .workdir = workdir,
        .is_restricted = flag_given(job->cli, "restricted"),
    };
    int code = apply_settings(job, &options);
    if (code == EXIT_DONE)
        job->files = export_kubernetes(&job->source, &options);
    arrfree(options.volumes);
    return code;
}

static const char *absolute(const char *path, struct arena *arena)
{
    AUTO_FREE char *real = path_absolute(path);
    return arena_strdup(arena, real);
}

/* It keeps its links, so that a reload follows one to the next release. */
static const char *unresolved(const char *path, struct arena *arena)
{
    AUTO_FREE char *kept = address_unresolved_path(path);
    return arena_strdup(arena, kept);
}

static const char *state_variable(struct arena *arena)
{
    AUTO_FREE char *chosen = address_state_folder(NULL, NULL);
    const char *home = getenv("XDG_STATE_HOME");
    if (chosen)
        return arena_printf(arena, "COPPICE_STATE_DIR=%s", chosen);
    return home && *home == '/' ? arena_printf(arena, "XDG_STATE_HOME=%s", home) : NULL;
}

static int to_systemd(struct job *job)
{
    AUTO_FREE char *program = executable_path();
    struct systemd_options options = {
        .program = program,
        .name = flag_value(job->cli, "name"),
        .run_as = flag_value(job->cli, "run-as"),
        .profiles = job->source.plan->spec->profiles,
    };
    bool is_user_unit = flag_given(job->cli, "user");
    if (options.name && !spec_is_name(options.name))
        return fail(EXIT_USAGE, "'%s' is not a name: use letters, digits, '_', '.' and '-'", options.name);
    if (options.run_as && is_user_unit)
        return fail(EXIT_USAGE, "a --user unit runs as its owner, so it takes no --run-as");
    if (options.run_as && !consists_of(options.run_as, WORD "@"))
        return fail(EXIT_USAGE, "'%s' is not the name of a user", options.run_as);
    const struct passwd *self = getpwuid(geteuid());
    const char *caller =
        self ? arena_strdup(job->arena, self->pw_name) : arena_printf(job->arena, "%u", geteuid());
    /* Another user could not use the caller's folder. */
    if (!options.run_as || strcmp(options.run_as, caller) == 0)
        options.state_variable = state_variable(job->arena);
    if (!options.run_as && !is_user_unit)
        options.run_as = caller;
    for (const char **path = job->paths; *path; path++)
        arrput(options.files, unresolved(*path, job->arena));
    job->files = export_systemd(&job->source, &options);
    arrfree(options.files);
    return EXIT_DONE;
}

static const struct target {
    const char *name;
    const char *own_flags[9];
    int (*export)(struct job *job);
} targets[] = {
    {"kubernetes",
     {"image", "namespace", "replicas", "workdir", "as-pods", "volume", "storage-class", "restricted"},
     to_kubernetes},
    {"systemd", {"user", "run-as", "name"}, to_systemd},
};

static const struct target *choose_target(const struct cli_args *cli)
{
    const struct target *chosen = NULL;
    for (const struct target *target = targets; target < targets + COUNT_OF(targets); target++)
        if (strcmp(target->name, cli->args[0]) == 0)
            chosen = target;
    if (!chosen)
        fail(EXIT_USAGE, "cannot export to '%s'; use kubernetes or systemd", cli->args[0]);
    for (const struct target *other = targets; chosen && other < targets + COUNT_OF(targets); other++)
        for (const char *const *flag = other->own_flags; other != chosen && *flag; flag++)
            if (flag_given(cli, *flag)) {
                fail(EXIT_USAGE, "--%s is for 'export %s'", *flag, other->name);
                return NULL;
            }
    return chosen;
}

static bool is_a_source(const struct job *job, const char *path)
{
    for (const char **source = job->paths; *source; source++)
        if (strcmp(absolute(*source, job->arena), absolute(path, job->arena)) == 0)
            return true;
    return false;
}

static int write_files(const struct job *job, const char *folder)
{
    EACH (file, job->files)
        if (is_a_source(job, arena_printf(job->arena, "%s/%s", folder, file.name)))
            return fail(EXIT_FAILED, "%s/%s is one of the stack's own files; choose another folder", folder,
                        file.name);
    int error = folder_make(folder, 0777);
    if (error)
        return fail(EXIT_FAILED, "cannot make the folder %s: %s", folder, strerror(-error));
    EACH (file, job->files) {
        const char *path = arena_printf(job->arena, "%s/%s", folder, file.name);
        error = file_replace(AT_FDCWD, path, &file.contents, 0666);
        if (error)
            return fail(EXIT_FAILED, "cannot write %s: %s", path, strerror(-error));
        puts(path);
    }
    return EXIT_DONE;
}

static int run_export(const struct cli_args *cli)
{
    AUTO(arena_release) struct arena arena = {0};
    const struct target *target = choose_target(cli);
    const char **paths = target ? load_paths(cli, &arena) : NULL;
    if (!paths)
        return EXIT_USAGE;

    /* `inputs` caches the files, so the stack and the document are loaded from the same bytes. */
    AUTO(diag_release) struct diag diag = {0};
    AUTO(stack_release) struct stack stack = {0};
    struct job job = {.cli = cli, .source.diag = &diag, .paths = paths, .arena = &arena};
    struct inputs *inputs = load_inputs_of(cli, paths);
    inputs_set_port_source(inputs, export_port_source(&arena));
    int code = load_from_inputs(cli, inputs, &stack, &diag);
    job.source.plan = stack.plan;
    if (code == EXIT_DONE)
        code = export_load_documents(&job.source, inputs, &arena) == 0 ? target->export(&job) : EXIT_USAGE;
    inputs_free(inputs);
    print_findings(&diag);

    AUTO(export_files_release) struct export_file *files = job.files;
    if (code != EXIT_DONE || diag.errors)
        return EXIT_USAGE;
    if (flag_given(cli, "output"))
        return write_files(&job, flag_value(cli, "output"));
    EACH (file, files)
        fputs(file.contents.bytes, stdout);
    return EXIT_DONE;
}

const struct command command_export = {
    .name = "export",
    .usage = "kubernetes|systemd",
    .summary = "Write Kubernetes manifests or a systemd unit",
    .details =
        "For Kubernetes, each domain becomes a Deployment that runs coppice on its part of the file, and an "
        "edge between domains becomes an init container. For systemd, one unit runs the whole stack.\n\n"
        "Values from the environment and from dotenv files are never written; the output says where they go.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_NAME | WITH_PROFILE,
    .flags =
        (const struct flag[]){
            {"output", 'o', "DIR", COMPLETE_FOLDER, "Write files into this folder"},
            {"image", 0, "IMAGE", COMPLETE_NOTHING,
             "kubernetes: the image with coppice and the stack's programs"},
            {"namespace", 0, "NAME", COMPLETE_NOTHING, "kubernetes: the namespace of every object"},
            {"replicas", 0, "SERVICE=N", COMPLETE_NOTHING, "kubernetes: run N pods of that service's domain"},
            {"as-pods", 0, "SERVICE", COMPLETE_NOTHING, "kubernetes: run each of its replicas as a pod"},
            {"volume", 0, "SERVICE=DIR[:SIZE]", COMPLETE_NOTHING,
             "kubernetes: keep this folder on a persistent volume"},
            {"storage-class", 0, "NAME", COMPLETE_NOTHING, "kubernetes: the storage class of the volumes"},
            {.name = "restricted", .help = "kubernetes: meet the restricted Pod Security Standard"},
            {"workdir", 0, "DIR", COMPLETE_NOTHING,
             "kubernetes: where the image has the stack's folder (/app)"},
            {.name = "user", .help = "systemd: a unit for 'systemctl --user'"},
            {"run-as", 0, "USER", COMPLETE_NOTHING, "systemd: who runs a system unit (yourself)"},
            {0},
        },
    .min_args = 1,
    .max_args = 1,
    .verbs = "kubernetes|systemd",
    .run = run_export,
};
