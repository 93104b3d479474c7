#include "convert/import/process_compose.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/formats.h"
#include "convert/import/instances.h"
#include "convert/import/paths.h"
#include "convert/import/phrase.h"
#include "convert/import/shell.h"

enum { DEFAULT_STOP_WAIT = 10000 };

static const struct hint hints[] = {
    {"log_*", OWN_LOGS},
    {"truncate_log", OWN_LOGS},
    {"namespace", "choose services by name, as in 'coppice up NAME...'"},
    {"is_elevated", "see 'user'"},
    {"is_interactive", "a service reads nothing from the terminal"},
    {"ready_log_line", "there is a readiness probe as well"},
    {"entrypoint", "there is a command as well"},
    {"env_cmds", "run them in the command, or put their results in .env"},
    {"launch_timeout_seconds", "see 'ready' and 'ready_timeout'"},
    {0},
};

struct awaited {
    const char *key;
    bool value; /* its end is awaited */
};

struct project {
    struct draft *draft;
    struct fields *processes, *vars;
    const char *shell, *shell_argument;
    struct awaited *awaited; /* a string map of every dependency */
};

static void add_document(struct fields *top, const char *path, struct position named_at, int depth)
{
    struct draft *draft = top->draft;
    const struct value *document = draft_need_yaml(draft, path, named_at);
    struct scalar base = value_scalar(draft, "extends", value_find(document, "extends"));
    const char *other = scalar_text(draft, base);
    if (other && depth == MAX_CHAIN)
        diag_error(draft->diag, base.at, "this file extends itself, or others more than %d deep", depth);
    else if (other)
        add_document(top, draft_join(draft, draft_folder_of(draft, path), other), base.at, depth + 1);
    if (document)
        fields_add(top, "the file", document);
}

/* Lays a process's definitions over those of the one that it extends. */
static void add_definitions(struct project *project, struct fields *fields, const char *name, int depth)
{
    struct draft *draft = project->draft;
    AUTO_FIELDS struct fields own = fields_of(project->processes, name);
    struct scalar base = field_scalar(&own, "extends");
    const char *other = scalar_text(draft, base);
    if (other && depth == MAX_CHAIN)
        diag_error(draft->diag, base.at, "this process extends itself, or others more than %d deep", depth);
    else if (other && !field_layers(project->processes, other).count)
        diag_error(draft->diag, base.at, "there is no process '%s'", other);
    else if (other)
        add_definitions(project, fields, other, depth + 1);

    struct layers layers = field_layers(project->processes, name);
    for (size_t i = 0; i < layers.count; i++)
        fields_add(fields, name, &layers.items[i]->value);
}

static void read_edges(struct project *project, struct fields *fields, struct draft_service *service)
{
    static const char *const conditions[] = {"process_started",
                                             "process_healthy",
                                             "process_log_ready",
                                             "process_completed",
                                             "process_completed_successfully",
                                             NULL};
    static const enum condition meanings[] = {UNTIL_STARTED, UNTIL_READY, UNTIL_READY, UNTIL_COMPLETED,
                                              UNTIL_SUCCEEDED};
    struct draft *draft = project->draft;
    AUTO_FIELDS struct fields dependencies = fields_of(fields, "depends_on");
    for (ptrdiff_t i = 0; i < shlen(dependencies.index); i++) {
        const char *name = dependencies.index[i].key;
        struct position at = dependencies.index[i].layers.items[0]->key.at;
        AUTO_FIELDS struct fields edge = fields_of(&dependencies, name);
        if (!field_peek(&edge, "condition"))
            diag_warning(draft->diag, at,
                         "with no 'condition', this waits for '%s' to start; "
                         "process-compose may have waited for it to end",
                         name);
        enum condition condition =
            meanings[scalar_choice(draft, field_scalar(&edge, "condition"), conditions, 0)];
        DRAFT_ADD(draft, service->edges,
                  (struct draft_edge){.name = name, .condition = condition, .unless_off = true, .at = at});
        bool end_is_awaited = condition >= UNTIL_COMPLETED || shget(project->awaited, name);
        shput(project->awaited, name, end_is_awaited);
        fields_warn_unused(&edge, NULL);
    }
}

