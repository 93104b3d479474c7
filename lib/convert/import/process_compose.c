#include "convert/import/process_compose.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/env_files.h"
#include "convert/import/formats.h"
#include "convert/import/instances.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"
#include "spec/variables.h"

enum { DEFAULT_STOP_WAIT = 10000 };

static const struct hint hints[] = {
    {"log_*", OWN_LOGS},
    {"truncate_log", OWN_LOGS},
    {"namespace", "choose services by name, as in 'coppice up NAME...'"},
    {"is_elevated", "see 'user'"},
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
    struct model *model;
    struct fields *processes, *vars;
    const char *shell, *shell_argument;
    struct awaited *awaited; /* a string map of every dependency */
};

static void add_document(struct fields *top, const char *path, struct position named_at, int depth)
{
    struct model *model = top->model;
    const struct value *document = model_require_yaml(model, path, named_at);
    struct scalar base = value_scalar(model, "extends", value_find(document, "extends"));
    const char *other = scalar_text(model, base);
    if (other && depth == MAX_CHAIN)
        diag_error(model->diag, base.at, "this file extends itself, or others more than %d deep", depth);
    else if (other)
        add_document(top, model_join(model, model_folder_of(model, path), other), base.at, depth + 1);
    if (document)
        fields_add(top, "the file", document);
}

/* Lays a process's definitions over those of the one that it extends. */
static void add_definitions(struct project *project, struct fields *fields, const char *name, int depth)
{
    struct model *model = project->model;
    AUTO_FIELDS struct fields own = fields_of(project->processes, name);
    struct scalar base = field_scalar(&own, "extends");
    const char *other = scalar_text(model, base);
    if (other && depth == MAX_CHAIN)
        diag_error(model->diag, base.at, "this process extends itself, or others more than %d deep", depth);
    else if (other && !field_layers(project->processes, other).count)
        diag_error(model->diag, base.at, "there is no process '%s'", other);
    else if (other)
        add_definitions(project, fields, other, depth + 1);

    struct layers layers = field_layers(project->processes, name);
    for (size_t i = 0; i < layers.count; i++)
        fields_add(fields, name, &layers.items[i]->value);
}

static void read_edges(struct project *project, struct fields *fields, struct model_service *service)
{
    static const char *const conditions[] = {"process_started",
                                             "process_healthy",
                                             "process_log_ready",
                                             "process_completed",
                                             "process_completed_successfully",
                                             NULL};
    static const enum condition meanings[] = {UNTIL_STARTED, UNTIL_READY, UNTIL_READY, UNTIL_COMPLETED,
                                              UNTIL_SUCCEEDED};
    struct model *model = project->model;
    AUTO_FIELDS struct fields dependencies = fields_of(fields, "depends_on");
    for (ptrdiff_t i = 0; i < shlen(dependencies.index); i++) {
        const char *name = dependencies.index[i].key;
        struct position at = dependencies.index[i].layers.items[0]->key.at;
        AUTO_FIELDS struct fields edge = fields_of(&dependencies, name);
        if (!field_peek(&edge, "condition"))
            diag_warning(model->diag, at,
                         "with no 'condition', this waits for '%s' to start; "
                         "process-compose may have waited for it to end",
                         name);
        enum condition condition =
            meanings[scalar_choice(model, field_scalar(&edge, "condition"), conditions, 0)];
        AUTO_FIELDS struct fields target = fields_of(project->processes, name);
        AUTO_FIELDS struct fields watch = fields_of(&target, "watch");
        bool cascades = scalar_flag(model, field_scalar(&watch, "cascade"), false);
        MODEL_ADD(
            model, service->edges,
            (struct model_edge){
                .name = name, .condition = condition, .restarts = cascades, .unless_off = true, .at = at});
        bool end_is_awaited = condition >= UNTIL_COMPLETED || shget(project->awaited, name);
        shput(project->awaited, name, end_is_awaited);
        fields_warn_unused(&edge, NULL);
    }
}

