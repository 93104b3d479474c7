#include "run/store.h"

#include "base/file.h"
#include "base/hash.h"
#include "control/address.h"
#include "control/client.h"
#include "loop/paths.h"
#include "run/persistent.h"
#include "run/report.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

enum { LOCK_TIMEOUT_MS = 5000, REWRITE_RETRY_MS = 5000 };

struct store {
    int lock_fd;
    struct journal journal;
    uint64_t record_hash; /* of the one on disk */
    bool needs_rewrite;
    struct timer retry, persistent_retry;
};

/* The socket of a supervisor that is being killed still accepts, so only a reply shows that it lives. */
static bool answers(struct client *client, millis deadline)
{
    AUTO_JSON json_t *request = json_object(), *reply = NULL;
    millis left = deadline - loop_now();
    return client_send(client, request) == 0 && client_receive(client, left > 0 ? (int)left : 0, &reply) == 0;
}

/* The lock is held a moment longer than its socket answers, and by a dead supervisor's last child until that
 * has been recorded. */
static bool take_lock(struct store *store, const char *folder, struct text *problem)
{
    store->lock_fd = openat(store->journal.folder_fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    millis deadline = loop_now() + LOCK_TIMEOUT_MS;
    while (store->lock_fd < 0 || flock(store->lock_fd, LOCK_EX | LOCK_NB) < 0) {
        if (errno != EWOULDBLOCK) {
            text_printf(problem, "cannot lock %s/lock: %s", folder, strerror(errno));
            return false;
        }
        AUTO_CLIENT struct client client = CLIENT_CLOSED;
        if ((client_open(&client, folder) == 0 && answers(&client, deadline)) || loop_now() >= deadline) {
            text_add_string(problem, "this stack is already running");
            if (client.supervisor)
                text_printf(problem, ", under pid %d", client.supervisor);
            text_add_string(problem, "; see 'coppice status', 'coppice reload' and 'coppice down'");
            return false;
        }
        uv_sleep(2);
    }
    return true;
}

static bool read_persistent(struct supervisor *supervisor, struct text *problem)
{
    AUTO_TEXT struct text trouble = {0};
    supervisor->persistent = persistent_read(supervisor->options->state_folder, &trouble);
    if (!supervisor->persistent)
        text_add_string(problem, trouble.bytes);
    else if (trouble.length)
        report_warning(supervisor, NULL, "%s", trouble.bytes);
    return supervisor->persistent;
}

bool store_open(struct supervisor *supervisor, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    struct store *store = supervisor->store = xcalloc(1, sizeof *store);
    *store = (struct store){.lock_fd = -1, .journal = {.folder_fd = -1, .fd = -1}, .needs_rewrite = true};
    AUTO_FREE char *untrusted = address_prepare(folder);
    if (untrusted) {
        text_add_string(problem, untrusted);
        return false;
    }
    store->journal.folder_fd = folder_open(folder);
    if (!take_lock(store, folder, problem))
        return false;
    mkdirat(store->journal.folder_fd, "logs", 0700);
    mkdirat(store->journal.folder_fd, "pipes", 0700);
    return read_persistent(supervisor, problem);
}

void store_erase(struct supervisor *supervisor)
{
    struct journal *journal = &supervisor->store->journal;
    journal_close(journal);
    unlinkat(journal->folder_fd, JOURNAL_FILE, 0);
    unlinkat(journal->folder_fd, RECORD_FILE, 0);
}

void store_close(struct supervisor *supervisor)
{
    struct store *store = supervisor->store;
    journal_close(&store->journal);
    timer_cancel(&store->retry);
    timer_cancel(&store->persistent_retry);
    if (supervisor->persistent)
        persistent_save(supervisor->persistent);
    persistent_release(&supervisor->persistent);
    close_descriptor(&store->lock_fd);
    close_descriptor(&store->journal.folder_fd);
    free(store);
}

static struct journal_process process_of(const struct node *node)
{
    const struct invocation *invocation = node_invocation(node);
    if (!invocation || !invocation->tree.is_alive)
        return (struct journal_process){0};
    return (struct journal_process){.pid = invocation->tree.pid, .born = invocation->tree.born};
}

void store_note(struct supervisor *supervisor, const struct node *node)
{
    journal_note(&supervisor->store->journal, node, process_of(node));
}

void store_forget(struct supervisor *supervisor, const struct node *node)
{
    journal_forget(&supervisor->store->journal, node);
}

static uint64_t hash_of(const struct text *record)
{
    return hash_bytes(HASH_START, record->bytes, record->length);
}

void store_note_config(struct supervisor *supervisor)
{
    struct text *record = &supervisor->config->record;
    if (hash_of(record) == supervisor->store->record_hash)
        text_release(record);
    else
        supervisor->store->needs_rewrite = true;
}

void store_note_all(struct supervisor *supervisor)
{
    supervisor->store->needs_rewrite = true;
}

static void complain(struct supervisor *supervisor, const char *file, int error)
{
    AUTO_FREE char *path = xasprintf("%s/%s", supervisor->options->state_folder, file);
    report_unwritable(supervisor, path, error);
}

void store_save_persistent(struct supervisor *supervisor)
{
    struct timer *retry = &supervisor->store->persistent_retry;
    int error = timer_is_set(retry) ? 0 : persistent_save(supervisor->persistent);
    if (error) {
        complain(supervisor, PERSISTENT_FILE, error);
        timer_set(retry, REWRITE_RETRY_MS, timer_cancel); /* the turn in which it ends tries again */
    }
}

void store_flush(struct supervisor *supervisor)
{
    store_save_persistent(supervisor);
    int error = journal_flush(&supervisor->store->journal);
    if (error)
        complain(supervisor, JOURNAL_FILE, error);
}

static void rewrite(struct supervisor *supervisor)
{
    struct store *store = supervisor->store;
    struct text *record = &supervisor->config->record;
    int error = record->length ? file_replace(store->journal.folder_fd, RECORD_FILE, record, 0600) : 0;
    if (error) {
        complain(supervisor, RECORD_FILE, error);
        store->journal.is_behind = true;
        return;
    }
    if (record->length)
        store->record_hash = hash_of(record);
    text_release(record);
    error = journal_rewrite(&store->journal, reaper_identity(supervisor->reaper), core_root(supervisor->core),
                            process_of);
    if (error)
        complain(supervisor, JOURNAL_FILE, error);
}

static void on_retry(struct timer *timer)
{
    CONTAINER_OF(timer, struct store, retry)->needs_rewrite = true;
}

void store_sync(struct supervisor *supervisor)
{
    struct store *store = supervisor->store;
    store_flush(supervisor);
    if (store->needs_rewrite || (journal_needs_rewrite(&store->journal) && !store->journal.is_behind))
        rewrite(supervisor);
    store->needs_rewrite = false;
    if (store->journal.is_behind && !timer_is_set(&store->retry))
        timer_set(&store->retry, REWRITE_RETRY_MS, on_retry);
}

bool store_prepare_pid_record(const struct invocation *invocation, struct text *line, struct pid_record *out)
{
    return journal_prepare_pid_record(&invocation->unit->supervisor->store->journal, invocation->unit->node,
                                      line, out);
}

void store_count_pid_record(struct supervisor *supervisor, const struct pid_record *record)
{
    journal_count_pid_record(&supervisor->store->journal, record);
}
