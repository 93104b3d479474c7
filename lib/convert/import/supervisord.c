#include <glob.h>
#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/import/formats.h"
#include "convert/import/instances.h"
#include "convert/import/lines.h"
#include "convert/import/shell.h"
#include "convert/import/supervisord_values.h"
#include "convert/import/template_string.h"

#define SPACES " \t\n"
enum { DEFAULT_PRIORITY = 999, DEFAULT_STOP_WAIT = 10000 };

static const struct hint hints[] = {
    {"*logfile*", OWN_LOGS},
    {"childlogdir", OWN_LOGS},
    {"*_syslog", OWN_LOGS},
    {"startretries", "coppice backs off and keeps trying; see 'max_restarts' and 'on_limit'"},
    {"minfds", "see 'limits'"},
    {"minprocs", "see 'limits'"},
    {0},
};

/* A program or a group, in the order that `priority` gives. */
struct ranked {
    struct model_services services; /* the program's instances, or the group */
    int priority;
    struct position at;
};

struct group_section {
    struct model_service *group;
    struct ranked *members; /* a growing array */
};

struct membership {
    const char *key; /* the program */
    size_t group;
    struct position at;
    bool is_defined;
};

struct reader {
    struct model *model;
    struct ini ini;
    const char *user, *folder, *umask;
    bool has_dependent_startup, lacks_include;
    struct ranked *top; /* growing arrays */
    struct group_section *groups;
    struct membership *memberships; /* a string map */
};

bool supervisord_recognise(const struct text *contents)
{
    static const char *const starts[] = {
        "[program:", "[supervisord]", "[group:", "[include]", "[eventlistener:", "[fcgi-program:"};
    struct lines lines = lines_open("", contents);
    for (bool is_first = true; lines_next(&lines, ";#"); is_first = false) {
        for (size_t i = 0; i < COUNT_OF(starts); i++)
            if (strncmp(lines.start, starts[i], strlen(starts[i])) == 0)
                return true;
        if (is_first && *lines.start != '[' && !memchr(lines.start, '=', lines.length))
            break;
    }
    return false;
}

static struct section section_of(struct reader *reader, struct ini_section *own)
{
    return (struct section){reader->model, own, .defaults = shgetp_null(reader->ini.sections, "DEFAULT")};
}

/* What follows `kind:` in the section's name, or NULL. */
static const char *name_after(const struct ini_section *section, const char *kind)
{
    size_t length = strlen(kind);
    if (strncmp(section->key, kind, length) != 0 || section->key[length] != ':')
        return NULL;
    return section->key + length + 1 + strspn(section->key + length + 1, SPACES);
}

static bool find_files(struct model *model, const char *pattern, struct position at, glob_t *found)
{
    return !model->request->contents &&
           glob(model_join(model, model_folder_of(model, at.file), pattern), 0, NULL, found) == 0;
}

/* A file that is meant for another machine often has its included folder beside it. */
static bool find_included(struct model *model, const char *pattern, struct position at, glob_t *found)
{
    if (find_files(model, pattern, at, found))
        return true;
    for (const char *slash = *pattern == '/' ? pattern : NULL;
         slash && strchr(slash + 1, '/') && model_count_work(model, strlen(slash));
         slash = strchr(slash + 1, '/')) {
        globfree(found);
        if (find_files(model, slash + 1, at, found)) {
            diag_warning(model->diag, at, "no file matches '%s', so '%s' beside this file is read", pattern,
                         slash + 1);
            return true;
        }
    }
    diag_warning(model->diag, at, "no file matches '%s'; to add those files, name them after this one",
                 pattern);
    return false;
}

/* As in supervisord, an included file includes no others. */
static void read_includes(struct reader *reader)
{
    struct model *model = reader->model;
    struct section section = section_of(reader, shgetp_null(reader->ini.sections, "include"));
    const struct ini_option *files = section.own ? option_raw(&section, "files") : NULL;
    if (!files)
        return;
    struct position at = files->at;
    struct strings patterns = option_list(&section, "files", SPACES);
    for (size_t i = 0; i < patterns.count; i++) {
        AUTO(globfree) glob_t found = {0};
        reader->lacks_include |= !find_included(model, patterns.items[i], at, &found);
        for (size_t j = 0; j < found.gl_pathc; j++)
            ini_read(model, &reader->ini, arena_strdup(&model->arena, found.gl_pathv[j]), at);
    }
    files = shgetp(shgetp(reader->ini.sections, "include")->options, "files");
    if (!files->used && strcmp(files->at.file, at.file) != 0)
        diag_warning(model->diag, files->at, "'files' is left out: an included file includes no others");
}

