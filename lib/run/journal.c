#include "run/journal.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "base/file.h"
#include "proc/procfs.h"

/* A rewrite costs as much as the file has grown since the last, so its share of each change stays constant.
 */
enum { GROWTH_FACTOR = 4, SMALLEST_WORTH_REWRITING = 1024 * 1024 };

const char *const journal_phases[PHASE_COUNT] = {"down", "starting", "running", "stopping"};
const char *const journal_holds[HOLD_COUNT] = {"none", "named", "taken"};
const char *const journal_outcomes[OUTCOME_COUNT] = {"none", "done", "failed"};

static void add_flag(struct text *out, const char *key, bool is_set)
{
    if (is_set)
        text_printf(out, ",\"%s\":true", key);
}

static void add_definition(struct text *out, const struct node *node)
{
    AUTO_JSON json_t *args = json_array();
    EACH (word, node->def.args)
        json_array_append_new(args, json_text(word));
    AUTO_FREE char *list = json_dumps(args, JSON_COMPACT);
    text_printf(out, ",\"args\":%s,\"restart\":\"%s\"", list, restart_names[node->def.restart]);
}

/* Leaves the object open. Names need no escaping. */
static void begin_line(struct text *out, const struct node *node, const struct saved_node *saved)
{
    text_printf(out, "{\"name\":\"%s\",\"phase\":\"%s\",\"starts\":%u", node->name,
                journal_phases[saved->phase], saved->starts);
    add_flag(out, "selected", saved->selected);
    add_flag(out, "listed", saved->listed);
    add_flag(out, "wanted", saved->wanted);
    add_flag(out, "pending", saved->pending);
    add_flag(out, "leaving", saved->leaving);
    add_flag(out, "owes_teardown", saved->owes_teardown);
    add_flag(out, "job", node->def.is_job && !node->def.is_periodic);
    if (saved->hold)
        text_printf(out, ",\"hold\":\"%s\"", journal_holds[saved->hold]);
    if (saved->outcome)
        text_printf(out, ",\"outcome\":\"%s\"", journal_outcomes[saved->outcome]);
    if (saved->number)
        text_printf(out, ",\"number\":%d", saved->number);
    if (node->def.is_added || node_is_instance(node))
        text_printf(out, ",\"parent\":\"%s\"", node->parent->name);
    if (node->def.is_added)
        add_definition(out, node);
}

/* All but the pid of the main process, which a new one writes itself. */
static void add_processes(struct text *out, const struct saved_node *saved,
                          struct journal_processes processes)
{
    add_flag(out, "second_slot", processes.main.slot);
    add_flag(out, "stale", saved->is_stale);
    if (!processes.previous.pid)
        return;
    text_printf(out, ",\"previous\":{\"pid\":%d,\"born\":%" PRId64, processes.previous.pid,
                processes.previous.born);
    add_flag(out, "second_slot", processes.previous.slot);
    add_flag(out, "stale", saved->previous_is_stale);
    add_flag(out, "stopping", saved->previous == PREVIOUS_STOPPING);
    text_add_string(out, "}");
}

/* False if there is nothing to say. */
static bool add_line(struct text *out, const struct node *node, struct journal_processes processes,
                     bool always)
{
    struct saved_node saved;
    if (!core_save(node, &saved) && !always)
        return false;
    begin_line(out, node, &saved);
    add_processes(out, &saved, processes);
    if (processes.main.pid)
        text_printf(out, ",\"pid\":%d,\"born\":%" PRId64, processes.main.pid, processes.main.born);
    text_add_string(out, "}\n");
    return true;
}

void journal_note(struct journal *journal, const struct node *node, struct journal_processes processes)
{
    if (journal->fd >= 0 && !node->def.is_removed && !add_line(&journal->unwritten, node, processes, false))
        journal_forget(journal, node);
}

void journal_forget(struct journal *journal, const struct node *node)
{
    if (journal->fd >= 0)
        text_printf(&journal->unwritten, "{\"name\":\"%s\",\"gone\":true}\n", node->name);
}

bool journal_prepare_pid_record(struct journal *journal, const struct node *node,
                                struct journal_processes processes, struct text *line, struct pid_record *out)
{
    struct saved_node saved;
    core_save(node, &saved);
    begin_line(line, node, &saved);
    add_processes(line, &saved, processes);
    text_add_string(line, ",\"pid\":");
    *out = (struct pid_record){
        .fd = journal->fd, .before = {line->bytes, line->length}, .between = ",\"born\":", .after = "}\n"};
    return journal->fd >= 0 && !journal->is_behind;
}

static void fall_behind(struct journal *journal)
{
    /* A torn line must not run into the next. */
    journal->is_behind = true;
    if (ftruncate(journal->fd, (off_t)journal->size) < 0)
        close_descriptor(&journal->fd);
}

void journal_count_pid_record(struct journal *journal, const struct pid_record *pid_record)
{
    if (pid_record->written < 0)
        fall_behind(journal);
    else if (!journal->is_behind)
        journal->size += (size_t)pid_record->written;
}

int journal_flush(struct journal *journal)
{
    struct text *lines = &journal->unwritten;
    int error =
        lines->length && !journal->is_behind ? file_write_all(journal->fd, lines->bytes, lines->length) : 0;
    if (error)
        fall_behind(journal);
    else if (!journal->is_behind)
        journal->size += lines->length;
    text_release(lines);
    return error;
}

bool journal_needs_rewrite(const struct journal *journal)
{
    return journal->size > SMALLEST_WORTH_REWRITING && journal->size > journal->compact_size * GROWTH_FACTOR;
}

int journal_compose(struct text *out, const struct reaper_identity *reaper, const struct node *root,
                    struct journal_processes (*processes_of)(const struct node *node), bool has_every_node)
{
    AUTO_TEXT struct text pid_space = {0};
    int error = procfs_pid_space(&pid_space);
    if (error)
        return error;
    AUTO_JSON json_t *header =
        json_pack("{si ss sI so}", "format", JOURNAL_FORMAT, "pid_space", pid_space.bytes, "salt",
                  (json_int_t)reaper->salt, "cgroup", json_text(reaper->cgroup));
    json_add_line(out, header);
    for (const struct node *node = root; node; node = node_next(node, root))
        add_line(out, node, processes_of(node), has_every_node);
    return 0;
}

int journal_rewrite(struct journal *journal, const struct reaper_identity *reaper, const struct node *root,
                    struct journal_processes (*processes_of)(const struct node *node))
{
    AUTO_TEXT struct text contents = {0};
    int error = journal_compose(&contents, reaper, root, processes_of, false);
    if (error) {
        journal->is_behind = true;
        return error;
    }
    text_release(&journal->unwritten);
    close_descriptor(&journal->fd);
    error = file_replace(journal->folder_fd, JOURNAL_FILE, &contents, 0600);
    if (!error &&
        (journal->fd = openat(journal->folder_fd, JOURNAL_FILE, O_WRONLY | O_APPEND | O_CLOEXEC)) < 0)
        error = -errno;
    journal->size = journal->compact_size = contents.length;
    journal->is_behind = error;
    return error;
}

void journal_close(struct journal *journal)
{
    close_descriptor(&journal->fd);
    text_release(&journal->unwritten);
}
