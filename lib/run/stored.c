#include "run/stored.h"

#include "base/file.h"
#include "proc/controllers.h"
#include "proc/procfs.h"
#include "run/run.h"
#include "spec/load.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>

int stored_journal(const char *state_folder, struct journal_contents *out)
{
    AUTO_FREE char *path = xasprintf("%s/" JOURNAL_FILE, state_folder);
    AUTO_TEXT struct text text = {0}, pid_space = {0};
    int error = file_read(AT_FDCWD, path, SIZE_MAX, &text);
    /* A power cut can leave the file empty or full of zeros. */
    if (error || !text.length || (!text.bytes[0] && memcmp(text.bytes, text.bytes + 1, text.length) == 0))
        return error ? error : -ENOENT;
    if ((error = procfs_pid_space(&pid_space)))
        return error;
    error = journal_parse(&text, out);
    return out->pid_space && strcmp(out->pid_space, pid_space.bytes) != 0 ? -ENOENT : error;
}

bool journal_process_is_alive(struct journal_process process)
{
    return procfs_is_alive(process.pid, process.born);
}

int run_count_orphans(const char *state_folder)
{
    AUTO(journal_contents_release) struct journal_contents contents = {0};
    int count = 0;
    if (stored_journal(state_folder, &contents) == 0)
        EACH (entry, contents.entries)
            count += journal_process_is_alive(entry.process) || journal_process_is_alive(entry.previous);
    return count;
}

int run_vacate_cgroup(const char *state_folder)
{
    AUTO(journal_contents_release) struct journal_contents contents = {0};
    int error = stored_journal(state_folder, &contents);
    return error || !contents.reaper.cgroup ? error : controllers_disable(contents.reaper.cgroup);
}

static int read_record(const char *state_folder, const char *file, struct inputs **out)
{
    AUTO_FREE char *path = xasprintf("%s/%s", state_folder, file);
    AUTO_TEXT struct text record = {0};
    int error = file_read(AT_FDCWD, path, SIZE_MAX, &record);
    return error ? error : inputs_restore(&record, out);
}

int run_read_record(const char *state_folder, struct inputs **out)
{
    return read_record(state_folder, RECORD_FILE, out);
}

int run_read_last_good(const char *state_folder, struct inputs **out)
{
    return run_read_record(state_folder, out) == 0 ? 0 : read_record(state_folder, LAST_GOOD_FILE, out);
}

const char **run_changed_files(const char *state_folder, struct arena *arena)
{
    struct inputs *inputs = NULL;
    const char **changed =
        run_read_record(state_folder, &inputs) == 0 ? inputs_changed_files(inputs, arena) : NULL;
    inputs_free(inputs);
    return changed;
}

char *run_name_of_orphans(const char *state_folder)
{
    AUTO(diag_release) struct diag ignored = {0};
    struct inputs *inputs = NULL;
    struct spec *spec = NULL;
    if (run_count_orphans(state_folder) && run_read_record(state_folder, &inputs) == 0)
        spec_load(inputs, &spec, &ignored);
    char *name = spec && spec->name ? xstrdup(spec->name) : NULL;
    spec_free(spec);
    inputs_free(inputs);
    return name;
}