static const char *option_user(const struct section *section)
{
    struct scalar user = option(section, "user");
    const char *name = user.template_string && *user.template_string ? user.template_string : NULL;
    return name && template_string_is_one_variable(name)
               ? template_string_freeze(section->model, name, "user", user.at)
               : name;
}

static const char *option_umask(const struct section *section, const char *fallback)
{
    const char *mask = scalar_text(section->model, option(section, "umask"));
    return !mask ? fallback : strncmp(mask, "0o", 2) == 0 ? mask + 2 : mask;
}

static void read_daemon(struct reader *reader, const struct section *section)
{
    option_environment(section, &reader->model->env);
    reader->user = option_user(section);
    /* It changes its folder and its umask only when it goes into the background. */
    if (!scalar_flag(reader->model, option(section, "nodaemon"), false)) {
        reader->folder = option_folder(section, "directory");
        reader->umask = option_umask(section, NULL);
    }
    section_warn_unused(section, hints);
}

static struct ranked rank(const struct section *section)
{
    struct scalar priority = option(section, "priority");
    return (struct ranked){.priority =
                               scalar_number(section->model, priority, INT_MIN, INT_MAX, DEFAULT_PRIORITY),
                           .at = priority.at};
}

static void read_group(struct reader *reader, const struct section *section, const char *name)
{
    struct model *model = reader->model;
    struct model_service *group = model_service_new(model, name, section->own->at);
    struct strings programs = option_list(section, "programs", "," SPACES);
    if (!programs.count) {
        diag_error(model->diag, group->at, "the group '%s' has no 'programs'", name);
        return;
    }
    struct position at = option_raw(section, "programs")->at;
    for (size_t i = 0; i < programs.count; i++) {
        if (shgeti(reader->memberships, programs.items[i]) >= 0)
            diag_warning(model->diag, at, "'%s' now runs once, in the first group that lists it",
                         programs.items[i]);
        else
            shputs(
                reader->memberships,
                ((struct membership){.key = programs.items[i], .group = arrlenu(reader->groups), .at = at}));
    }
    arrput(reader->groups, (struct group_section){.group = group});

    struct ranked ranked = rank(section);
    MODEL_ADD(model, ranked.services, group);
    arrput(reader->top, ranked);
    section_warn_unused(section, hints);
}

static void read_restart(const struct section *section, struct model_service *service)
{
    struct model *model = section->model;
    struct scalar restart = option(section, "autorestart");

    static const char *const choices[] = {"true", "false", "yes", "no",         "on",
                                          "off",  "1",     "0",   "unexpected", NULL};
    int unexpected = (int)COUNT_OF(choices) - 2, choice = scalar_choice(model, restart, choices, unexpected);
    service->restart = choice == unexpected ? RESTART_TRANSIENT
                       : choice % 2         ? RESTART_TEMPORARY
                                            : RESTART_PERMANENT;

    struct strings codes = option_list(section, "exitcodes", "," SPACES);
    for (size_t i = 0; i < codes.count; i++) {
        struct scalar code = {"exitcodes", codes.items[i], option_raw(section, "exitcodes")->at};
        codes.items[i] = arena_printf(&model->arena, "%d", scalar_number(model, code, 0, UCHAR_MAX, 0));
    }
    if (codes.count != 1 || strcmp(codes.items[0], "0") != 0)
        service->success_codes = codes;

    struct scalar start_seconds = option(section, "startsecs");
    if (scalar_seconds(model, start_seconds, 0))
        diag_warning(model->diag, start_seconds.at,
                     "'startsecs' is left out: say when it has started with 'ready'");
}

