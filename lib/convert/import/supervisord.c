#include <glob.h>
#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/import/formats.h"
#include "convert/import/instances.h"
#include "convert/import/lines.h"
#include "convert/import/phrase.h"
#include "convert/import/shell.h"
#include "convert/import/supervisord_values.h"

#define SPACES " \t\n"
enum { DEFAULT_PRIORITY = 999, DEFAULT_STOP_WAIT = 10000 };

static const struct hint hints[] = {
    {"*logfile*", OWN_LOGS},
    {"childlogdir", OWN_LOGS},
    {"*_syslog", OWN_LOGS},
    {"startretries", "coppice backs off and keeps trying; see 'max_restarts' and 'on_limit'"},
    {"umask", "set it in the command"},
    {"minfds", "see 'limits'"},
    {"minprocs", "see 'limits'"},
    {0},
};

/* A program or a group, in the order that `priority` gives. */
struct ranked {
    struct draft_services services; /* the program's instances, or the group */
    int priority;
    struct position at;
};

struct group_section {
    struct draft_service *group;
    struct ranked *members; /* a growing array */
};

struct membership {
    const char *key; /* the program */
    size_t group;
    struct position at;
    bool is_defined;
};

struct reader {
    struct draft *draft;
    struct ini ini;
    const char *user, *folder;
    bool has_dependent_startup;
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
    return (struct section){reader->draft, own, .defaults = shgetp_null(reader->ini.sections, "DEFAULT")};
}

/* What follows `kind:` in the section's name, or NULL. */
static const char *name_after(const struct ini_section *section, const char *kind)
{
    size_t length = strlen(kind);
    if (strncmp(section->key, kind, length) != 0 || section->key[length] != ':')
        return NULL;
    return section->key + length + 1 + strspn(section->key + length + 1, SPACES);
}

/* As in supervisord, an included file includes no others. */
static void read_includes(struct reader *reader)
{
    struct draft *draft = reader->draft;
    struct section section = section_of(reader, shgetp_null(reader->ini.sections, "include"));
    const struct ini_option *files = section.own ? option_raw(&section, "files") : NULL;
    if (!files)
        return;
    struct position at = files->at;
    struct strings patterns = option_list(&section, "files", SPACES);
    for (size_t i = 0; i < patterns.count; i++) {
        AUTO(globfree) glob_t found = {0};
        if (draft->request->contents ||
            glob(draft_join(draft, draft_folder_of(draft, at.file), patterns.items[i]), 0, NULL, &found) != 0)
            diag_warning(draft->diag, at, "no file matches '%s'", patterns.items[i]);
        for (size_t j = 0; j < found.gl_pathc; j++)
            ini_read(draft, &reader->ini, arena_strdup(&draft->arena, found.gl_pathv[j]), at);
    }
    files = shgetp(shgetp(reader->ini.sections, "include")->options, "files");
    if (!files->used && strcmp(files->at.file, at.file) != 0)
        diag_warning(draft->diag, files->at, "'files' is left out: an included file includes no others");
}

static const char *option_user(const struct section *section)
{
    struct scalar user = option(section, "user");
    const char *name = user.phrase && *user.phrase ? user.phrase : NULL;
    return name && phrase_is_one_variable(name) ? phrase_fix(section->draft, name, "user", user.at) : name;
}

static void read_daemon(struct reader *reader, const struct section *section)
{
    option_environment(section, &reader->draft->env);
    reader->user = option_user(section);
    /* It changes folder only when it goes into the background. */
    if (!scalar_flag(reader->draft, option(section, "nodaemon"), false))
        reader->folder = option_folder(section, "directory");
    section_warn_unused(section, hints);
}

static struct ranked rank(const struct section *section)
{
    struct scalar priority = option(section, "priority");
    return (struct ranked){.priority =
                               scalar_number(section->draft, priority, INT_MIN, INT_MAX, DEFAULT_PRIORITY),
                           .at = priority.at};
}

static void read_group(struct reader *reader, const struct section *section, const char *name)
{
    struct draft *draft = reader->draft;
    struct draft_service *group = draft_service_new(draft, name, section->own->at);
    struct strings programs = option_list(section, "programs", "," SPACES);
    if (!programs.count) {
        diag_error(draft->diag, group->at, "the group '%s' has no 'programs'", name);
        return;
    }
    struct position at = option_raw(section, "programs")->at;
    for (size_t i = 0; i < programs.count; i++) {
        if (shgeti(reader->memberships, programs.items[i]) >= 0)
            diag_warning(draft->diag, at, "'%s' now runs once, in the first group that lists it",
                         programs.items[i]);
        else
            shputs(
                reader->memberships,
                ((struct membership){.key = programs.items[i], .group = arrlenu(reader->groups), .at = at}));
    }
    arrput(reader->groups, (struct group_section){.group = group});

    struct ranked ranked = rank(section);
    DRAFT_ADD(draft, ranked.services, group);
    arrput(reader->top, ranked);
    section_warn_unused(section, hints);
}

