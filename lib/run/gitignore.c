#include "run/gitignore.h"

#include "base/file.h"
#include "proc/helper_process.h"
#include "run/report.h"
#include "spec/script.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum { TIMEOUT_MS = 30000, ANSWERS_KEPT = 1024 };

struct gitignore {
    struct supervisor *supervisor;
    void (*on_answers)(void *context);
    void *context;
    char *top; /* "" for the root folder */
    bool is_repository, has_warned;

    struct {
        char *key; /* below `top`, from its slash on */
        enum git_answer value;
    } * answers;
    struct text unsent, sent; /* each question is a dot, a key and a NUL */
    struct helper_process *helper;
    int output_fd;
    struct timer timer; /* to start git, or to give up on it */
};

#define EACH_QUESTION(each, text)                                                                            \
    for (const char *(each) = (text).bytes; (size_t)((each) - (text).bytes) < (text).length;                 \
         (each) += strlen(each) + 1)

static void start(struct timer *timer);

static void conclude(struct gitignore *git, const char *problem)
{
    if (problem && !git->has_warned)
        report_warning(git->supervisor, NULL,
                       "cannot apply .gitignore in %s/, so 'watch' has only its 'ignore' there: %s", git->top,
                       problem);
    git->has_warned |= problem != NULL;
    EACH_QUESTION(question, git->sent)
    shput(git->answers, question + 1, GIT_KEPT);
    text_release(&git->sent);

    AUTO_TEXT struct text ignored = {0};
    for (ssize_t count; (count = read(git->output_fd, text_reserve(&ignored, BUFSIZ), BUFSIZ)) > 0;)
        text_resize(&ignored, ignored.length + (size_t)count);
    text_resize(&ignored, ignored.length);
    close_descriptor(&git->output_fd);
    EACH_QUESTION(question, ignored)
    shput(git->answers, question + 1, GIT_IGNORED);

    timer_set(&git->timer, git->unsent.length ? 0 : FOREVER, start);
    git->on_answers(git->context);
}

static void on_git_exit(void *context, int status)
{
    struct gitignore *git = context;
    git->helper = NULL;
    AUTO_FREE char *problem = xasprintf("git check-ignore %s", status_format(status).text);
    /* 1 means that none is ignored. */
    conclude(git, WIFEXITED(status) && WEXITSTATUS(status) <= 1 ? NULL : problem);
}

static void on_timeout(struct timer *timer)
{
    helper_kill(CONTAINER_OF(timer, struct gitignore, timer)->helper);
}

/* git reads .gitignore only with a repository, so a folder that has none borrows an empty one. */
static const char *empty_repository(const char *state_folder, struct arena *arena)
{
    const char *folder = arena_printf(arena, "%s/empty.git", state_folder);
    const char *head = arena_printf(arena, "%s/HEAD", folder);
    if (access(head, F_OK) < 0) {
        AUTO_TEXT struct text branch = {0};
        text_add_string(&branch, "ref: refs/heads/main\n");
        folder_make(arena_printf(arena, "%s/objects", folder), 0700);
        folder_make(arena_printf(arena, "%s/refs", folder), 0700);
        file_replace(AT_FDCWD, head, &branch, 0600);
    }
    return folder;
}

/* Only what leads git to its settings: a GIT_DIR, as in a hook, would lead it to another repository. */
static const char **environment_for(const struct gitignore *git, struct arena *arena)
{
    static const char *const inherited[] = {"PATH", "HOME", "XDG_CONFIG_HOME"};
    const char **env = NULL;
    for (size_t index = 0; index < COUNT_OF(inherited); index++) {
        if (getenv(inherited[index]))
            arrput(env, arena_printf(arena, "%s=%s", inherited[index], getenv(inherited[index])));
    }
    if (!git->is_repository) {
        arrput(env, arena_printf(arena, "GIT_DIR=%s",
                                 empty_repository(git->supervisor->options->state_folder, arena)));
        arrput(env, "GIT_WORK_TREE=.");
    }
    arrput(env, NULL);
    return env;
}