static void read_command(struct process *process)
{
    struct model *model = process->model;
    struct fields *fields = process->fields;
    struct scalar command = field_scalar(fields, "command");
    bool is_verbatim = scalar_flag(model, field_scalar(fields, "is_template_disabled"), false);
    process->service->command = process_script(
        process, is_verbatim ? command.template_string : process_expand_templates(process, command));
    const struct pair *entrypoint =
        has_command(&process->service->command) ? NULL : field(fields, "entrypoint");
    if (entrypoint && entrypoint->value.kind == VALUE_LIST)
        process->service->command.argv = value_words(model, "entrypoint", &entrypoint->value);
    struct strings argv = process->service->command.argv;
    for (size_t i = 0; i < argv.count; i++)
        argv.items[i] = process_leave_bare_variables(model, argv.items[i]);
    if (!has_command(&process->service->command))
        diag_error(model->diag, process->service->at,
                   "the process '%s' has no 'command', and no list as its 'entrypoint'",
                   process->service->name);
}

static void add_dotenv(struct env_files *files)
{
    env_files_add(files, DIALECT_GODOTENV, (struct model_env_file){".env", .at.file = files->model->file});
}

/* Coppice fills in nothing in `.env`. If that matters, each process gets it as an env file. */
static void read_dotenv(struct model *model)
{
    model->dotenv_wins = true;
    dotenv_read_as(model, DIALECT_GODOTENV, model_join(model, model->folder, ".env"), &model->scope);
    for (ptrdiff_t i = 0; i < shlen(model->scope.definitions); i++) {
        const struct definition *definition = &model->scope.definitions[i];
        const char *seen = model_dotenv(model, definition->key);
        model->no_dotenv |= !seen || strcmp(seen, definition->value) != 0;
    }
    if (model->no_dotenv) {
        AUTO_ENV_FILES struct env_files files = {.model = model};
        add_dotenv(&files);
        model_set_dotenv(model, strings_view(files.variables));
        MODEL_ADD(model, model->differences,
                  "'.env' becomes an env file, and so now wins over the shell in each process's environment");
    } else if (model->has_dotenv) {
        MODEL_ADD(model, model->differences,
                  "for a ${VARIABLE} in this file, the shell now wins over '.env'");
    }
}

static void read_environment(struct process *process, const char *dir)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    field_settings(process->fields, "environment", &service->env);
    for (size_t i = 0; i < service->env.count; i++) {
        struct model_setting *setting = &service->env.items[i];
        setting->value = process_leave_bare_variables(
            model, process_expand_templates(
                       process, (struct scalar){.template_string = setting->value, .at = setting->at}));
    }
    service->no_dotenv = scalar_flag(model, field_scalar(process->fields, "is_dotenv_disabled"), false);
    AUTO_ENV_FILES struct env_files files = {.model = model};
    if (model->no_dotenv && !service->no_dotenv)
        add_dotenv(&files);
    struct scalar file = field_scalar(process->fields, "env_file");
    file.template_string = file.template_string ? model_join(model, dir, file.template_string) : NULL;
    const char *path = scalar_text(model, file);
    if (path)
        env_files_add(&files, DIALECT_GODOTENV, (struct model_env_file){path, .at = file.at});

    /* The top-level `environment` lies between `.env` and the env file. */
    struct model_settings between = {0};
    const char *dotenv = model_join(model, model->folder, ".env");
    for (size_t i = 0; i < model->env.count && model_count_work(model, 1); i++) {
        const struct definition *defined = scope_find(&files.scope, model->env.items[i].name);
        if (defined && strcmp(defined->at.file, dotenv) == 0)
            MODEL_ADD(model, between, model->env.items[i]);
        else if (defined)
            MODEL_ADD(model, between, (struct model_setting){defined->key, defined->value, defined->at});
    }
    for (size_t i = 0; i < service->env.count; i++)
        MODEL_ADD(model, between, service->env.items[i]);
    service->env = between;
    env_files_apply(&files, service);
}

