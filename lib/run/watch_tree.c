#include "run/watch_tree.h"

#include "base/file.h"
#include "run/gitignore.h"
#include "run/watch_filter.h"

#include <dirent.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

enum { SLICE_MS = 5 };

/* As `since`: everything there is new, however old its files are. */
#define ALL_NEW 0
#define NO_RESCAN INT64_MAX

/* A folder to scan for changes since `time`, or a file that changed at `time`. */
struct step {
    char *path;
    int64_t time;
    bool is_folder;
};

struct watch_tree {
    struct supervisor *supervisor;
    struct watch_table *table;
    struct watch_listener *listener;
    struct watch_filter filter;
    struct gitignore *git; /* NULL without `gitignore` */
    bool obeys_git, exists, needs_sweep;

    struct step *steps, *asked; /* the latter wait for git */
    size_t folders_left;        /* in both */
    struct timer slice;
    unsigned scan;
    int64_t watched_since, rescan_since;
};

static void run_slice(struct timer *timer);

static void tell(const struct watch_tree *tree, const char *path, int64_t at)
{
    tree->listener->on_change(tree->listener, path, at);
}

static void add_step(struct watch_tree *tree, const char *path, int64_t time, bool is_folder)
{
    arrput(tree->steps, ((struct step){xstrdup(path), time, is_folder}));
    tree->folders_left += is_folder;
    timer_set(&tree->slice, 0, run_slice);
}

void watch_tree_rescan(struct watch_tree *tree, int64_t since)
{
    if (since != ALL_NEW && since < tree->watched_since)
        since = tree->watched_since;
    if (since < tree->rescan_since)
        tree->rescan_since = since;
    timer_set(&tree->slice, 0, run_slice);
}

static enum glob_match match(const struct watch_tree *tree, const char *path)
{
    return strcmp(path, tree->supervisor->options->state_folder) == 0
               ? GLOB_NONE
               : watch_filter_match(&tree->filter, path);
}

/* A time in the future comes from another machine's clock, and tells nothing. */
static bool has_changed(const struct file_facts *facts, int64_t since)
{
    return since == ALL_NEW || (facts->changed_at >= since && facts->changed_at <= file_clock());
}

static int64_t time_of_change(const struct file_facts *facts, int64_t since)
{
    return since == ALL_NEW ? file_clock() : facts->changed_at;
}

static bool add_interest(struct watch_tree *tree, enum interest_kind kind, const char *path)
{
    struct interest *interest = watch_table_add(tree->table, tree, kind, path);
    if (interest)
        interest->scan = tree->scan;
    return interest;
}

struct census {
    int covered;
    bool has_news; /* some entry, covered or not, has changed */
};

static struct census scan_entries(struct watch_tree *tree, const char *folder, int64_t since)
{
    struct census census = {0};
    DIR *listing = opendir(*folder ? folder : "/");
    for (const struct dirent *entry; listing && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        struct file_facts facts;
        if (strcmp(name, ".") == 0 || strcmp(name, "..") == 0 || !file_examine(dirfd(listing), name, &facts))
            continue;
        AUTO_FREE char *path = xasprintf("%s/%s", folder, name);
        enum glob_match matched = match(tree, path);
        census.covered += matched == GLOB_WHOLE;
        census.has_news |= has_changed(&facts, since);
        if (facts.is_folder && matched != GLOB_NONE)
            add_step(tree, path, since, true);
        if (facts.is_folder || matched != GLOB_WHOLE)
            continue;
        if (facts.is_mount)
            add_interest(tree, INTEREST_MOUNT, path);
        if (has_changed(&facts, since))
            add_step(tree, path, time_of_change(&facts, since), false);
    }
    if (listing)
        closedir(listing);
    return census;
}

static void scan_folder(struct watch_tree *tree, const char *folder, int64_t since)
{
    struct interest *interest = watch_table_add(tree->table, tree, INTEREST_CONTENTS, folder);
    struct file_facts facts;
    if (!interest || !file_examine(AT_FDCWD, *folder ? folder : "/", &facts))
        return;
    int covered_before = interest->entries;
    bool is_touched = has_changed(&facts, since), is_covered = match(tree, folder) == GLOB_WHOLE;
    if (is_touched && !interest->scan && tree->scan > 1) /* it has been made, or moved here */
        since = ALL_NEW;
    interest->scan = tree->scan;

    struct census census = scan_entries(tree, folder, since);
    interest = watch_table_add(tree->table, tree, INTEREST_CONTENTS, folder);
    if (interest)
        interest->entries = census.covered;
    /* A deletion shows only in the folder's own time. */
    bool has_lost_entry =
        covered_before == UNSET ? is_covered && !census.has_news : census.covered < covered_before;
    if (since == ALL_NEW ? is_covered : is_touched && has_lost_entry)
        tell(tree, folder, time_of_change(&facts, since));
}