/* Its input and output are files, so that neither side ever waits for the other. */
static void spawn_git(struct gitignore *git, struct text *problem)
{
    AUTO(arena_release) struct arena arena = {0};
    const char *folder = git->supervisor->options->state_folder;
    const char *input = arena_printf(&arena, "%s/git.in", folder),
               *output = arena_printf(&arena, "%s/git.out", folder);
    int error = file_replace(AT_FDCWD, input, &git->sent, 0600);
    if (!error)
        error = file_replace(AT_FDCWD, output, &(struct text){0}, 0600);
    AUTO_CLOSE int input_fd = error ? -1 : open(input, O_RDONLY | O_CLOEXEC);
    git->output_fd = input_fd < 0 ? -1 : open(output, O_RDONLY | O_CLOEXEC);
    if (git->output_fd < 0) {
        text_printf(problem, "cannot write in %s: %s", folder, strerror(error ? -error : errno));
    } else {
        AUTO_ARRAY const char **env = environment_for(git, &arena);
        struct spawn_request request = {
            .argv = (const char *[]){"git", "check-ignore", "--no-index", "--stdin", "-z", NULL},
            .env = env,
            .search_path = getenv("PATH") ? getenv("PATH") : DEFAULT_PATH,
            .dir = *git->top ? git->top : "/",
            .input_fd = input_fd,
            .output = output,
            .hides_errors = true};
        git->helper = helper_start(git->supervisor->reaper, &request, on_git_exit, git, problem);
    }
    unlink(input);
    unlink(output);
}

static void start(struct timer *timer)
{
    struct gitignore *git = CONTAINER_OF(timer, struct gitignore, timer);
    AUTO_TEXT struct text problem = {0};
    if (core_is_stopping(git->supervisor->core))
        return;
    git->sent = git->unsent;
    git->unsent = (struct text){0};
    spawn_git(git, &problem);
    if (git->helper)
        timer_set(&git->timer, TIMEOUT_MS, on_timeout);
    else
        conclude(git, text_string(&problem));
}

enum git_answer gitignore_check(struct gitignore *git, const char *path)
{
    const char *key = path + strlen(git->top);
    if (!*key)
        return GIT_KEPT;
    if (shgeti(git->answers, key) < 0) {
        shput(git->answers, key, GIT_ASKED);
        text_add_string(&git->unsent, ".");
        text_add(&git->unsent, key, strlen(key) + 1);
        if (!git->helper)
            timer_set(&git->timer, 0, start);
    }
    return shget(git->answers, key);
}

void gitignore_forget(struct gitignore *git, const char *path)
{
    (void)shdel(git->answers, path + strlen(git->top));
}

static void forget_all(struct gitignore *git)
{
    helper_cancel(&git->helper);
    timer_cancel(&git->timer);
    close_descriptor(&git->output_fd);
    text_release(&git->unsent);
    text_release(&git->sent);
    shfree(git->answers);
    sh_new_strdup(git->answers);
}

void gitignore_trim(struct gitignore *git)
{
    if (shlen(git->answers) > ANSWERS_KEPT)
        forget_all(git);
}

/* The nearest folder, from this one up, that has a .git; or NULL. */
static char *find_repository(const char *folder)
{
    AUTO_FREE char *top = xstrdup(folder);
    for (char *end = top + strlen(top); end; end = strrchr(top, '/')) {
        *end = '\0';
        AUTO_FREE char *marker = xasprintf("%s/.git", top);
        if (access(marker, F_OK) == 0)
            return xstrdup(top);
    }
    return NULL;
}

const char *gitignore_reset(struct gitignore *git, const char *folder)
{
    forget_all(git);
    free(git->top);
    git->top = find_repository(folder);
    git->is_repository = git->top != NULL;
    if (!git->top) {
        AUTO_FREE char *stack = path_absolute(supervisor_spec(git->supervisor)->folder);
        git->top = xstrdup(path_below(stack, folder) && stack[1] ? stack : folder);
    }
    return git->top;
}

struct gitignore *gitignore_open(struct supervisor *supervisor, void (*on_answers)(void *context),
                                 void *context)
{
    struct gitignore *git = xcalloc(1, sizeof *git);
    *git = (struct gitignore){
        .supervisor = supervisor, .on_answers = on_answers, .context = context, .output_fd = -1};
    return git;
}

void gitignore_close(struct gitignore *git)
{
    if (!git)
        return;
    forget_all(git);
    shfree(git->answers);
    free(git->top);
    free(git);
}