static void read_stopping(const struct section *section, struct model_service *service)
{
    struct model *model = section->model;
    service->stop_signal = scalar_signal(model, option(section, "stopsignal"));
    service->shutdown = scalar_seconds(model, option(section, "stopwaitsecs"), DEFAULT_STOP_WAIT);
    /* It is a command in a string whose whole process group is signalled. */
    if (scalar_flag(model, option(section, "stopasgroup"), false) && service->command.argv.count)
        service->command = (struct command_line){
            .script = arena_printf(&model->arena, "exec %s", shell_words(model, &service->command))};

    /* Coppice always does these. */
    static const char *const always[] = {"killasgroup", "redirect_stderr"};
    for (size_t i = 0; i < COUNT_OF(always); i++) {
        struct scalar flag = option(section, always[i]);
        if (!scalar_flag(model, flag, true))
            diag_warning(model->diag, flag.at, "'%s' is left out: with coppice it is always true", always[i]);
    }
}

/* Output that went to supervisord's own still goes to coppice's. */
static void accept_merged_output(const struct section *section)
{
    static const char *const keys[][2] = {{"stdout_logfile", "stdout_logfile_maxbytes"},
                                          {"stderr_logfile", "stderr_logfile_maxbytes"}};
    static const char *const places[] = {"/dev/stdout", "/dev/stderr", "/dev/fd/1", "/dev/fd/2", "AUTO"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct ini_option *file = shgetp_null(section->own->options, keys[i][0]);
        const struct ini_option *size = shgetp_null(section->own->options, keys[i][1]);
        for (size_t j = 0; file && j < COUNT_OF(places); j++)
            file->used |= strcmp(file->value, places[j]) == 0;
        if (file && file->used && size && strcmp(size->value, "0") == 0)
            option_raw(section, keys[i][1]);
    }
}

static bool is_option(const struct section *section, const char *key, const char *word)
{
    const struct ini_option *found = shgetp_null(section->own->options, key);
    return found && strcasecmp(found->value, word) == 0;
}

/* Both streams share one log, which is kept as standard output was. */
static void read_logs(const struct section *section, struct model_service *service)
{
    struct model *model = section->model;
    service->no_logs =
        is_option(section, "stdout_logfile", "none") &&
        (is_option(section, "stderr_logfile", "none") || is_option(section, "redirect_stderr", "true"));
    if (service->no_logs) {
        option_raw(section, "stdout_logfile");
        option_raw(section, "stderr_logfile");
    }
    if (!is_option(section, "stdout_logfile_maxbytes", "0"))
        set_size(model, &service->logs, "max_size", option(section, "stdout_logfile_maxbytes"));
    set_number(model, &service->logs, "keep", option(section, "stdout_logfile_backups"));
    accept_merged_output(section);
}

/* supervisord gives the socket as standard input, and coppice as descriptor 3. */
static void read_socket(const struct section *section, struct model_service *service)
{
    struct model *model = section->model;
    const char *url = scalar_text(model, option(section, "socket")),
               *address = url ? strstr(url, "://") : NULL;
    if (!address || !has_command(&service->command)) {
        diag_warning(model->diag, service->at, "'%s' must now open its FastCGI socket itself", service->name);
        return;
    }
    address += strlen("://");
    MODEL_ADD(model, service->listen,
              strncmp(address, "localhost:", strlen("localhost:")) == 0 ? strchr(address, ':') + 1 : address);
    service->command = (struct command_line){
        .script = arena_printf(&model->arena, "exec %s <&3", shell_words(model, &service->command))};
    service->stdin_open = false;
}

/* The plugin supervisord-dependent-startup: NAME:running or NAME:exited. Returns whether it is in charge. */
static bool read_dependent_startup(const struct section *section, struct model_service *service)
{
    struct model *model = section->model;
    struct strings waits = option_list(section, "dependent_startup_wait_for", SPACES);
    for (size_t i = 0; i < waits.count; i++) {
        size_t length = strcspn(waits.items[i], ":");
        const char *states = waits.items[i] + length;
        bool until_exit = strcasestr(states, "exited") && !strcasestr(states, "running");
        struct model_edge edge = {.name = arena_strndup(&model->arena, waits.items[i], length),
                                  .condition = until_exit ? UNTIL_COMPLETED : UNTIL_STARTED,
                                  .at = option_raw(section, "dependent_startup_wait_for")->at};
        if (*states && !until_exit && !strcasestr(states, "running") && !strcasestr(states, "starting"))
            diag_warning(model->diag, edge.at, "coppice cannot wait for '%s'; it waits for '%s' to start",
                         states + 1, edge.name);
        MODEL_ADD(model, service->edges, edge);
    }
    bool in_charge = scalar_flag(model, option(section, "dependent_startup"), false);
    service->manual = !scalar_flag(model, option(section, "autostart"), true) && !in_charge;
    return in_charge || waits.count;
}