static void read_command(struct process *process)
{
    struct draft *draft = process->draft;
    struct fields *fields = process->fields;
    struct scalar command = field_scalar(fields, "command");
    bool is_verbatim = scalar_flag(draft, field_scalar(fields, "is_template_disabled"), false);
    process->service->command =
        process_script(process, is_verbatim ? command.phrase : process_render(process, command));
    const struct pair *entrypoint =
        has_command(&process->service->command) ? NULL : field(fields, "entrypoint");
    if (entrypoint && entrypoint->value.kind == VALUE_LIST)
        process->service->command.argv = value_words(draft, "entrypoint", &entrypoint->value);
    if (!has_command(&process->service->command))
        diag_error(draft->diag, process->service->at,
                   "the process '%s' has no 'command', and no list as its 'entrypoint'",
                   process->service->name);
}

static void read_surroundings(struct process *process)
{
    struct draft *draft = process->draft;
    struct draft_service *service = process->service;
    struct fields *fields = process->fields;
    service->description = process_render(process, field_scalar(fields, "description"));
    struct scalar folder = field_scalar(fields, "working_dir");
    folder.phrase = process_render(process, folder);
    const char *dir = folder.phrase ? phrase_or(draft, scalar_path(draft, folder), ".") : ".";
    service->dir = strcmp(dir, ".") == 0 ? NULL : dir;

    field_settings(fields, "environment", &service->env);
    for (size_t i = 0; i < service->env.count; i++) {
        struct draft_setting *setting = &service->env.items[i];
        setting->value =
            process_render(process, (struct scalar){.phrase = setting->value, .at = setting->at});
    }
    struct scalar file = field_scalar(fields, "env_file");
    if (file.phrase)
        draft_add_env_file(draft, &service->env_files, draft_join(draft, dir, file.phrase), file.at);
    if (service->env_files.count && draft->env.count)
        diag_warning(draft->diag, file.at, "the top-level 'environment' now wins over this file");
    service->no_dotenv = scalar_flag(draft, field_scalar(fields, "is_dotenv_disabled"), false);
    service->tty = scalar_flag(draft, field_scalar(fields, "is_tty"), false);

    bool is_disabled = scalar_flag(draft, field_scalar(fields, "disabled"), false);
    service->manual = scalar_flag(draft, field_scalar(fields, "is_disabled"), is_disabled);
    struct scalar foreground = field_scalar(fields, "is_foreground");
    if (scalar_flag(draft, foreground, false)) {
        service->manual = true;
        diag_warning(draft->diag, foreground.at,
                     "it still starts only by hand, but does not get the terminal");
    }
}

static void read_availability(struct process *process, bool is_job)
{
    static const char *const choices[] = {"no", "on_failure", "always", "exit_on_failure", NULL};
    static const enum restart meanings[] = {RESTART_TEMPORARY, RESTART_TRANSIENT, RESTART_PERMANENT,
                                            RESTART_TEMPORARY};
    struct draft *draft = process->draft;
    struct draft_service *service = process->service;
    AUTO_FIELDS struct fields availability = fields_of(process->fields, "availability");
    struct scalar restart = field_scalar(&availability, "restart"),
                  delay = field_scalar(&availability, "backoff_seconds");
    int choice = scalar_choice(draft, restart, choices, 0);
    service->restart = meanings[choice];
    set_restart_count(draft, service, field_scalar(&availability, "max_restarts"));
    set_restart_delay(draft, service, scalar_seconds(draft, delay, 0), delay.at);

    /* A job that fails during boot does end the stack. */
    bool must_succeed = strcmp(choices[choice], "exit_on_failure") == 0;
    service->is_job = must_succeed && is_job && !field_peek(process->fields, "schedule");
    if (must_succeed && !is_job)
        diag_warning(draft->diag, restart.at,
                     "after boot, its failure ends the stack only with 'coppice up --exit-with'");
    fields_warn_unused(&availability,
                       (const struct hint[]){{"exit_on_*", "use 'coppice up --exit-with NAME'"}, {0}});

    struct values codes = field_items(process->fields, "success_exit_codes");
    if (codes.count)
        DRAFT_ADD(draft, service->success_codes, "0");
    for (size_t i = 0; i < codes.count; i++) {
        int code =
            scalar_number(draft, value_scalar(draft, "success_exit_codes", codes.items[i]), 0, UCHAR_MAX, 0);
        if (code)
            DRAFT_ADD(draft, service->success_codes, arena_printf(&draft->arena, "%d", code));
    }
}