static void read_restart(const struct section *section, struct draft_service *service)
{
    struct draft *draft = section->draft;
    struct scalar restart = option(section, "autorestart");

    static const char *const choices[] = {"true", "false", "yes", "no",         "on",
                                          "off",  "1",     "0",   "unexpected", NULL};
    int unexpected = (int)COUNT_OF(choices) - 2, choice = scalar_choice(draft, restart, choices, unexpected);
    service->restart = choice == unexpected ? RESTART_TRANSIENT
                       : choice % 2         ? RESTART_TEMPORARY
                                            : RESTART_PERMANENT;

    struct strings codes = option_list(section, "exitcodes", "," SPACES);
    for (size_t i = 0; i < codes.count; i++) {
        struct scalar code = {"exitcodes", codes.items[i], option_raw(section, "exitcodes")->at};
        codes.items[i] = arena_printf(&draft->arena, "%d", scalar_number(draft, code, 0, UCHAR_MAX, 0));
    }
    if (codes.count != 1 || strcmp(codes.items[0], "0") != 0)
        service->success_codes = codes;

    struct scalar settling = option(section, "startsecs");
    if (scalar_seconds(draft, settling, 0))
        diag_warning(draft->diag, settling.at,
                     "'startsecs' is left out: say when it has started with 'ready'");
}