static void take_step(struct watch_tree *tree, struct step step)
{
    enum git_answer answer = tree->obeys_git && path_below(tree->filter.wanted.real, step.path)
                                 ? gitignore_check(tree->git, step.path)
                                 : GIT_KEPT;
    if (answer == GIT_ASKED) {
        arrput(tree->asked, step);
        return;
    }
    AUTO_FREE char *path = step.path;
    if (!step.is_folder) {
        if (answer == GIT_KEPT)
            tell(tree, path, step.time);
        return;
    }
    tree->folders_left--;
    /* The answer depends on its being a folder when git looked. */
    if (tree->obeys_git && path_below(tree->filter.wanted.real, path))
        gitignore_forget(tree->git, path);
    /* Whoever names an ignored folder wants what is in it. */
    if (answer == GIT_IGNORED && strcmp(path, tree->filter.wanted.real) == 0)
        tree->obeys_git = false;
    if (answer == GIT_KEPT || !tree->obeys_git)
        scan_folder(tree, path, step.time);
}

static void resume_asked(void *context)
{
    struct watch_tree *tree = context;
    EACH (step, tree->asked)
        arrput(tree->steps, step);
    arrfree(tree->asked);
    timer_set(&tree->slice, 0, run_slice);
}

/* The nearest folder above that exists tells when the path is made, replaced or written. */
static void watch_from_above(struct watch_tree *tree, const char *target)
{
    AUTO_FREE char *path = xstrdup(target);
    while (*path && !add_interest(tree, INTEREST_ENTRY, path))
        *strrchr(path, '/') = '\0';
}

static void watch_gitignores_above(struct watch_tree *tree, const char *top)
{
    AUTO_FREE char *folder = xstrdup(tree->filter.wanted.real);
    while (strlen(folder) > strlen(top)) {
        *strrchr(folder, '/') = '\0';
        AUTO_FREE char *path = xasprintf("%s/.gitignore", folder);
        add_interest(tree, INTEREST_GITIGNORE, path);
    }
}

static void begin_scan(struct watch_tree *tree)
{
    const struct split_glob *wanted = &tree->filter.wanted;
    int64_t since = tree->rescan_since;
    tree->rescan_since = NO_RESCAN;
    tree->needs_sweep = tree->scan++ > 0;
    watch_filter_resolve(&tree->filter);
    watch_from_above(tree, wanted->written);
    watch_from_above(tree, wanted->real);

    struct file_facts facts = {0};
    bool existed = tree->exists, is_covered = match(tree, wanted->real) == GLOB_WHOLE;
    tree->exists = file_examine(AT_FDCWD, *wanted->real ? wanted->real : "/", &facts);
    tree->obeys_git = tree->git && facts.is_folder;
    if (tree->obeys_git) {
        watch_gitignores_above(tree, gitignore_reset(tree->git, wanted->real));
        resume_asked(tree);
    }
    if (facts.is_folder && match(tree, wanted->real) != GLOB_NONE)
        add_step(tree, wanted->real, since, true);
    if (facts.is_folder || !is_covered)
        return;
    if (facts.is_mount)
        add_interest(tree, INTEREST_MOUNT, wanted->real);
    if (tree->exists ? has_changed(&facts, since) : existed)
        tell(tree, wanted->written, tree->exists ? time_of_change(&facts, since) : file_clock());
}

static void on_removal(const struct interest *interest)
{
    if (interest->entries > 0 && access(interest->path, F_OK) < 0)
        tell(interest->tree, interest->path, file_clock());
}

bool watch_tree_is_busy(const struct watch_tree *tree)
{
    return arrlen(tree->steps) || arrlen(tree->asked) || tree->rescan_since != NO_RESCAN;
}