static void read_shutdown(struct process *process)
{
    struct draft *draft = process->draft;
    struct draft_service *service = process->service;
    AUTO_FIELDS struct fields shutdown = fields_of(process->fields, "shutdown");
    service->stop_signal = scalar_signal(draft, field_scalar(&shutdown, "signal"));
    service->stop_command = process_script(process, field_scalar(&shutdown, "command").phrase);
    millis wait = scalar_seconds(draft, field_scalar(&shutdown, "timeout_seconds"), 0);
    service->shutdown = wait ? wait : has_command(&service->stop_command) ? DEFAULT_STOP_WAIT : FOREVER;
    fields_warn_unused(&shutdown, (const struct hint[]){{"parent_only", "write the command as a list"}, {0}});
}

static void read_schedule(struct process *process)
{
    struct draft *draft = process->draft;
    struct draft_service *service = process->service;
    AUTO_FIELDS struct fields schedule = fields_of(process->fields, "schedule");
    service->every = scalar_duration(draft, field_scalar(&schedule, "interval"), 0);
    if (!scalar_flag(draft, field_scalar(&schedule, "run_on_start"), false))
        service->first_after = service->every;
    service->manual |= field_peek(&schedule, "cron") && !service->every;
    if (service->every && (has_probe(&service->ready) || has_probe(&service->health))) {
        diag_warning(draft->diag, service->at, "'%s' runs on a schedule, so its probes are left out",
                     service->name);
        service->ready = service->health = (struct draft_probe){0};
        service->ready_timeout = 0;
    }
    fields_warn_unused(
        &schedule, (const struct hint[]){{"cron", "until you give it 'every', it runs only by hand"}, {0}});
}

static void read_watch(struct process *process)
{
    struct draft *draft = process->draft;
    struct draft_service *service = process->service;
    AUTO_FIELDS struct fields watch = fields_of(process->fields, "watch");
    struct values paths = field_items(&watch, "paths");
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FIELDS struct fields entry = {.draft = draft};
        fields_add(&entry, "paths", paths.items[i]);
        const char *path = field_scalar(&entry, "path").phrase;
        if (path)
            DRAFT_ADD(draft, service->watch,
                      draft_join(draft, service->dir ? service->dir : ".", phrase_or(draft, path, ".")));
        fields_warn_unused(&entry,
                           (const struct hint[]){{"*clude", "any change below the path counts"}, {0}});
    }
    fields_warn_unused(&watch, (const struct hint[]){{"cascade", "dependents always restart too"}, {0}});
}

/* Coppice ends whatever a command leaves behind, so something must stay for the daemon's sake. */
static void outlast_launcher(struct process *process, bool is_job)
{
    struct draft *draft = process->draft;
    struct command_line *command = &process->service->command;
    struct scalar daemon = field_scalar(process->fields, "is_daemon");
    if (!scalar_flag(draft, daemon, false) || !has_command(command))
        return;
    if (is_job) {
        diag_warning(draft->diag, daemon.at,
                     "its end is awaited, so what it leaves running is now ended with it");
        return;
    }
    const char *launcher = command->script ? command->script : shell_words(draft, command);
    bool is_simple = !strpbrk(launcher, "\n#;&|\\") && strncmp(launcher, "exec ", strlen("exec ")) != 0;
    const char *script =
        arena_printf(&draft->arena, is_simple ? "%s && %s" : "(%s\n) && %s", launcher, "exec sleep infinity");
    *command = (struct command_line){.script = script};
    diag_warning(draft->diag, daemon.at,
                 "coppice sees this daemon's end only through 'health'; better, run it in the foreground");
}

