#include "run/release.h"

#include <string.h>
#include <unistd.h>

#include "control/address.h"
#include "loop/paths.h"
#include "run/report.h"

void release_follow_links(struct supervisor *supervisor, struct inputs *inputs)
{
    AUTO_FREE char *folder = current_folder_path(), *file = address_unresolved_path(supervisor->files[0]);
    supervisor->folder = arena_strdup(&supervisor->arena, folder ? folder : "/");
    supervisor->unresolved_file = arena_strdup(&supervisor->arena, file);
    /* A file that was found in a parent folder comes with its real path. */
    if (*supervisor->files[0] == '/')
        ((const char **)supervisor->files)[0] = supervisor->unresolved_file;
    inputs_set_folder(inputs, supervisor->folder);
}

void release_publish(struct supervisor *supervisor)
{
    const char *state_folder = supervisor->options->state_folder;
    if (!supervisor->unresolved_file || supervisor->options->name)
        return;
    if (!supervisor->config->is_reload)
        address_drop_aliases(state_folder);
    const char *files[] = {supervisor->unresolved_file, supervisor_spec(supervisor)->file};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        int error = address_add_alias(state_folder, files[i]);
        if (error)
            report_warning(supervisor, NULL, "commands may not find this stack by %s: %s", files[i],
                           strerror(-error));
    }
}

bool release_can_move(const struct supervisor *supervisor, const struct spec *spec, struct diag *diag)
{
    const struct spec *old_spec = supervisor_spec(supervisor);
    if (strcmp(old_spec->folder, spec->folder) == 0)
        return true;
    bool can_move = true;
    for (const struct entry *entry = spec->entries; entry < spec->entries + spec->count; entry++) {
        const struct entry *old = spec_entry_of(old_spec, entry->name);
        const char *now = old && old->service ? old->service->creates : NULL;
        const char *then = entry->service ? entry->service->creates : NULL;
        if (!now || !then || access(now, F_OK) < 0 || access(then, F_OK) == 0)
            continue;
        diag_error(diag, entry->at,
                   "'%s' has created %s, and after the move would run again for %s; keep that outside the "
                   "releases, or put it or a link to it there first",
                   entry->name, now, then);
        can_move = false;
    }
    return can_move;
}
