#include "changed_files.h"

#include "base/containers.h"
#include "base/exit_code.h"
#include "fail.h"
#include "run/run.h"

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
    if (files)
        fail(EXIT_DONE,
             "%s %s changed on disk, and the stack still runs what it read before; see 'coppice reload "
             "--dry-run'",
             names.bytes, arrlen(files) == 1 ? "has" : "have");
    return list;
}