static void read_context(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    struct fields *fields = process->fields;
    service->description = process_expand_templates(process, field_scalar(fields, "description"));
    struct scalar folder = field_scalar(fields, "working_dir");
    folder.template_string = process_leave_bare_variables(model, process_expand_templates(process, folder));
    const char *dir =
        folder.template_string ? template_string_with_default(model, scalar_path(model, folder), ".") : ".";
    service->dir = strcmp(dir, ".") == 0 ? NULL : dir;

    read_environment(process, dir);
    service->stdin_open = scalar_flag(model, field_scalar(fields, "is_interactive"), false);
    service->tty = scalar_flag(model, field_scalar(fields, "is_tty"), false) || service->stdin_open;

    bool is_disabled = scalar_flag(model, field_scalar(fields, "disabled"), false);
    service->manual = scalar_flag(model, field_scalar(fields, "is_disabled"), is_disabled);
    struct scalar foreground = field_scalar(fields, "is_foreground");
    if (scalar_flag(model, foreground, false)) {
        service->manual = service->stdin_open = service->tty = true;
        diag_warning(model->diag, foreground.at,
                     "it still starts only by hand; 'coppice attach' gives it the terminal");
    }
}

static void read_availability(struct process *process, bool is_job)
{
    static const char *const choices[] = {"no", "on_failure", "always", "exit_on_failure", NULL};
    static const enum restart meanings[] = {RESTART_TEMPORARY, RESTART_TRANSIENT, RESTART_PERMANENT,
                                            RESTART_TEMPORARY};
    struct model *model = process->model;
    struct model_service *service = process->service;
    AUTO_FIELDS struct fields availability = fields_of(process->fields, "availability");
    struct scalar restart = field_scalar(&availability, "restart"),
                  delay = field_scalar(&availability, "backoff_seconds");
    int choice = scalar_choice(model, restart, choices, 0);
    service->restart = meanings[choice];
    set_restart_count(model, service, field_scalar(&availability, "max_restarts"));
    set_restart_delay(model, service, scalar_seconds(model, delay, 0), delay.at);

    /* A job that fails during boot does end the stack. */
    bool must_succeed = strcmp(choices[choice], "exit_on_failure") == 0;
    service->is_job = must_succeed && is_job && !field_peek(process->fields, "schedule");
    if (must_succeed && !is_job)
        diag_warning(model->diag, restart.at,
                     "after boot, its failure ends the stack only with 'coppice up --exit-with'");
    fields_warn_unused(&availability,
                       (const struct hint[]){{"exit_on_*", "use 'coppice up --exit-with NAME'"}, {0}});

    struct values codes = field_items(process->fields, "success_exit_codes");
    if (codes.count)
        MODEL_ADD(model, service->success_codes, "0");
    for (size_t i = 0; i < codes.count; i++) {
        int code =
            scalar_number(model, value_scalar(model, "success_exit_codes", codes.items[i]), 0, UCHAR_MAX, 0);
        if (code)
            MODEL_ADD(model, service->success_codes, arena_printf(&model->arena, "%d", code));
    }
}

static void read_shutdown(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    AUTO_FIELDS struct fields shutdown = fields_of(process->fields, "shutdown");
    service->stop_signal = scalar_signal(model, field_scalar(&shutdown, "signal"));
    service->stop_command = process_script(process, field_scalar(&shutdown, "command").template_string);
    millis wait = scalar_seconds(model, field_scalar(&shutdown, "timeout_seconds"), 0);
    service->shutdown = wait ? wait : has_command(&service->stop_command) ? DEFAULT_STOP_WAIT : FOREVER;
    fields_warn_unused(&shutdown, (const struct hint[]){{"parent_only", "write the command as a list"}, {0}});
}

static void read_schedule(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    AUTO_FIELDS struct fields schedule = fields_of(process->fields, "schedule");
    service->every = scalar_duration(model, field_scalar(&schedule, "interval"), 0);
    if (service->every && !scalar_flag(model, field_scalar(&schedule, "run_on_start"), false))
        service->first_after = service->every;
    if (!service->every)
        service->schedule = scalar_text(model, field_scalar(&schedule, "cron"));
    if (service->schedule)
        service->timezone = scalar_text(model, field_scalar(&schedule, "timezone"));
    if (is_periodic(service) && (has_probe(&service->ready) || has_probe(&service->health))) {
        diag_warning(model->diag, service->at, "'%s' runs on a schedule, so its probes are left out",
                     service->name);
        service->ready = service->health = (struct model_probe){0};
        service->ready_timeout = 0;
    }
    fields_warn_unused(&schedule, (const struct hint[]){{"cron", "there is an interval as well"},
                                                        {"run_on_start", "see 'coppice trigger'"},
                                                        {"max_concurrent", "runs never overlap"},
                                                        {0}});
}