static void add_processes(const struct section *section, struct model_service *service)
{
    struct model *model = section->model;
    struct scalar name = option(section, "process_name");
    bool is_numbered = name.template_string && !template_string_is_constant(name.template_string);
    service->replicas = section->process_count;
    if (service->replicas > 1 && instances_needed(model, service)) {
        const char *number =
            template_string_variable(model, (struct variable_reference){.first = section->first_process});
        instances_add(model, service,
                      is_numbered ? name.template_string
                                  : arena_printf(&model->arena, "%s_%s", service->name, number));
        return;
    }
    if (name.template_string && !strstr(name.template_string, service->name))
        diag_warning(model->diag, name.at,
                     "'process_name' is left out: the service is named after its section");
    MODEL_ADD(model, model->services, service);
}

static void read_program(struct reader *reader, struct section *section, const char *name)
{
    struct model *model = reader->model;
    struct model_service *service = model_service_new(model, name, section->own->at);
    struct membership *membership = shgetp_null(reader->memberships, name);
    struct group_section *group = membership ? &reader->groups[membership->group] : NULL;
    section->program = name;
    section->group = group ? group->group->name : name;
    section->process_count = scalar_number(model, option(section, "numprocs"), 0, SPEC_MAX_SERVICES, 1);
    section->first_process = scalar_number(model, option(section, "numprocs_start"), 0, INT_MAX / 2, 0);
    option_environment(section, &service->env);
    section->env = &service->env;

    struct scalar command = option_seeing_env(section, "command");
    service->command = shell_split(model, SPLIT_AS_PYTHON,
                                   command.template_string ? command.template_string : "", command.at);
    if (!has_command(&service->command) &&
        (!command.template_string || !*option_raw(section, "command")->value))
        diag_error(model->diag, command.at, "the program '%s' has no 'command'", name);
    service->dir = option_raw(section, "directory") ? option_folder(section, "directory") : reader->folder;
    service->user = option_raw(section, "user") ? option_user(section) : reader->user;
    if (service->user)
        model_warn_once(model, service->at,
                        "here and elsewhere, 'user' now also sets HOME, USER and LOGNAME");
    service->umask = option_umask(section, reader->umask);
    service->stdin_open = true;
    read_restart(section, service);
    read_stopping(section, service);
    read_logs(section, service);
    if (name_after(section->own, "fcgi-program"))
        read_socket(section, service);
    bool has_own_order = read_dependent_startup(section, service);
    for (size_t i = 0; i < service->edges.count; i++)
        service->edges.items[i].unless_missing = reader->lacks_include;
    reader->has_dependent_startup |= has_own_order;

    size_t first = model->services.count;
    add_processes(section, service);
    struct ranked ranked = {0};
    if (!has_own_order)
        ranked = rank(section);
    for (size_t i = first; i < model->services.count; i++) {
        MODEL_ADD(model, ranked.services, model->services.items[i]);
        if (group)
            MODEL_ADD(model, group->group->children, model->services.items[i]);
    }
    if (membership)
        membership->is_defined = true;
    if (!has_own_order && group)
        arrput(group->members, ranked);
    else if (!has_own_order)
        arrput(reader->top, ranked);
    section_warn_unused(section, hints);
}

static int by_priority(const void *left, const void *right)
{
    const struct ranked *a = left, *b = right;
    if (a->priority != b->priority)
        return a->priority < b->priority ? -1 : 1;
    return (a->at.line > b->at.line) - (a->at.line < b->at.line);
}

static void start_after(struct model *model, const struct ranked *later, const struct ranked *earlier)
{
    for (size_t i = 0; i < later->services.count; i++)
        for (size_t j = 0; j < earlier->services.count && model_count_work(model, sizeof(struct model_edge));
             j++)
            MODEL_ADD(model, later->services.items[i]->edges,
                      (struct model_edge){.target = earlier->services.items[j], .at = later->at});
}

