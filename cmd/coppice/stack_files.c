#include "stack_files.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "control/address.h"
#include "control/client.h"
#include "run/run.h"
#include "spec/document.h"
#include "spec/dotenv.h"
#include "spec/load.h"
#include "spec/variables.h"
#include "state_folders.h"

/* A file in the current folder goes by its bare name in messages. */
static const char *shortest_path(const char *real_path)
{
    AUTO_FREE char *here = getcwd(NULL, 0);
    const char *name = basename(real_path);
    size_t length = (size_t)(name - 1 - real_path);
    return here && strlen(here) == length && strncmp(here, real_path, length) == 0 ? name : real_path;
}

/* Relative paths start at `folder`, unless that is NULL. `list` may be NULL. */
static void add_list(struct stack_files *files, const char *list, const char *folder)
{
    for (size_t length; list && *list; list += length + (list[length] == ':')) {
        length = strcspn(list, ":");
        const char *path = arena_strndup(&files->arena, list, length);
        if (folder && *path != '/')
            path = shortest_path(arena_printf(&files->arena, "%s/%s", folder, path));
        if (length)
            arrput(files->paths, path);
    }
}

/* Errors in the .env are left to the loader, so that they do not keep `down` from its stack. */
static void add_from_dotenv(struct stack_files *files, const char *found)
{
    struct arena *arena = &files->arena;
    const char *folder = arena_strndup(arena, found, (size_t)(strrchr(found, '/') - found));
    const char *path = arena_printf(arena, "%s/.env", folder);
    AUTO_TEXT struct text contents = {0};
    AUTO(diag_release) struct diag ignored = {0};
    struct strings variables;
    struct stat about;
    /* A pipe could be read only once. */
    if (stat(path, &about) < 0 || !S_ISREG(about.st_mode) ||
        file_read(AT_FDCWD, path, DOCUMENT_MAX_BYTES, &contents) < 0)
        return;
    dotenv_parse(path, &contents, arena, &variables, &ignored);
    add_list(files, variables_get(variables, FILES_VARIABLE), folder);
}

/* NULL unless a supervisor runs there. */
static struct inputs *running_inputs(const char *state_folder)
{
    struct inputs *inputs = NULL;
    return client_can_open(state_folder) && run_read_record(state_folder, &inputs) == 0 ? inputs : NULL;
}

/* Returns whether a stack runs there. */
static bool take_if_includer(struct stack_files *files, const char *state_folder, const char *file)
{
    struct inputs *inputs = running_inputs(state_folder);
    if (!inputs)
        return false;
    if (inputs_has_included(inputs, file) && strcmp(inputs_real_path(inputs), file) != 0) {
        arrfree(files->paths);
        files->paths = inputs_real_files(inputs, &files->arena);
        files->includer_file = files->paths[0];
        files->includer_folder = arena_strdup(&files->arena, state_folder);
    }
    inputs_free(inputs);
    return true;
}

/* The file, or those that its .env names. */
static void add_found(struct stack_files *files, const char *found)
{
    add_from_dotenv(files, found);
    if (!files->paths)
        arrput(files->paths, arena_strdup(&files->arena, shortest_path(found)));
}

struct findings {
    bool is_valid, includes;
};

static struct findings try_loading(const char **paths, const char *included)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO(diag_release) struct diag ignored = {0};
    struct inputs *inputs =
        inputs_new(strings_keep(strings_view(paths), &arena).items, (const char *const *)environ);
    inputs_refuse_pipes(inputs);
    struct spec *spec = NULL;
    struct findings findings = {.is_valid = spec_load(inputs, &spec, &ignored) == 0};
    findings.includes = inputs_has_included(inputs, included);
    spec_free(spec);
    inputs_free(inputs);
    return findings;
}

static bool have_one_owner(const char *first, const char *second)
{
    struct stat one, other;
    return stat(first, &one) == 0 && stat(second, &other) == 0 && one.st_uid == other.st_uid;
}

/* The files of the outermost stack, in the folders above, that includes it; or NULL. Another user's file, as
 * in /tmp, could otherwise have its commands run. */
static const char **find_includer_above(const char *found, struct arena *arena)
{
    const char **outermost = NULL;
    for (const char *file = found;;) {
        AUTO_FREE char *above = address_find_file_above(file);
        if (!above || !have_one_owner(above, found))
            return outermost;
        file = arena_strdup(arena, above);
        AUTO_STACK_FILES struct stack_files candidate = {0};
        add_found(&candidate, file);
        if (!try_loading(candidate.paths, found).includes)
            continue;
        ARRAY_CLEAR(outermost);
        EACH (path, candidate.paths)
            arrput(outermost, arena_strdup(arena, path));
    }
}

/* A file that is valid by itself may still be started by itself. */
static void look_for_stopped_includer(struct stack_files *files, const char *found, const char *own_folder)
{
    AUTO_ARRAY const char **includer = find_includer_above(found, &files->arena);
    if (!includer)
        return;
    bool stands_alone = try_loading(files->paths, found).is_valid;
    if (stands_alone && access(own_folder, F_OK) == 0)
        return;
    AUTO_FREE char *state_folder = address_state_folder(NULL, includer[0]);
    files->includer_file = includer[0];
    files->includer_folder = arena_strdup(&files->arena, state_folder);
    if (stands_alone)
        return;
    arrfree(files->paths);
    files->paths = includer;
    includer = NULL;
}

static void look_for_includer(struct stack_files *files, const char *found)
{
    AUTO_FREE char *own = address_state_folder(NULL, files->paths[0]),
                   *chosen = address_state_folder(NULL, NULL);
    if (take_if_includer(files, own, found))
        return;
    AUTO_ARRAY const char **folders = chosen ? NULL : state_folders_list(&files->arena);
    EACH (folder, folders)
        if (!files->includer_folder)
            take_if_includer(files, folder, found);
    if (!files->includer_folder)
        look_for_stopped_includer(files, found, own);
}

struct stack_files stack_files_choose(const struct cli_args *cli)
{
    struct stack_files files = {.paths = flag_values(cli, "file")};
    if (!files.paths)
        add_list(&files, getenv(FILES_VARIABLE), NULL);
    AUTO_FREE char *found = files.paths ? NULL : address_find_file();
    if (!found)
        return files;
    add_found(&files, found);
    if (!flag_given(cli, "name"))
        look_for_includer(&files, found);
    return files;
}

void stack_files_release(struct stack_files *files)
{
    arrfree(files->paths);
    arena_release(&files->arena);
}

static bool is_among(const char *real_path, const char *const *paths)
{
    for (; *paths; paths++) {
        AUTO_FREE char *other = path_absolute(*paths);
        if (strcmp(other, real_path) == 0)
            return true;
    }
    return false;
}

const char **stack_files_missing_overlays(const char *const *paths, struct arena *arena)
{
    AUTO_FREE char *state_folder = address_state_folder(NULL, paths[0]);
    struct inputs *inputs = running_inputs(state_folder);
    AUTO_ARRAY const char **running = inputs ? inputs_real_files(inputs, arena) : NULL;
    inputs_free(inputs);
    const char **missing = NULL;
    /* COPPICE_STATE_DIR may point at the stack of another file. */
    for (ptrdiff_t i = 1; i < arrlen(running) && is_among(running[0], paths); i++)
        if (!is_among(running[i], paths))
            arrput(missing, shortest_path(running[i]));
    return missing;
}
