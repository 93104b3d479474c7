#include "load.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/colour.h"
#include "base/containers.h"
#include "base/instance_name.h"
#include "base/suggest.h"
#include "stack_files.h"

static const char **paths_if_any(const struct cli_args *cli, struct arena *arena)
{
    AUTO_STACK_FILES struct stack_files files = stack_files_choose(cli);
    const char **paths = files.paths ? ARENA_NEW(arena, const char *, arrlen(files.paths) + 1) : NULL;
    EACH (path, files.paths)
        paths[path_index] = arena_strdup(arena, path);
    return paths;
}

const char **load_paths(const struct cli_args *cli, struct arena *arena)
{
    const char **paths = paths_if_any(cli, arena);
    if (!paths)
        fail(EXIT_USAGE, "no coppice.yaml in this folder or above it; name a file with -f, write one "
                         "with 'coppice init', or convert another tool's with 'coppice import'");
    return paths;
}

struct inputs *load_inputs_of(const struct cli_args *cli, const char *const *paths)
{
    struct inputs *inputs = inputs_new(paths, (const char *const *)environ);
    AUTO_ARRAY const char **profiles = flag_values(cli, "profile");
    EACH (profile, profiles)
        inputs_add_profile(inputs, profile);
    return inputs;
}

struct inputs *load_inputs(const struct cli_args *cli)
{
    AUTO(arena_release) struct arena arena = {0};
    const char **paths = load_paths(cli, &arena);
    return paths ? load_inputs_of(cli, paths) : NULL;
}

struct inputs *load_inputs_if_any(const struct cli_args *cli)
{
    AUTO(arena_release) struct arena arena = {0};
    const char **paths = paths_if_any(cli, &arena);
    return paths ? load_inputs_of(cli, paths) : NULL;
}

static void note_missing_overlays(const struct inputs *inputs, struct diag *diag)
{
    AUTO(arena_release) struct arena arena = {0};
    const char *const *paths = inputs_copy_files(inputs, &arena);
    AUTO_ARRAY const char **missing = stack_files_missing_overlays(paths, &arena);
    EACH (overlay, missing)
        diag_note(diag, (struct position){.file = paths[0]},
                  "the running stack also has the overlay %s, which this leaves out; give -f for each file, "
                  "or set COPPICE_FILE",
                  overlay);
}

int load_from_inputs(const struct cli_args *cli, struct inputs *inputs, struct stack *out, struct diag *diag)
{
    if (cli->command->section == SECTION_FILE)
        note_missing_overlays(inputs, diag);
    if (stack_load(inputs, out, diag) < 0)
        return EXIT_USAGE;
    bool are_known = spec_check_profiles(out->spec, out->spec->profiles, diag);
    if (!are_known)
        stack_release(out);
    return are_known ? EXIT_DONE : EXIT_USAGE;
}

int load_stack_quietly(const struct cli_args *cli, struct stack *out, struct diag *diag)
{
    struct inputs *inputs = load_inputs(cli);
    int code = inputs ? load_from_inputs(cli, inputs, out, diag) : EXIT_USAGE;
    inputs_free(inputs);
    return code;
}

int load_stack(const struct cli_args *cli, struct stack *out)
{
    AUTO(diag_release) struct diag diag = {0};
    int code = load_stack_quietly(cli, out, &diag);
    print_findings(&diag);
    return code;
}

void print_findings(const struct diag *diag)
{
    AUTO_TEXT struct text text = {0};
    bool is_json = diag->errors && fail_is_in_json();
    diag_render(diag, !is_json && colour_wanted(STDERR_FILENO), &text);
    if (is_json)
        fail_as(EXIT_USAGE, "bad_file", "%.*s", (int)text.length - 1, text.bytes);
    else
        fputs(text_string(&text), stderr);
}

int load_entry(const struct spec *spec, const char *name)
{
    AUTO_FREE char *stem = instance_service(name);
    int entry = spec_find(spec, stem);
    const struct service *service = entry == UNSET ? NULL : spec->entries[entry].service;
    bool has_instances = service && service_has_instances(service);
    if (entry != UNSET && (has_instances || !strchr(name, '@')))
        return entry;

    AUTO_FREE char *advice = did_you_mean(spec_nearest_name(spec, stem));
    fail_as(EXIT_USAGE, "not_found", "no service or group is called '%s'%s", name, advice);
    return UNSET;
}

struct node *load_node(const struct plan *plan, struct core *core, const char *name)
{
    struct node *node = core_find(core, name);
    int entry = node ? UNSET : load_entry(plan->spec, name);
    if (entry != UNSET) {
        const struct plan_node *pool = &plan->nodes[plan->node_of_entry[entry]];
        fail_as(EXIT_USAGE, "not_found", "there is no '%s': the file gives '%s' %d instance%s", name,
                pool->name, plan_instances(pool), plan_instances(pool) == 1 ? "" : "s");
    }
    return node;
}
