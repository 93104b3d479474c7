#include "changed_files.h"

#include "base/containers.h"
#include "base/exit_code.h"
#include "fail.h"
#include "locate.h"
#include "run/run.h"

/* Until a deploy has passed, the record has the files from before it. */
static bool is_deploying(const char *state_folder)
{
    AUTO_JSON json_t *status = locate_status(state_folder);
    return json_object_get(status, "deploy");
}

json_t *changed_files_note(const char *state_folder)
{
    AUTO(arena_release) struct arena arena = {0};
    AUTO_ARRAY const char **files = run_changed_files(state_folder, &arena);
    AUTO_TEXT struct text names = {0};
    json_t *list = json_array();
    EACH (file, files) {
        json_array_append_new(list, json_text(file));
        text_printf(&names, "%s%s", file_index ? ", " : "", file);
    }
    if (files && !is_deploying(state_folder))
        note("%s %s changed on disk, and the stack still runs what it read before; see 'coppice reload "
             "--dry-run'",
             names.bytes, arrlen(files) == 1 ? "has" : "have");
    return list;
}