/* Each starts after those of the level below it; and after those below them, if they may all stay down. */
static void order_by_priority(struct model *model, struct ranked *all)
{
    if (all)
        qsort(all, arrlenu(all), sizeof *all, by_priority);
    size_t from = 0, level = 0;
    bool level_starts = false;
    for (size_t i = 0; i < arrlenu(all); i++) {
        if (all[i].priority != all[level].priority) {
            from = level_starts ? level : from;
            level = i;
            level_starts = false;
        }
        level_starts |= all[i].services.count && !all[i].services.items[0]->manual;
        for (size_t j = from; j < level && model_count_work(model, 1); j++)
            start_after(model, &all[i], &all[j]);
    }
}

static void add_groups(struct reader *reader)
{
    struct model *model = reader->model;
    for (ptrdiff_t i = 0; i < shlen(reader->memberships); i++)
        if (!reader->memberships[i].is_defined)
            (reader->lacks_include ? diag_warning : diag_error)(model->diag, reader->memberships[i].at,
                                                                "there is no program '%s'",
                                                                reader->memberships[i].key);

    /* A group starts and stops as one, which edges among its programs and others could make impossible. */
    for (size_t i = 0; i < arrlenu(reader->top); i++) {
        struct ranked *ranked = &reader->top[i];
        if (i < arrlenu(reader->groups)) {
            struct group_section *group = &reader->groups[i];
            order_by_priority(model, group->members);
            if (group->group->children.count && !reader->has_dependent_startup) {
                MODEL_ADD(model, model->groups, group->group);
                continue;
            }
            diag_warning(model->diag, group->group->at,
                         "this group is left out, and its programs stand alone");
            ranked->services.count = 0;
        }
    }
    order_by_priority(model, reader->top);
}

static void read_sections(struct reader *reader)
{
    struct ini_section *sections = reader->ini.sections;
    for (ptrdiff_t i = 0; i < shlen(sections); i++) {
        struct section section = section_of(reader, &sections[i]);
        if (strcmp(sections[i].key, "supervisord") == 0)
            read_daemon(reader, &section);
        else if (name_after(&sections[i], "group"))
            read_group(reader, &section, name_after(&sections[i], "group"));
    }
    for (ptrdiff_t i = 0; i < shlen(sections); i++) {
        struct section section = section_of(reader, &sections[i]);
        const char *key = sections[i].key, *name = name_after(&sections[i], "program");
        name = name ? name : name_after(&sections[i], "fcgi-program");
        if (name)
            read_program(reader, &section, name);
        else if (name_after(&sections[i], "eventlistener"))
            diag_warning(reader->model->diag, sections[i].at, "[%s] is left out: see 'on_event'", key);
        else if (!name_after(&sections[i], "group") && strcmp(key, "supervisord") != 0 &&
                 strcmp(key, "include") != 0 && strcmp(key, "DEFAULT") != 0)
            diag_warning(reader->model->diag, sections[i].at, "[%s] is left out: %s", key,
                         strstr(key, "http_server") || strstr(key, "rpcinterface") ||
                                 !strcmp(key, "supervisorctl")
                             ? "coppice has a control socket of its own"
                             : "coppice has nothing like it");
    }
    struct section defaults = section_of(reader, shgetp_null(reader->ini.sections, "DEFAULT"));
    if (defaults.own)
        section_warn_unused(&defaults, hints);
}

void supervisord_read(struct model *model)
{
    struct reader reader = {.model = model};
    model->values_saw_env = true;
    model->no_dotenv |= model->has_dotenv;
    model_set_dotenv(model, (struct strings){0});
    MODEL_ADD(model, model->differences,
              "SUPERVISOR_ENABLED, SUPERVISOR_PROCESS_NAME, SUPERVISOR_GROUP_NAME and SUPERVISOR_SERVER_URL "
              "are no longer set; there is COPPICE_INSTANCE");
    MODEL_ADD(model, model->differences, STRICTER_BOOT "supervisord tried it again" KEEP_GOING);
    for (const char *const *file = model->request->files; *file; file++)
        ini_read(model, &reader.ini, *file, (struct position){.file = *file});
    read_includes(&reader);
    if (!model->diag->errors) {
        read_sections(&reader);
        add_groups(&reader);
    }

    EACH (group, reader.groups)
        arrfree(group.members);
    arrfree(reader.groups);
    arrfree(reader.top);
    shfree(reader.memberships);
    ini_release(&reader.ini);
}