static void read_stopping(const struct section *section, struct draft_service *service)
{
    struct draft *draft = section->draft;
    service->stop_signal = scalar_signal(draft, option(section, "stopsignal"));
    service->shutdown = scalar_seconds(draft, option(section, "stopwaitsecs"), DEFAULT_STOP_WAIT);
    /* It is a command in a string whose whole process group is signalled. */
    if (scalar_flag(draft, option(section, "stopasgroup"), false) && service->command.argv.count)
        service->command = (struct command_line){
            .script = arena_printf(&draft->arena, "exec %s", shell_words(draft, &service->command))};

    /* Coppice always does these. */
    static const char *const always[] = {"killasgroup", "redirect_stderr"};
    for (size_t i = 0; i < COUNT_OF(always); i++) {
        struct scalar flag = option(section, always[i]);
        if (!scalar_flag(draft, flag, true))
            diag_warning(draft->diag, flag.at, "'%s' is left out: with coppice it is always true", always[i]);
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

/* The plugin supervisord-dependent-startup: NAME:running or NAME:exited. Returns whether it is in charge. */
static bool read_dependent_startup(const struct section *section, struct draft_service *service)
{
    struct draft *draft = section->draft;
    struct strings waits = option_list(section, "dependent_startup_wait_for", SPACES);
    for (size_t i = 0; i < waits.count; i++) {
        size_t length = strcspn(waits.items[i], ":");
        const char *states = waits.items[i] + length;
        bool until_exit = strcasestr(states, "exited") && !strcasestr(states, "running");
        struct draft_edge edge = {.name = arena_strndup(&draft->arena, waits.items[i], length),
                                  .condition = until_exit ? UNTIL_COMPLETED : UNTIL_STARTED,
                                  .at = option_raw(section, "dependent_startup_wait_for")->at};
        if (*states && !until_exit && !strcasestr(states, "running") && !strcasestr(states, "starting"))
            diag_warning(draft->diag, edge.at, "coppice cannot wait for '%s'; it waits for '%s' to start",
                         states + 1, edge.name);
        DRAFT_ADD(draft, service->edges, edge);
    }
    bool in_charge = scalar_flag(draft, option(section, "dependent_startup"), false);
    service->manual = !scalar_flag(draft, option(section, "autostart"), true) && !in_charge;
    return in_charge || waits.count;
}

static void add_processes(const struct section *section, struct draft_service *service)
{
    struct draft *draft = section->draft;
    struct scalar name = option(section, "process_name");
    bool is_numbered = name.phrase && !phrase_is_fixed(name.phrase);
    service->replicas = section->process_count;
    if (service->replicas > 1 && draft_needs_instances(draft, service)) {
        const char *number = phrase_variable(draft, (struct variable){.first = section->first_process});
        draft_add_instances(draft, service,
                            is_numbered ? name.phrase
                                        : arena_printf(&draft->arena, "%s_%s", service->name, number));
        return;
    }
    if (name.phrase && !strstr(name.phrase, service->name))
        diag_warning(draft->diag, name.at,
                     "'process_name' is left out: the service is named after its section");
    DRAFT_ADD(draft, draft->services, service);
}

static void read_program(struct reader *reader, struct section *section, const char *name)
{
    struct draft *draft = reader->draft;
    struct draft_service *service = draft_service_new(draft, name, section->own->at);
    struct membership *membership = shgetp_null(reader->memberships, name);
    struct group_section *group = membership ? &reader->groups[membership->group] : NULL;
    section->program = name;
    section->group = group ? group->group->name : name;
    section->process_count = scalar_number(draft, option(section, "numprocs"), 0, SPEC_MAX_SERVICES, 1);
    section->first_process = scalar_number(draft, option(section, "numprocs_start"), 0, INT_MAX / 2, 0);
    option_environment(section, &service->env);
    section->env = &service->env;

    struct scalar command = option(section, "command");
    service->command = shell_split(draft, command.phrase ? command.phrase : "", command.at);
    if (!has_command(&service->command) && (!command.phrase || !*option_raw(section, "command")->value))
        diag_error(draft->diag, command.at, "the program '%s' has no 'command'", name);
    service->dir = option_raw(section, "directory") ? option_folder(section, "directory") : reader->folder;
    service->user = option_raw(section, "user") ? option_user(section) : reader->user;
    service->no_dotenv = draft->has_dotenv;
    read_restart(section, service);
    read_stopping(section, service);
    accept_merged_output(section);
    bool has_own_order = read_dependent_startup(section, service);
    reader->has_dependent_startup |= has_own_order;

    size_t first = draft->services.count;
    add_processes(section, service);
    struct ranked ranked = {0};
    if (!has_own_order)
        ranked = rank(section);
    for (size_t i = first; i < draft->services.count; i++) {
        DRAFT_ADD(draft, ranked.services, draft->services.items[i]);
        if (group)
            DRAFT_ADD(draft, group->group->children, draft->services.items[i]);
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

static void start_after(struct draft *draft, const struct ranked *later, const struct ranked *earlier)
{
    for (size_t i = 0; i < later->services.count; i++)
        for (size_t j = 0; j < earlier->services.count && draft_spend(draft, sizeof(struct draft_edge)); j++)
            DRAFT_ADD(draft, later->services.items[i]->edges,
                      (struct draft_edge){.target = earlier->services.items[j], .at = later->at});
}

/* Each starts after those of the level below it; and after those below them, if they may all stay down. */
static void order_by_priority(struct draft *draft, struct ranked *all)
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
        for (size_t j = from; j < level && draft_spend(draft, 1); j++)
            start_after(draft, &all[i], &all[j]);
    }
}

static void add_groups(struct reader *reader)
{
    struct draft *draft = reader->draft;
    for (ptrdiff_t i = 0; i < shlen(reader->memberships); i++)
        if (!reader->memberships[i].is_defined)
            diag_error(draft->diag, reader->memberships[i].at, "there is no program '%s'",
                       reader->memberships[i].key);

    /* A group starts and stops as one, which edges among its programs and others could make impossible. */
    for (size_t i = 0; i < arrlenu(reader->top); i++) {
        struct ranked *ranked = &reader->top[i];
        if (i < arrlenu(reader->groups)) {
            struct group_section *group = &reader->groups[i];
            order_by_priority(draft, group->members);
            if (group->group->children.count && !reader->has_dependent_startup) {
                DRAFT_ADD(draft, draft->groups, group->group);
                continue;
            }
            diag_warning(draft->diag, group->group->at,
                         "this group is left out, and its programs stand alone");
            ranked->services.count = 0;
        }
    }
    order_by_priority(draft, reader->top);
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
        if (!name && (name = name_after(&sections[i], "fcgi-program")))
            diag_warning(reader->draft->diag, sections[i].at, "'%s' must now open its FastCGI socket itself",
                         name);
        if (name)
            read_program(reader, &section, name);
        else if (name_after(&sections[i], "eventlistener"))
            diag_warning(reader->draft->diag, sections[i].at,
                         "[%s] is left out: see 'on_failure' and 'coppice events'", key);
        else if (!name_after(&sections[i], "group") && strcmp(key, "supervisord") != 0 &&
                 strcmp(key, "include") != 0 && strcmp(key, "DEFAULT") != 0)
            diag_warning(reader->draft->diag, sections[i].at, "[%s] is left out: %s", key,
                         strstr(key, "http_server") || strstr(key, "rpcinterface") ||
                                 !strcmp(key, "supervisorctl")
                             ? "coppice has a control socket of its own"
                             : "coppice has nothing like it");
    }
    struct section defaults = section_of(reader, shgetp_null(reader->ini.sections, "DEFAULT"));
    if (defaults.own)
        section_warn_unused(&defaults, hints);
}

void supervisord_read(struct draft *draft)
{
    struct reader reader = {.draft = draft};
    draft->values_saw_env = true;
    for (const char *const *file = draft->request->files; *file; file++)
        ini_read(draft, &reader.ini, *file, (struct position){.file = *file});
    read_includes(&reader);
    if (!draft->diag->errors) {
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