static void read_logs(struct process *process)
{
    struct model *model = process->model;
    AUTO_FIELDS struct fields logs = fields_of(process->fields, "log_configuration");
    AUTO_FIELDS struct fields rotation = fields_of(&logs, "rotation");
    static const char *const keys[][3] = {
        {"max_size_mb", "max_size", "MiB"}, {"max_backups", "keep", ""}, {"max_age_days", "max_age", "d"}};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        struct scalar given = field_scalar(&rotation, keys[i][0]);
        int number = scalar_number(model, given, 0, INT_MAX, 0);
        if (number)
            add_setting(model, &process->service->logs,
                        (struct model_setting){
                            keys[i][1], arena_printf(&model->arena, "%d%s", number, keys[i][2]), given.at});
    }
    fields_warn_unused(&rotation, (const struct hint[]){{"*", OWN_LOGS}, {0}});
    fields_warn_unused(&logs, (const struct hint[]){{"*", OWN_LOGS}, {0}});
}

/* The FILE.pid of a stop command such as `kill $(cat FILE.pid)`, or NULL. */
static const char *pid_file_in(struct model *model, const char *script)
{
    const char *reader =
        script && strncmp(script, "kill ", strlen("kill ")) == 0 ? strstr(script, "$(cat ") : NULL;
    const char *path = reader ? reader + strlen("$(cat ") : "";
    size_t length = strcspn(path, " \t\n\"'\\$`~*;|)");
    return length && path[length] == ')' ? arena_strndup(&model->arena, path, length) : NULL;
}

/* Coppice kills what a command leaves behind, so without a pid file the command must keep running while its
 * daemon does. */
static void stay_alive_for_daemon(struct process *process, bool is_job)
{
    struct model *model = process->model;
    struct command_line *command = &process->service->command;
    struct scalar daemon = field_scalar(process->fields, "is_daemon");
    if (!scalar_flag(model, daemon, false) || !has_command(command))
        return;
    if (is_job) {
        diag_warning(model->diag, daemon.at,
                     "its end is awaited, so what it leaves running is now ended with it");
        return;
    }
    struct model_service *service = process->service;
    const char *pid_file = is_periodic(service) ? NULL : pid_file_in(model, service->stop_command.script);
    if (pid_file) {
        service->pid_file = model_join(model, service->dir ? service->dir : ".", pid_file);
        return;
    }
    /* The stop command knows only of the daemon. */
    if (service->stop_command.script)
        service->stop_command.script =
            arena_printf(&model->arena, "(%s\n) && kill \"$MAINPID\"", service->stop_command.script);
    const char *launcher = command->script ? command->script : shell_words(model, command);
    bool is_simple = !strpbrk(launcher, "\n#;&|\\") && strncmp(launcher, "exec ", strlen("exec ")) != 0;
    const char *script =
        arena_printf(&model->arena, is_simple ? "%s && %s" : "(%s\n) && %s", launcher, "exec sleep infinity");
    *command = (struct command_line){.script = script};
    diag_warning(model->diag, daemon.at,
                 "coppice sees this daemon's end only through 'health'; better, run it in the foreground");
}

static void add_replicas(struct project *project, struct fields *fields, struct model_service *service)
{
    struct model *model = project->model;
    struct scalar replicas = field_scalar(fields, "replicas");
    int count = scalar_number(model, replicas, 0, SPEC_MAX_SERVICES, 1);
    service->replicas = count ? count : 1;
    if (count <= 1) {
        MODEL_ADD(model, model->services, service);
        return;
    }

    struct variable_reference number = {.width = snprintf(NULL, 0, "%d", count), .at = replicas.at};
    const char *name =
        arena_printf(&model->arena, "%s-%s", service->name, template_string_variable(model, number));
    bool told_apart = instances_needed(model, service);
    for (int i = 1; i <= count && !told_apart && model_count_work(model, strlen(name)); i++)
        told_apart = shgeti(project->awaited, template_string_expand(model, name, i)) >= 0;
    if (told_apart)
        instances_add(model, service, name);
    else
        MODEL_ADD(model, model->services, service);
}

