#include "convert/import/process_compose.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/formats.h"
#include "convert/import/instances.h"
#include "convert/import/paths.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"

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
        MODEL_ADD(model, service->edges,
                  (struct model_edge){.name = name, .condition = condition, .unless_off = true, .at = at});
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
    if (!has_command(&process->service->command))
        diag_error(model->diag, process->service->at,
                   "the process '%s' has no 'command', and no list as its 'entrypoint'",
                   process->service->name);
}

static void read_context(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    struct fields *fields = process->fields;
    service->description = process_expand_templates(process, field_scalar(fields, "description"));
    struct scalar folder = field_scalar(fields, "working_dir");
    folder.template_string = process_expand_templates(process, folder);
    const char *dir =
        folder.template_string ? template_string_with_default(model, scalar_path(model, folder), ".") : ".";
    service->dir = strcmp(dir, ".") == 0 ? NULL : dir;

    field_settings(fields, "environment", &service->env);
    for (size_t i = 0; i < service->env.count; i++) {
        struct model_setting *setting = &service->env.items[i];
        setting->value = process_expand_templates(
            process, (struct scalar){.template_string = setting->value, .at = setting->at});
    }
    struct scalar file = field_scalar(fields, "env_file");
    if (file.template_string)
        paths_add_env_file(model, &service->env_files, model_join(model, dir, file.template_string), file.at);
    if (service->env_files.count && model->env.count)
        diag_warning(model->diag, file.at, "the top-level 'environment' now wins over this file");
    service->no_dotenv = scalar_flag(model, field_scalar(fields, "is_dotenv_disabled"), false);
    service->tty = scalar_flag(model, field_scalar(fields, "is_tty"), false);

    bool is_disabled = scalar_flag(model, field_scalar(fields, "disabled"), false);
    service->manual = scalar_flag(model, field_scalar(fields, "is_disabled"), is_disabled);
    struct scalar foreground = field_scalar(fields, "is_foreground");
    if (scalar_flag(model, foreground, false)) {
        service->manual = true;
        diag_warning(model->diag, foreground.at,
                     "it still starts only by hand, but does not get the terminal");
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
    if (!scalar_flag(model, field_scalar(&schedule, "run_on_start"), false))
        service->first_after = service->every;
    service->manual |= field_peek(&schedule, "cron") && !service->every;
    if (service->every && (has_probe(&service->ready) || has_probe(&service->health))) {
        diag_warning(model->diag, service->at, "'%s' runs on a schedule, so its probes are left out",
                     service->name);
        service->ready = service->health = (struct model_probe){0};
        service->ready_timeout = 0;
    }
    fields_warn_unused(
        &schedule, (const struct hint[]){{"cron", "until you give it 'every', it runs only by hand"}, {0}});
}

static void read_watch(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    AUTO_FIELDS struct fields watch = fields_of(process->fields, "watch");
    struct values paths = field_items(&watch, "paths");
    for (size_t i = 0; i < paths.count; i++) {
        AUTO_FIELDS struct fields entry = {.model = model};
        fields_add(&entry, "paths", paths.items[i]);
        const char *path = field_scalar(&entry, "path").template_string;
        if (path)
            MODEL_ADD(model, service->watch,
                      model_join(model, service->dir ? service->dir : ".",
                                 template_string_with_default(model, path, ".")));
        fields_warn_unused(&entry,
                           (const struct hint[]){{"*clude", "any change below the path counts"}, {0}});
    }
    fields_warn_unused(&watch, (const struct hint[]){{"cascade", "dependents always restart too"}, {0}});
}

/* Coppice kills what a command leaves behind, so the command must keep running while its daemon does. */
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
    if (!service->command.script || !strstr(service->command.script, "PC_REPLICA_NUM"))
        diag_warning(model->diag, replicas.at, "PC_REPLICA_NUM is no longer set%s",
                     told_apart ? "" : "; there is COPPICE_REPLICA, which counts from 1");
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
    read_watch(&process);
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