static void run_slice(struct timer *timer)
{
    struct watch_tree *tree = CONTAINER_OF(timer, struct watch_tree, slice);
    millis deadline = loop_now() + SLICE_MS;
    if (!tree->folders_left && tree->rescan_since != NO_RESCAN)
        begin_scan(tree);
    while (arrlen(tree->steps) && loop_now() < deadline)
        take_step(tree, arrpop(tree->steps));
    if (!tree->folders_left && tree->needs_sweep) {
        tree->needs_sweep = false;
        watch_table_sweep(tree->table, tree, tree->scan, on_removal);
    }

    bool can_go_on = arrlen(tree->steps) || (!tree->folders_left && tree->rescan_since != NO_RESCAN);
    timer_set(&tree->slice, can_go_on ? 0 : FOREVER, run_slice);
    if (watch_tree_is_busy(tree))
        return;
    arrfree(tree->steps);
    if (tree->git)
        gitignore_trim(tree->git);
    tree->listener->on_idle(tree->listener);
}

static void take_change_of_contents(struct interest *interest, const struct file_change *change)
{
    struct watch_tree *tree = interest->tree;
    AUTO_FREE char *path = xasprintf("%s/%s", interest->path, change->name);
    enum glob_match matched = match(tree, path);
    bool has_come = change->kind == FILE_APPEARED, has_gone = change->kind & (FILE_DELETED | FILE_MOVED_AWAY);
    if (matched == GLOB_WHOLE && interest->entries != UNSET)
        interest->entries += has_come - has_gone;
    if (tree->git && strcmp(change->name, ".gitignore") == 0)
        watch_tree_rescan(tree, file_clock());
    /* That a folder has gone is told by its own watch, which an ignored one does not have. */
    if (change->is_folder ? has_come && matched != GLOB_NONE : matched == GLOB_WHOLE)
        add_step(tree, path, change->is_folder ? ALL_NEW : file_clock(), change->is_folder);
}

static void take_change_of_entry(const struct interest *interest, const struct file_change *change)
{
    struct watch_tree *tree = interest->tree;
    const struct split_glob *wanted = &tree->filter.wanted;
    bool is_target =
        strcmp(interest->path, wanted->written) == 0 || strcmp(interest->path, wanted->real) == 0;
    bool is_covered = is_target && match(tree, wanted->real) == GLOB_WHOLE;
    if (is_covered)
        tell(tree, interest->path, file_clock());
    if (change->kind & (FILE_APPEARED | FILE_DELETED | FILE_MOVED_AWAY))
        watch_tree_rescan(tree, change->kind == FILE_APPEARED && !is_covered ? ALL_NEW : file_clock());
}

void watch_tree_take_change(struct interest *interest, const struct file_change *change)
{
    struct watch_tree *tree = interest->tree;
    if (interest->kind == INTEREST_MOUNT) {
        add_step(tree, interest->path, file_clock(), false);
    } else if (change->kind & WATCHED_FOLDER_GONE) {
        if (interest->kind == INTEREST_CONTENTS && match(tree, interest->path) == GLOB_WHOLE)
            tell(tree, interest->path, file_clock());
        if (interest->kind != INTEREST_CONTENTS || change->kind == WATCHED_FOLDER_MOVED)
            watch_tree_rescan(tree, file_clock());
    } else if (interest->kind == INTEREST_CONTENTS) {
        if (*change->name)
            take_change_of_contents(interest, change);
    } else if (strcmp(change->name, strrchr(interest->path, '/') + 1) == 0) {
        if (interest->kind == INTEREST_ENTRY)
            take_change_of_entry(interest, change);
        else
            watch_tree_rescan(tree, file_clock());
    }
}

struct watch_tree *watch_tree_open(struct supervisor *supervisor, struct watch_table *table,
                                   const struct watch *watch, const char *path, int64_t since,
                                   struct watch_listener *listener)
{
    struct watch_tree *tree = xcalloc(1, sizeof *tree);
    *tree = (struct watch_tree){
        .supervisor = supervisor, .table = table, .listener = listener, .watched_since = since};
    tree->rescan_since = tree->watched_since;
    watch_filter_init(&tree->filter, path, watch->ignore);
    if (watch->gitignore)
        tree->git = gitignore_open(supervisor, resume_asked, tree);
    timer_set(&tree->slice, 0, run_slice);
    return tree;
}

void watch_tree_close(struct watch_tree *tree)
{
    resume_asked(tree);
    EACH (step, tree->steps)
        free(step.path);
    arrfree(tree->steps);
    timer_cancel(&tree->slice);
    gitignore_close(tree->git);
    watch_filter_release(&tree->filter);
    free(tree);
}
