#include "plan/host.h"

#include <errno.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/glob.h"
#include "base/unix_group.h"
#include "spec/script.h"
#include "spec/variables.h"

struct inspection {
    const struct spec *spec;
    const struct entry *entry;
    struct diag *diag;
    bool failed;
};

static bool has_job(const struct spec *spec, struct references edges)
{
    EACH_REFERENCE (edge, edges) {
        const struct service *service = spec->entries[edge->target].service;
        if (service && service_is_job(service))
            return true;
    }
    return false;
}

static void report(struct inspection *inspection, const char *what, const char *name, const char *problem,
                   bool could_be_made)
{
    const struct entry *entry = inspection->entry;
    if (could_be_made &&
        (has_job(inspection->spec, entry->depends_on) || has_job(inspection->spec, entry->after))) {
        diag_warning(inspection->diag, entry->at, "'%s': %s '%s' %s, unless a job before it makes it",
                     entry->name, what, name, problem);
    } else {
        diag_error(inspection->diag, entry->at, "'%s': %s '%s' %s", entry->name, what, name, problem);
        inspection->failed = true;
    }
}

static const char *search_path(const struct spec *spec, const struct service *service)
{
    const char *path = variables_get(service->env, "PATH");
    if (!path)
        path = getenv("PATH");
    if (!path)
        path = variables_get(service_dotenv(spec, service), "PATH");
    return path ? path : DEFAULT_PATH;
}

/* 0, or the errno with which exec would fail. */
static int try_program(const char *dir, const char *path)
{
    AUTO_FREE char *full = *path == '/' ? xstrdup(path) : xasprintf("%s/%s", dir, path);
    struct stat info;
    if (stat(full, &info) < 0)
        return errno == EACCES ? EACCES : ENOENT;
    return S_ISREG(info.st_mode) && access(full, X_OK) == 0 ? 0 : EACCES;
}

static bool is_on_path(const char *path, const char *dir, const char *program)
{
    for (const char *end;; path = end + 1) {
        end = strchrnul(path, ':');
        AUTO_FREE char *candidate =
            xasprintf("%.*s%s%s", (int)(end - path), path, end > path ? "/" : "", program);
        if (try_program(dir, candidate) == 0)
            return true;
        if (!*end)
            return false;
    }
}

static void check_command(struct inspection *inspection, const char *what, const struct command_line *command)
{
    const struct service *service = inspection->entry->service;
    AUTO_FREE char *word = command->script ? script_first_program(command->script) : NULL;
    const char *program = command->argv.count ? command->argv.items[0] : word;
    if (!program)
        return;
    if (strchr(program, '/')) {
        int error = try_program(service->dir, program);
        if (error)
            report(inspection, what, program,
                   error == ENOENT ? "does not exist" : "is not an executable file", error == ENOENT);
    } else if (!is_on_path(search_path(inspection->spec, service), service->dir, program)) {
        /* A PATH of its own may lead to a folder that is yet to be filled, as a virtualenv is. */
        report(inspection, what, program, "is not on its PATH", variables_get(service->env, "PATH") != NULL);
    }
}

static void check_user(struct inspection *inspection, const char *user)
{
    bool is_number = user[strspn(user, "0123456789")] == '\0';
    const struct passwd *account = getpwnam(user);
    if (!account && !is_number)
        report(inspection, "user", user, "does not exist", false);
    else if (geteuid() != 0 && geteuid() != (account ? account->pw_uid : strtoul(user, NULL, 10)))
        report(inspection, "user", user, "is someone else, whom only root can become", false);
}

void host_check_watch(const struct entry *entry, struct diag *diag)
{
    const struct watch *watch = entry->service ? entry->service->watch : NULL;
    for (size_t i = 0; watch && i < watch->paths.count; i++) {
        const char *path = watch->paths.items[i];
        AUTO_FREE char *start = xasprintf("%.*s", (int)glob_literal_length(path), path);
        if (*start && access(start, F_OK) < 0)
            diag_warning(diag, entry->at, "'%s' watches '%s', which %s", entry->name, start,
                         errno == EACCES ? "cannot be reached" : "does not exist");
    }
}

static void check_group(struct inspection *inspection, const char *name)
{
    gid_t gid;
    if (!unix_group_find(name, &gid))
        report(inspection, "group", name, "does not exist", false);
    else if (geteuid() != 0 && getegid() != gid)
        report(inspection, "group", name, "is not yours, so only root can take it", false);
}

bool host_check_service(const struct spec *spec, const struct entry *entry, struct diag *diag)
{
    const struct service *service = entry->service;
    if (!service)
        return true;
    struct inspection inspection = {.spec = spec, .entry = entry, .diag = diag};
    host_check_watch(entry, diag);
    if (service->attributes->user)
        check_user(&inspection, service->attributes->user);
    if (service->attributes->group)
        check_group(&inspection, service->attributes->group);

    struct stat info;
    if (stat(service->dir, &info) < 0) {
        report(&inspection, "dir", service->dir, errno == EACCES ? "cannot be entered" : "does not exist",
               errno == ENOENT);
    } else if (!S_ISDIR(info.st_mode)) {
        report(&inspection, "dir", service->dir, "is not a folder", false);
    } else {
        check_command(&inspection, "the program", &service->command);
        check_command(&inspection, "the stop_command", &service->stop->command);
        check_command(&inspection, "the readiness probe", &service->ready->command);
        check_command(&inspection, "the health check", &service->health->command);
    }
    return !inspection.failed;
}
