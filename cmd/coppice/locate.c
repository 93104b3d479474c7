#include "locate.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "control/address.h"
#include "control/event.h"
#include "run/run.h"
#include "spec/spec.h"
#include "stack_files.h"
#include "state_folders.h"

/* A supervisor that is suspended must not delay a command for another stack. */
enum { REPLY_TIMEOUT_MS = 2000 };

json_t *locate_status(const char *state_folder)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    AUTO_JSON json_t *request = json_pack("{ss}", "op", "status"), *reply = NULL;
    if (client_open(&client, state_folder) < 0 || client_send(&client, request) < 0 ||
        client_receive(&client, REPLY_TIMEOUT_MS, &reply) < 0)
        return NULL;
    return json_incref(json_object_get(reply, "result"));
}

char *locate_name_of_file(const char *state_folder)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_FREE char *chosen = address_state_folder(NULL, NULL);
    AUTO_ARRAY const char **folders = chosen ? NULL : state_folders_list(&arena);
    EACH (folder, folders) {
        AUTO_JSON json_t *status = spec_is_name(basename(folder)) ? locate_status(folder) : NULL;
        AUTO_FREE char *by_file = status ? address_state_folder(NULL, json_get_string(status, "file")) : NULL;
        if (by_file && strcmp(by_file, state_folder) == 0)
            return xstrdup(basename(folder));
    }
    return NULL;
}

int locate_fail(const char *state_folder, const char *detail)
{
    AUTO_FREE char *name = locate_name_of_file(state_folder);
    if (name)
        return fail(EXIT_NO_STACK, "this file is running only under a name: add --name %s", name);
    AUTO_FREE char *chosen = address_state_folder(NULL, NULL);
    if (!chosen && spec_is_name(basename(state_folder)) && access(state_folder, F_OK) < 0)
        return fail(EXIT_NO_STACK,
                    "no stack is running under the name '%s'; one that is down is found by its file",
                    basename(state_folder));
    return fail(EXIT_NO_STACK, "no stack is running%s%s", detail ? ", and " : "", detail ? detail : "");
}

int locate_connect(const char *state_folder, const char *detail, struct client *client)
{
    int error = client_open(client, state_folder);
    if (error != -ENOENT && error != -ECONNREFUSED)
        return error ? fail(EXIT_FAILED, "cannot reach the stack in %s: %s", state_folder, strerror(-error))
                     : EXIT_DONE;
    int orphans = run_count_orphans(state_folder);
    if (!orphans)
        return locate_fail(state_folder, detail);
    return fail(EXIT_NO_STACK,
                "the supervisor is gone, but %d of its services %s still running: 'coppice up' with the same "
                "files adopts them, and 'coppice down' stops them",
                orphans, orphans == 1 ? "is" : "are");
}

int locate_running(const char *state_folder, const char *detail)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    return locate_connect(state_folder, detail, &client);
}

/* Returns how many there are, and the folder of the last. */
static int find_by_display_name(const char *name, char **state_folder)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **folders = state_folders_list(&arena);
    int count = 0;
    EACH (folder, folders) {
        AUTO_JSON json_t *status = locate_status(folder);
        AUTO_FREE char *of_orphans = status ? NULL : run_name_of_orphans(folder);
        if (strcmp(of_orphans ? of_orphans : json_get_string(status, "name"), name) == 0) {
            free(*state_folder);
            *state_folder = xstrdup(folder);
            count++;
        }
    }
    return count;
}

static char *locate_by_name(const char *name)
{
    if (!spec_is_name(name)) {
        fail(EXIT_NO_STACK, "'%s' cannot be the name of a stack: use letters, digits, '_', '.' and '-'",
             name);
        return NULL;
    }
    char *folder = address_state_folder(name, NULL);
    const char *chosen = getenv("COPPICE_STATE_DIR");
    if ((chosen && *chosen) || access(folder, F_OK) == 0 || find_by_display_name(name, &folder) <= 1)
        return folder;
    free(folder);
    fail(EXIT_NO_STACK,
         "several running stacks are called '%s'; see 'coppice ls', and choose one with --file", name);
    return NULL;
}

char *locate_state_folder(const struct cli_args *cli)
{
    const char *name = flag_value(cli, "name");
    if (name)
        return locate_by_name(name);

    AUTO_STACK_FILES struct stack_files files = stack_files_choose(cli);
    if (files.includer_folder)
        return xstrdup(files.includer_folder);
    char *folder = address_state_folder(NULL, files.paths ? files.paths[0] : NULL);
    if (!folder)
        fail(EXIT_NO_STACK,
             "no coppice.yaml here or in a parent folder; choose a stack with --file or --name");
    return folder;
}

int locate_history(const char *state_folder, const char *lack)
{
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, state_folder), *rotated = xasprintf("%s.1", path);
    return access(path, F_OK) == 0 || access(rotated, F_OK) == 0 ? EXIT_DONE
                                                                 : locate_running(state_folder, lack);
}
