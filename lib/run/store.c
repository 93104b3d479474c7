#include "run/store.h"

#include "base/file.h"
#include "base/hash.h"
#include "control/address.h"
#include "control/client.h"
#include "control/guard.h"
#include "loop/paths.h"
#include "run/persistent.h"
#include "run/release.h"
#include "run/report.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>
#include <uv.h>

enum { LOCK_TIMEOUT_MS = 5000, REWRITE_RETRY_MS = 5000 };

/* With those that a kill leaves in the middle of file_replace. */
static const char *const files_of_a_run[] = {JOURNAL_FILE, RECORD_FILE, JOURNAL_FILE ".new",
                                             RECORD_FILE ".new"};

struct store {
    int lock_fd, guard_fd;
    int record_fd; /* so that the record can be copied if it is deleted */
    bool is_accounted_for;
    struct journal journal;
    uint64_t record_hash; /* of the one on disk */
    bool needs_rewrite;
    struct timer retry, persistent_retry;
};

/* Locks the file that has the name now, and makes the folder if necessary. Returns 0, -EWOULDBLOCK if another
 * holds the lock, or another negative errno with the reason in `problem`. */
static int lock_folder(struct store *store, const char *folder, struct text *problem)
{
    AUTO_FREE char *untrusted = address_prepare(folder), *path = xasprintf("%s/lock", folder);
    if (untrusted) {
        text_add_string(problem, untrusted);
        return -EPERM;
    }
    bool is_held = path_leads_to(path, store->lock_fd);
    AUTO_CLOSE int folder_fd = folder_open(folder);
    AUTO_CLOSE int lock_fd = folder_fd < 0 ? -1
                             : is_held     ? fcntl(store->lock_fd, F_DUPFD_CLOEXEC, 0)
                                           : openat(folder_fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (lock_fd < 0 || flock(lock_fd, LOCK_EX | LOCK_NB) < 0) {
        int error = errno;
        if (error != EWOULDBLOCK)
            text_printf(problem, "cannot lock %s: %s", path, strerror(error));
        return -error;
    }
    close_descriptor(&store->lock_fd);
    close_descriptor(&store->journal.folder_fd);
    store->lock_fd = take_descriptor(&lock_fd);
    store->journal.folder_fd = take_descriptor(&folder_fd);
    return 0;
}

static int try_locks(struct store *store, const char *folder, struct text *problem)
{
    int guard = guard_take(folder);
    if (guard == -EBUSY)
        return -EWOULDBLOCK;
    store->guard_fd = guard < 0 ? -1 : guard;
    int error = lock_folder(store, folder, problem);
    if (error)
        close_descriptor(&store->guard_fd);
    return error;
}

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
    millis deadline = loop_now() + LOCK_TIMEOUT_MS;
    for (int error; (error = try_locks(store, folder, problem));) {
        if (error != -EWOULDBLOCK)
            return false;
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

static void remove_pipes(const struct supervisor *supervisor, bool links_only)
{
    AUTO_FREE char *path = xasprintf("%s/pipes", supervisor->options->state_folder);
    DIR *pipes = opendir(path);
    if (!pipes)
        return;
    for (const struct dirent *entry; (entry = readdir(pipes));)
        if (entry->d_type != DT_DIR && (!links_only || entry->d_type == DT_LNK))
            unlinkat(dirfd(pipes), entry->d_name, 0);
    closedir(pipes);
}

static void make_subfolders(const struct store *store)
{
    mkdirat(store->journal.folder_fd, "logs", 0700);
    mkdirat(store->journal.folder_fd, "pipes", 0700);
}

static struct store *new_store(struct supervisor *supervisor)
{
    struct store *store = supervisor->store = xcalloc(1, sizeof *store);
    *store = (struct store){.lock_fd = -1,
                            .guard_fd = -1,
                            .record_fd = -1,
                            .journal = {.folder_fd = -1, .fd = -1},
                            .needs_rewrite = true};
    return store;
}

void store_carry(struct supervisor *supervisor, struct handover stack, int guard_fd)
{
    struct store *store = stack.is_taking ? new_store(supervisor) : supervisor->store;
    store->lock_fd = handover_descriptor(stack, "lock_fd", store->lock_fd);
    guard_fd = handover_descriptor(stack, "guard_fd", guard_fd);
    if (stack.is_taking)
        store->guard_fd = guard_fd;
}

bool store_resume(struct supervisor *supervisor, struct text *problem)
{
    /* If the folder has just been removed, repair.c makes it again. */
    supervisor->store->journal.folder_fd = folder_open(supervisor->options->state_folder);
    return read_persistent(supervisor, problem);
}

bool store_open(struct supervisor *supervisor, struct text *problem)
{
    const char *folder = supervisor->options->state_folder;
    struct store *store = new_store(supervisor);
    if (!take_lock(store, folder, problem))
        return false;
    /* A clean exit leaves `pipes` empty, and this tells so in one call. */
    store->is_accounted_for = unlinkat(store->journal.folder_fd, "pipes", AT_REMOVEDIR) == 0;
    if (!store->is_accounted_for) {
        remove_pipes(supervisor, true); /* a link leads to a descriptor of the last supervisor */
        store->is_accounted_for = faccessat(store->journal.folder_fd, JOURNAL_FILE, F_OK, 0) == 0;
    }
    make_subfolders(store);
    return read_persistent(supervisor, problem);
}

bool store_is_accounted_for(const struct supervisor *supervisor)
{
    return supervisor->store->is_accounted_for;
}

void store_mark_unaccounted(struct supervisor *supervisor)
{
    unlinkat(supervisor->store->journal.folder_fd, "pipes", AT_REMOVEDIR);
}

int store_hand_over_guard(struct supervisor *supervisor)
{
    return take_descriptor(&supervisor->store->guard_fd);
}

static bool is_in_place(const struct supervisor *supervisor, const char *name, int fd)
{
    AUTO_FREE char *path = xasprintf("%s/%s", supervisor->options->state_folder, name);
    return fd < 0 || path_leads_to(path, fd);
}

bool store_is_in_place(const struct supervisor *supervisor)
{
    const struct store *store = supervisor->store;
    return is_in_place(supervisor, "lock", store->lock_fd) &&
           is_in_place(supervisor, JOURNAL_FILE, store->journal.fd) &&
           is_in_place(supervisor, RECORD_FILE, store->record_fd);
}

bool store_reopen(struct supervisor *supervisor, struct text *problem)
{
    struct store *store = supervisor->store;
    int error = lock_folder(store, supervisor->options->state_folder, problem);
    if (error == -EWOULDBLOCK)
        text_add_string(problem, "another supervisor has taken it, so the stack may be running twice");
    if (error)
        return false;
    make_subfolders(store);
    struct text *record = &supervisor->config->record;
    AUTO_FREE char *old_record = path_of_descriptor(getpid(), store->record_fd);
    if (!record->length && file_read(AT_FDCWD, old_record, SIZE_MAX, record) < 0)
        text_release(record);
    persistent_mark_changed(supervisor->persistent);
    store->needs_rewrite = true;
    return true;
}

bool store_has_files_of_a_run(const char *state_folder)
{
    for (size_t index = 0; index < COUNT_OF(files_of_a_run); index++) {
        AUTO_FREE char *path = xasprintf("%s/%s", state_folder, files_of_a_run[index]);
        if (access(path, F_OK) == 0)
            return true;
    }
    return false;
}

void store_erase(struct supervisor *supervisor)
{
    struct journal *journal = &supervisor->store->journal;
    journal_close(journal);
    /* The journal goes first, since it is of no use without the record. */
    remove_pipes(supervisor, false);
    for (size_t index = 0; index < COUNT_OF(files_of_a_run); index++)
        unlinkat(journal->folder_fd, files_of_a_run[index], 0);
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
    close_descriptor(&store->record_fd);
    close_descriptor(&store->guard_fd);
    close_descriptor(&store->lock_fd);
    close_descriptor(&store->journal.folder_fd);
    free(store);
}

static struct journal_process process_of(const struct invocation *invocation)
{
    if (!invocation)
        return (struct journal_process){0};
    const struct process_tree *tree = &invocation->tree;
    return (struct journal_process){.pid = tree->is_alive ? tree->pid : 0,
                                    .born = tree->born,
                                    .slot = invocation->slot == invocation->unit->slots[1]};
}

static struct journal_processes processes_of(const struct node *node)
{
    return (struct journal_processes){
        process_of(node_invocation(node)),
        process_of(unit_find_invocation(node->user, node->actual.previous.invocation))};
}

int store_copy(const struct supervisor *supervisor, struct text *record, struct text *journal)
{
    const struct text *unwritten = &supervisor->config->record;
    AUTO_FREE char *written = path_of_descriptor(getpid(), supervisor->store->record_fd);
    text_add(record, text_string(unwritten), unwritten->length);
    int error = record->length ? 0 : file_read(AT_FDCWD, written, SIZE_MAX, record);
    return error ? error
                 : journal_compose(journal, reaper_identity(supervisor->reaper), core_root(supervisor->core),
                                   processes_of, true);
}

bool store_owes_persistent(const struct supervisor *supervisor)
{
    return timer_is_set(&supervisor->store->persistent_retry);
}

void store_note(struct supervisor *supervisor, const struct node *node)
{
    journal_note(&supervisor->store->journal, node, processes_of(node));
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
    release_publish(supervisor);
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
        timer_set(retry, REWRITE_RETRY_MS, timer_cancel); /* the iteration in which it ends tries again */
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
    if (record->length) {
        store->record_hash = hash_of(record);
        close_descriptor(&store->record_fd);
        store->record_fd = openat(store->journal.folder_fd, RECORD_FILE, O_RDONLY | O_CLOEXEC);
        if (supervisor->options->keeps_last_good &&
            (error = file_replace(store->journal.folder_fd, LAST_GOOD_FILE, record, 0600)))
            complain(supervisor, LAST_GOOD_FILE, error);
    }
    text_release(record);
    error = journal_rewrite(&store->journal, reaper_identity(supervisor->reaper), core_root(supervisor->core),
                            processes_of);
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
                                      processes_of(invocation->unit->node), line, out);
}

void store_count_pid_record(struct supervisor *supervisor, const struct pid_record *record)
{
    journal_count_pid_record(&supervisor->store->journal, record);
}
