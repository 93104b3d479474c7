#include "proc/helper_process.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>

#include "proc/reaper.h"

struct helper_process {
    struct process_tree tree;
    struct label name;
    helper_callback *on_done;
    void *context;
};

static void on_end(struct process_tree *tree)
{
    struct helper_process ended = *CONTAINER_OF(tree, struct helper_process, tree);
    free(CONTAINER_OF(tree, struct helper_process, tree));
    if (ended.on_done)
        ended.on_done(ended.context, ended.tree.status);
}

static struct helper_process *new_helper(helper_callback *on_done, void *context)
{
    struct helper_process *helper = xcalloc(1, sizeof *helper);
    *helper = (struct helper_process){.tree = {.role = "errand", .name = helper->name.text, .on_end = on_end},
                                      .on_done = on_done,
                                      .context = context};
    return helper;
}

struct helper_process *helper_start(struct reaper *reaper, const struct spawn_request *request,
                                    helper_callback *on_done, void *context, struct text *problem)
{
    struct helper_process *helper = new_helper(on_done, context);
    /* An earlier reaper's helpers may still be running, under names of their own. */
    snprintf(helper->name.text, sizeof helper->name.text, "%jd-%ju", (intmax_t)reaper->opened_at,
             (uintmax_t)reaper->trees_begun);
    process_tree_begin(&helper->tree, reaper);
    if (!process_tree_spawn(&helper->tree, request, problem)) {
        free(helper);
        return NULL;
    }
    process_tree_register(&helper->tree);
    return helper;
}

void helper_kill(struct helper_process *helper)
{
    process_tree_kill(&helper->tree);
}

void helper_cancel(struct helper_process **helper)
{
    if (!*helper)
        return;
    (*helper)->on_done = NULL;
    helper_kill(*helper);
    *helper = NULL;
}

void helper_release(struct helper_process **helper)
{
    if (*helper)
        process_tree_release(&(*helper)->tree);
    free(*helper);
    *helper = NULL;
}

struct helper_process **helpers_list(const struct reaper *reaper)
{
    struct helper_process **helpers = NULL;
    for (ptrdiff_t index = 0; index < hmlen(reaper->children); index++)
        if (reaper->children[index].value->on_end == on_end)
            arrput(helpers, CONTAINER_OF(reaper->children[index].value, struct helper_process, tree));
    return helpers;
}

struct helper_identity helper_identify(const struct helper_process *helper)
{
    return helper ? (struct helper_identity){xstrdup(helper->name.text), helper->tree.pid, helper->tree.born}
                  : (struct helper_identity){0};
}

struct helper_process *helper_resume(struct reaper *reaper, struct helper_identity identity,
                                     helper_callback *on_done, void *context)
{
    if (identity.pid <= 1 || !identity.name || hmgeti(reaper->children, identity.pid) >= 0)
        return NULL;
    struct helper_process *helper = new_helper(on_done, context);
    snprintf(helper->name.text, sizeof helper->name.text, "%s", identity.name);
    process_tree_resume(&helper->tree, reaper,
                        (struct process_identity){identity.pid, identity.born, false, -1});
    return helper;
}

struct label status_format(int status)
{
    struct label label = {"exited, and its status is unknown"};
    if (status != STATUS_UNKNOWN && WIFSIGNALED(status))
        snprintf(label.text, sizeof label.text, "was killed by signal %.20s",
                 signal_format(WTERMSIG(status)).text);
    else if (status != STATUS_UNKNOWN)
        snprintf(label.text, sizeof label.text, "exited with code %d", WEXITSTATUS(status));
    return label;
}
