#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/export/export.h"
#include "load.h"
#include "loop/paths.h"
#include "plan/digraph.h"

#define LOWER "abcdefghijklmnopqrstuvwxyz"
#define DIGITS "0123456789"
#define WORD LOWER "ABCDEFGHIJKLMNOPQRSTUVWXYZ" DIGITS "_.-"

enum { MAX_NAMESPACE_LENGTH = 63, MAX_REPLICA_DIGITS = 6 };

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

static int set_replicas(const struct plan *plan, const char *setting, int *replicas)
{
    const char *number = strchr(setting, '=');
    if (!number || !consists_of(number + 1, DIGITS) || strlen(number + 1) > MAX_REPLICA_DIGITS)
        return fail(EXIT_USAGE, "--replicas takes SERVICE=N, with N from 0 to 999999, not '%s'", setting);
    AUTO_FREE char *name = xasprintf("%.*s", (int)(number - setting), setting);
    int entry = load_entry(plan->spec, name), count = (int)strtol(number + 1, NULL, 10);
    if (entry == UNSET)
        return EXIT_USAGE;
    int domain = plan->node_of_entry[entry];
    while (plan->nodes[domain].kind != NODE_DOMAIN)
        domain = plan->nodes[domain].parent;
    if (replicas[domain] != UNSET && replicas[domain] != count)
        return fail(EXIT_USAGE, "'%s' is in %s, which another --replicas has already given %d pods", name,
                    plan->nodes[domain].name, replicas[domain]);
    replicas[domain] = count;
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

    AUTO_ARRAY int *replicas = ints_filled(job->source.plan->count, UNSET);
    AUTO_ARRAY const char **settings = flag_values(job->cli, "replicas");
    EACH (setting, settings)
        if (set_replicas(job->source.plan, setting, replicas) != EXIT_DONE)
            return EXIT_USAGE;
    job->files =
        export_kubernetes(&job->source, &(struct kubernetes_options){image, namespace, workdir, replicas});
    return EXIT_DONE;
}

static const char *absolute(const char *path, struct arena *arena)
{
    AUTO_FREE char *real = path_absolute(path);
    return arena_strdup(arena, real);
}

static int to_systemd(struct job *job)
{
    AUTO_FREE char *program = executable_path();
    struct systemd_options options = {
        .program = program,
        .name = flag_value(job->cli, "name"),
        .run_as = flag_value(job->cli, "run-as"),
    };
    bool is_user_unit = flag_given(job->cli, "user");
    if (options.name && !spec_is_name(options.name))
        return fail(EXIT_USAGE, "'%s' is not a name: use letters, digits, '_', '.' and '-'", options.name);
    if (options.run_as && is_user_unit)
        return fail(EXIT_USAGE, "a --user unit runs as its owner, so it takes no --run-as");
    if (options.run_as && !consists_of(options.run_as, WORD "@"))
        return fail(EXIT_USAGE, "'%s' is not the name of a user", options.run_as);
    if (!options.run_as && !is_user_unit) {
        const struct passwd *self = getpwuid(geteuid());
        options.run_as =
            self ? arena_strdup(job->arena, self->pw_name) : arena_printf(job->arena, "%u", geteuid());
    }
    for (const char **path = job->paths; *path; path++)
        arrput(options.files, absolute(*path, job->arena));
    job->files = export_systemd(&job->source, &options);
    arrfree(options.files);
    return EXIT_DONE;
}

static const struct target {
    const char *name;
    const char *own_flags[5];
    int (*export)(struct job *job);
} targets[] = {
    {"kubernetes", {"image", "namespace", "replicas", "workdir"}, to_kubernetes},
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

static void warn_of_ports(const struct spec *spec, struct diag *diag)
{
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        if (!entry->service)
            continue;
        bool is_automatic = false;
        EACH_ENDPOINT (port, entry->service->declared_ports)
            is_automatic |= port->is_automatic;
        EACH_ENDPOINT (held, entry->service->listen)
            is_automatic |= held->is_automatic;
        if (is_automatic)
            diag_warning(diag, entry->at,
                         "'%s' has an automatic port, which only a running coppice chooses; give it a number",
                         entry->name);
        if (entry->service->listen.count)
            diag_warning(
                diag, entry->at,
                "'%s' has 'listen', which the export does not arrange for: only coppice holds those sockets",
                entry->name);
    }
}

/* Manifests are cut from the one document, where a systemd unit runs the files as they are. */
static bool can_export(const struct job *job, const struct spec *spec)
{
    struct diag *diag = job->source.diag;
    if (strcmp(job->cli->args[0], "kubernetes") != 0)
        return true;
    if (arrlen(spec->files) > 1)
        diag_error(diag, value_find(job->source.document, "include")->at,
                   "'include' cannot be exported to Kubernetes; put the services in one file");
    return !diag->errors;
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
    struct inputs *inputs = inputs_new(paths, (const char *const *)environ);
    int code = EXIT_USAGE;
    if (stack_load(inputs, &stack, &diag) == 0 &&
        document_load(inputs, &arena, &job.source.document, &diag) == 0 && can_export(&job, stack.spec)) {
        job.source.plan = stack.plan;
        warn_of_ports(stack.spec, &diag);
        code = target->export(&job);
    }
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
        "'after' between domains becomes an init container. For systemd, one unit runs the whole stack.\n\n"
        "Values from the environment and from dotenv files are never written; the output says where they go.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_NAME,
    .flags =
        (const struct flag[]){
            {"output", 'o', "DIR", COMPLETE_FOLDER, "Write files into this folder"},
            {"image", 0, "IMAGE", COMPLETE_NOTHING,
             "kubernetes: the image with coppice and the stack's programs"},
            {"namespace", 0, "NAME", COMPLETE_NOTHING, "kubernetes: the namespace of every object"},
            {"replicas", 0, "SERVICE=N", COMPLETE_NOTHING, "kubernetes: run N pods of that service's domain"},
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
