#include "load.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/colour.h"
#include "base/containers.h"
#include "base/suggest.h"
#include "control/address.h"

/* A file in the current folder goes by its bare name in messages. */
static const char *shortest_path(const char *real_path)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *name = basename(real_path);
    size_t length = (size_t)(name - 1 - real_path);
    return here && strlen(here) == length && strncmp(here, real_path, length) == 0 ? name : real_path;
}

const char **load_paths(const struct cli_args *cli, struct arena *arena)
{
    AUTO_ARRAY const char **paths = flag_values(cli, "file");
    if (!paths) {
        AUTO_FREE char *found = address_find_file();
        if (!found) {
            fail(EXIT_USAGE, "no coppice.yaml in this folder or above it; name a file with -f, write one "
                             "with 'coppice init', or convert another tool's with 'coppice import'");
            return NULL;
        }
        arrput(paths, arena_strdup(arena, shortest_path(found)));
    }
    arrput(paths, NULL);
    return arena_copy(arena, paths, arrlenu(paths) * sizeof *paths);
}

int load_stack_quietly(const struct cli_args *cli, struct stack *out, struct diag *diag)
{
    AUTO(arena_release) struct arena arena = {0};
    const char **paths = load_paths(cli, &arena);
    if (!paths)
        return EXIT_USAGE;
    struct inputs *inputs = inputs_new(paths, (const char *const *)environ);
    int error = stack_load(inputs, out, diag);
    inputs_free(inputs);
    return error ? EXIT_USAGE : EXIT_DONE;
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
    diag_render(diag, colour_wanted(STDERR_FILENO), &text);
    fputs(text_string(&text), stderr);
}

int load_entry(const struct spec *spec, const char *name)
{
    AUTO_FREE char *stem = xasprintf("%.*s", (int)strcspn(name, "@"), name);
    int entry = spec_find(spec, stem);
    const struct service *service = entry == UNSET ? NULL : spec->entries[entry].service;
    bool has_instances = service && (service->replicas != UNSET || service->is_template);
    if (entry != UNSET && (has_instances || !strchr(name, '@')))
        return entry;

    struct suggestion nearest = {.typed = stem};
    for (size_t i = 0; i < spec->count; i++)
        suggestion_offer(&nearest, spec->entries[i].name);
    if (nearest.best)
        fail(EXIT_USAGE, "no service or group is called '%s'; did you mean '%s'?", name, nearest.best);
    else
        fail(EXIT_USAGE, "no service or group is called '%s'", name);
    return UNSET;
}

struct node *load_node(const struct plan *plan, struct core *core, const char *name)
{
    struct node *node = core_find(core, name);
    int entry = node ? UNSET : load_entry(plan->spec, name);
    if (entry != UNSET) {
        const struct plan_node *pool = &plan->nodes[plan->node_of_entry[entry]];
        fail(EXIT_USAGE, "there is no '%s': the file gives '%s' %d instance%s", name, pool->name,
             plan_instances(pool), plan_instances(pool) == 1 ? "" : "s");
    }
    return node;
}