static void read_process(struct project *project, struct fields *fields, struct model_service *service)
{
    AUTO_FIELDS struct fields vars = fields_of(fields, "vars");
    struct process process = {project->model,         service, fields, &vars, project->vars, project->shell,
                              project->shell_argument};
    bool is_job = shget(project->awaited, service->name);
    field(fields, "extends");
    read_command(&process);
    read_context(&process);
    process_read_probes(&process);
    read_availability(&process, is_job);
    read_shutdown(&process);
    read_schedule(&process);
    process_read_watch(&process);
    read_logs(&process);
    stay_alive_for_daemon(&process, is_job);
    add_replicas(project, fields, service);
    fields_warn_unused(fields, hints);
}

/* All edges come first, since what others wait for decides what a process becomes. */
static void read_processes(struct project *project)
{
    struct model *model = project->model;
    struct model_services services = {0};
    AUTO_ARRAY struct fields *definitions = NULL;
    for (ptrdiff_t i = 0; i < shlen(project->processes->index) && model_count_work(model, 1); i++) {
        const struct field *entry = &project->processes->index[i];
        struct fields fields = {.model = model};
        add_definitions(project, &fields, entry->key, 0);
        MODEL_ADD(model, services, model_service_new(model, entry->key, entry->layers.items[0]->key.at));
        read_edges(project, &fields, services.items[i]);
        arrput(definitions, fields);
    }
    for (size_t i = 0; i < services.count; i++) {
        if (model_count_work(model, 1))
            read_process(project, &definitions[i], services.items[i]);
        fields_release(&definitions[i]);
    }
}

void process_compose_read(struct model *model)
{
    read_dotenv(model);
    MODEL_ADD(model, model->differences,
              "PC_PROC_NAME and PC_REPLICA_NUM are now set only for a command that mentions them; there are "
              "COPPICE_SERVICE and COPPICE_REPLICA, which counts from 1");
    MODEL_ADD(model, model->differences, STRICTER_BOOT "process-compose let the others run" KEEP_GOING);
    AUTO_FIELDS struct fields top = {.model = model};
    for (const char *const *file = model->request->files; *file; file++)
        add_document(&top, *file, (struct position){.file = *file}, 0);
    model->dollars_are_text = scalar_flag(model, field_scalar(&top, "disable_env_expansion"), false);
    /* These keys were handled above, or ask for what coppice always does. */
    static const char *const ignored[] = {"version", "extends", "is_strict", "ordered_shutdown",
                                          "is_tui_disabled"};
    for (size_t i = 0; i < COUNT_OF(ignored); i++)
        field(&top, ignored[i]);

    struct scalar name = field_scalar(&top, "name");
    model->name = scalar_text(model, name);
    field_settings(&top, "environment", &model->env);
    for (size_t i = 0; i < model->env.count; i++)
        model->env.items[i].value = process_leave_bare_variables(model, model->env.items[i].value);
    AUTO_FIELDS struct fields processes = fields_of(&top, "processes");
    AUTO_FIELDS struct fields vars = fields_of(&top, "vars");
    AUTO_FIELDS struct fields shell = fields_of(&top, "shell");
    const char *program = field_scalar(&shell, "shell_command").template_string;
    const char *argument = field_scalar(&shell, "shell_argument").template_string;
    struct project project = {model, &processes, &vars,
                              .shell =
                                  program ? template_string_with_default(model, program, "bash") : "bash",
                              .shell_argument = argument ? argument : "-c"};
    read_processes(&project);
    shfree(project.awaited);
    fields_warn_unused(&shell, NULL);
    fields_warn_unused(&top, hints);
    warn_of_implicit_files(model);
}