static void add_replicas(struct project *project, struct fields *fields, struct draft_service *service)
{
    struct draft *draft = project->draft;
    struct scalar replicas = field_scalar(fields, "replicas");
    int count = scalar_number(draft, replicas, 0, SPEC_MAX_SERVICES, 1);
    service->replicas = count ? count : 1;
    if (count <= 1) {
        DRAFT_ADD(draft, draft->services, service);
        return;
    }

    struct variable number = {.width = snprintf(NULL, 0, "%d", count), .at = replicas.at};
    const char *name = arena_printf(&draft->arena, "%s-%s", service->name, phrase_variable(draft, number));
    bool told_apart = draft_needs_instances(draft, service);
    for (int i = 1; i <= count && !told_apart && draft_spend(draft, strlen(name)); i++)
        told_apart = shgeti(project->awaited, phrase_settle(draft, name, i)) >= 0;
    if (told_apart)
        draft_add_instances(draft, service, name);
    else
        DRAFT_ADD(draft, draft->services, service);
    if (!service->command.script || !strstr(service->command.script, "PC_REPLICA_NUM"))
        diag_warning(draft->diag, replicas.at, "PC_REPLICA_NUM is no longer set%s",
                     told_apart ? "" : "; there is COPPICE_REPLICA, which counts from 1");
}

static void read_process(struct project *project, struct fields *fields, struct draft_service *service)
{
    AUTO_FIELDS struct fields vars = fields_of(fields, "vars");
    struct process process = {project->draft,         service, fields, &vars, project->vars, project->shell,
                              project->shell_argument};
    bool is_job = shget(project->awaited, service->name);
    field(fields, "extends");
    read_command(&process);
    read_surroundings(&process);
    process_read_probes(&process);
    read_availability(&process, is_job);
    read_shutdown(&process);
    read_schedule(&process);
    read_watch(&process);
    outlast_launcher(&process, is_job);
    add_replicas(project, fields, service);
    fields_warn_unused(fields, hints);
}

/* All edges come first, since what others wait for decides what a process becomes. */
static void read_processes(struct project *project)
{
    struct draft *draft = project->draft;
    struct draft_services services = {0};
    AUTO_ARRAY struct fields *definitions = NULL;
    for (ptrdiff_t i = 0; i < shlen(project->processes->index) && draft_spend(draft, 1); i++) {
        const struct field *entry = &project->processes->index[i];
        struct fields fields = {.draft = draft};
        add_definitions(project, &fields, entry->key, 0);
        DRAFT_ADD(draft, services, draft_service_new(draft, entry->key, entry->layers.items[0]->key.at));
        read_edges(project, &fields, services.items[i]);
        arrput(definitions, fields);
    }
    for (size_t i = 0; i < services.count; i++) {
        if (draft_spend(draft, 1))
            read_process(project, &definitions[i], services.items[i]);
        fields_release(&definitions[i]);
    }
}

void process_compose_read(struct draft *draft)
{
    AUTO_FIELDS struct fields top = {.draft = draft};
    for (const char *const *file = draft->request->files; *file; file++)
        add_document(&top, *file, (struct position){.file = *file}, 0);
    draft->dollars_are_text = scalar_flag(draft, field_scalar(&top, "disable_env_expansion"), false);
    /* These have done their work, or ask for what coppice always does. */
    static const char *const settled[] = {"version", "extends", "is_strict", "ordered_shutdown",
                                          "is_tui_disabled"};
    for (size_t i = 0; i < COUNT_OF(settled); i++)
        field(&top, settled[i]);

    struct scalar name = field_scalar(&top, "name");
    draft->name = scalar_text(draft, name);
    field_settings(&top, "environment", &draft->env);
    AUTO_FIELDS struct fields processes = fields_of(&top, "processes");
    AUTO_FIELDS struct fields vars = fields_of(&top, "vars");
    AUTO_FIELDS struct fields shell = fields_of(&top, "shell");
    const char *program = field_scalar(&shell, "shell_command").phrase;
    const char *argument = field_scalar(&shell, "shell_argument").phrase;
    struct project project = {draft, &processes, &vars,
                              .shell = program ? phrase_or(draft, program, "bash") : "bash",
                              .shell_argument = argument ? argument : "-c"};
    read_processes(&project);
    shfree(project.awaited);
    fields_warn_unused(&shell, NULL);
    fields_warn_unused(&top, hints);
    warn_of_neighbours(draft);
}
