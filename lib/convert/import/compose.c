#include "convert/import/compose.h"

#include <ctype.h>
#include <limits.h>
#include <string.h>

#include "base/containers.h"
#include "base/file.h"
#include "convert/import/formats.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"

#define ONLY_EDGE "only the dependency that it implies is kept"
#define ONLY_IN_CONTAINERS "it applies only to containers"
#define ONE_NETWORK "all containers share one network, and the other services the host's"
enum { DEFAULT_GRACE = 10000, DEFAULT_CHECK_TIME = 30000, DEFAULT_RETRIES = 3 };

static const struct hint service_hints[] = {
    {"pre_start", "make it a job, and depend on that"},
    {"post_start", "make it a job that depends on this service"},
    {"pre_stop", "see 'stop_command'"},
    {"networks", ONE_NETWORK},
    {"links", ONLY_EDGE},
    {"volumes_from", ONLY_EDGE},
    {"volumes", ONLY_IN_CONTAINERS},
    {"container_name", ONLY_IN_CONTAINERS},
    {"secrets", "pass it as a file or a variable"},
    {"configs", "pass it as a file"},
    {0},
};

static const struct hint top_hints[] = {
    {"networks", ONE_NETWORK},
    {0},
};

static void add_document(struct fields *top, const char *path, struct position named_at, int depth);

/* An included project has its own folder, and its own variables below those of the file that includes it. */
static struct file_context included_context(struct fields *include, struct file_context outer,
                                            const char *first)
{
    struct model *model = include->model;
    const char *given = scalar_text(model, field_scalar(include, "project_directory"));
    struct file_context context = {.folder = given ? model_join(model, outer.folder, given)
                                                   : model_folder_of(model, first),
                                   .scope = model_scope_new(model, outer.scope)};
    struct values files = field_items(include, "env_file");
    for (size_t i = 0; i < files.count; i++) {
        struct scalar file = value_scalar(model, "env_file", files.items[i]);
        const char *path = scalar_text(model, file);
        path = path ? model_join(model, outer.folder, path) : NULL;
        if (path && model_require_text(model, path, file.at))
            dotenv_read_as(model, DIALECT_COMPOSE, path, context.scope);
    }
    if (!files.count)
        dotenv_read_as(model, DIALECT_COMPOSE, model_join(model, context.folder, ".env"), context.scope);
    return context;
}

static void add_includes(struct fields *top, const struct value *document, int depth)
{
    struct model *model = top->model;
    AUTO_FIELDS struct fields own = {.model = model};
    fields_add(&own, "the file", document);
    struct values includes = field_items(&own, "include");
    for (size_t i = 0; i < includes.count; i++) {
        struct values paths = {.items = &includes.items[i], .count = 1};
        AUTO_FIELDS struct fields include = {.model = model};
        if (includes.items[i]->kind == VALUE_MAP) {
            fields_add(&include, "include", includes.items[i]);
            paths = field_items(&include, "path");
        }
        struct file_context outer = model_context_of(model, includes.items[i]->at.file), context = {0};
        for (size_t j = 0; j < paths.count && !model->diag->errors; j++) {
            struct scalar path = value_scalar(model, "include", paths.items[j]);
            const char *fixed = scalar_text(model, path);
            if (fixed && depth == MAX_CHAIN) {
                diag_error(model->diag, path.at, "this file includes itself, or others more than %d deep",
                           depth);
            } else if (fixed) {
                fixed = model_join(model, outer.folder, fixed);
                context = context.scope ? context : included_context(&include, outer, fixed);
                context.key = fixed;
                shputs(model->contexts, context);
                add_document(top, fixed, path.at, depth + 1);
            }
        }
        fields_warn_unused(&include, NULL);
    }
}

static void add_document(struct fields *top, const char *path, struct position named_at, int depth)
{
    const struct value *document = model_require_yaml(top->model, path, named_at);
    if (!document)
        return;
    add_includes(top, document, depth);
    fields_add(top, "the file", document);
}

/* The service that `extends` names; NULL, after saying so, if there is none. */
static const struct pair *find_base(struct model *model, const struct value *extends)
{
    const struct value *name = extends->kind == VALUE_MAP ? value_find(extends, "service") : extends;
    const char *other = scalar_text(model, value_scalar(model, "file", value_find(extends, "file")));
    const char *path =
        other ? model_join(model, model_context_of(model, extends->at.file).folder, other) : extends->at.file;
    struct file_context context = model_context_of(model, path);
    context.scope = model_context_of(model, extends->at.file).scope;
    shputs(model->contexts, context);
    const struct value *document = model_require_yaml(model, path, extends->at);
    const struct value *services = value_find(document, "services");
    const struct value *base = name && name->kind == VALUE_SCALAR ? value_find(services, name->text) : NULL;
    if (!base && document)
        diag_error(model->diag, extends->at, "'extends' names no service that is in '%s'", path);
    const struct pair *pair = base ? CONTAINER_OF(base, struct pair, value) : NULL;
    size_t searched = pair ? (size_t)(pair - services->pairs) : services ? services->count : 0;
    return model_count_work(model, searched) ? pair : NULL;
}

/* Lays a service's definition over the one that it extends. */
static void add_definition(struct fields *fields, const struct pair *definition, int depth)
{
    const struct value *extends = value_find(&definition->value, "extends");
    const struct pair *base = value_is_given(extends) ? find_base(fields->model, extends) : NULL;
    if (base && depth == MAX_CHAIN)
        diag_error(fields->model->diag, extends->at,
                   "this service extends itself, or others more than %d deep", depth);
    else if (base)
        add_definition(fields, base, depth + 1);
    fields_add(fields, definition->key.text, &definition->value);
}

static void add_edge(struct compose_service *compose, const char *name, struct model_edge edge)
{
    edge.name = name ? template_string_freeze(compose->model, name, "the dependency", edge.at) : NULL;
    if (edge.name)
        MODEL_ADD(compose->model, compose->service->edges, edge);
}

static void read_dependency(struct compose_service *compose, struct fields *dependencies,
                            const struct field *entry)
{
    static const char *const conditions[] = {"service_started", "service_healthy",
                                             "service_completed_successfully", NULL};
    static const enum condition meanings[] = {UNTIL_STARTED, UNTIL_READY, UNTIL_SUCCEEDED};
    struct model *model = compose->model;
    AUTO_FIELDS struct fields edge = fields_of(dependencies, entry->key);
    int condition = scalar_choice(model, field_scalar(&edge, "condition"), conditions, 0);
    bool is_required = scalar_flag(model, field_scalar(&edge, "required"), true);
    add_edge(compose, entry->key,
             (struct model_edge){.condition = meanings[condition],
                                 .restarts = scalar_flag(model, field_scalar(&edge, "restart"), false),
                                 .unless_missing = !is_required,
                                 .unless_off = !is_required,
                                 .at = entry->layers.items[0]->key.at});
    fields_warn_unused(&edge, NULL);
}

/* `links`, `volumes_from` and a shared namespace each imply a dependency. */
static void read_implied_edges(struct compose_service *compose, const char *key, const char *prefix)
{
    struct model *model = compose->model;
    const struct pair *given = field_peek(compose->fields, key);
    const struct value *value = given ? &given->value : NULL;
    for (size_t i = 0; value && i < (value->kind == VALUE_LIST ? value->count : 1); i++) {
        struct scalar item = value_scalar(model, key, value->kind == VALUE_LIST ? &value->items[i] : value);
        if (!item.template_string || strncmp(item.template_string, prefix, strlen(prefix)) != 0 ||
            strncmp(item.template_string, "container:", strlen("container:")) == 0)
            continue;
        const char *name = item.template_string + strlen(prefix);
        add_edge(compose, arena_strndup(&model->arena, name, strcspn(name, ":")),
                 (struct model_edge){.condition = UNTIL_STARTED,
                                     .restarts = strcmp(key, "volumes_from") != 0,
                                     .at = item.at});
    }
}

static void read_edges(struct compose_service *compose)
{
    struct model *model = compose->model;
    AUTO_FIELDS struct fields dependencies = {.model = model};
    struct values items = field_items(compose->fields, "depends_on");
    for (size_t i = 0; i < items.count; i++)
        if (items.items[i]->kind == VALUE_MAP)
            fields_add(&dependencies, "depends_on", items.items[i]);
    for (ptrdiff_t i = 0; i < shlen(dependencies.index); i++)
        read_dependency(compose, &dependencies, &dependencies.index[i]);
    for (size_t i = 0; i < items.count; i++)
        if (items.items[i]->kind != VALUE_MAP)
            add_edge(compose, value_scalar(model, "depends_on", items.items[i]).template_string,
                     (struct model_edge){.condition = UNTIL_STARTED, .at = items.items[i]->at});

    static const char *const implied[][2] = {{"links", ""},
                                             {"volumes_from", ""},
                                             {"network_mode", "service:"},
                                             {"pid", "service:"},
                                             {"ipc", "service:"}};
    for (size_t i = 0; i < COUNT_OF(implied); i++)
        read_implied_edges(compose, implied[i][0], implied[i][1]);
}

static struct command_line read_command(struct compose_service *compose, const char *key)
{
    const struct pair *given = field(compose->fields, key);
    if (given && given->value.kind == VALUE_LIST)
        return (struct command_line){.argv = value_words(compose->model, key, &given->value)};
    struct scalar text = field_scalar(compose->fields, key);
    return shell_split(compose->model, SPLIT_AS_COMPOSE, text.template_string ? text.template_string : "",
                       text.at);
}

static struct command_line read_test(struct model *model, const struct value *test)
{
    if (test->kind != VALUE_LIST)
        return (struct command_line){.script = value_scalar(model, "test", test).template_string};
    struct strings words = value_words(model, "test", test);
    const char *kind = words.count ? words.items[0] : "NONE";
    if (strcmp(kind, "CMD") == 0 && words.count > 1)
        return (struct command_line){.argv = {words.items + 1, words.count - 1}};
    if (strcmp(kind, "CMD-SHELL") == 0 && words.count > 1) {
        if (words.count > 2)
            diag_warning(model->diag, test->at, "only the first item after CMD-SHELL is the command");
        return (struct command_line){.script = words.items[1]};
    }
    if (strcmp(kind, "NONE") != 0)
        diag_error(model->diag, test->at, "'test' must be text, [CMD, ...], [CMD-SHELL, ...] or [NONE]");
    return (struct command_line){0};
}

/* Compose never acts on a failing check, except by giving up the wait for it: so it is only a readiness
 * probe. */
static void read_healthcheck(struct compose_service *compose)
{
    struct model *model = compose->model;
    AUTO_FIELDS struct fields check = fields_of(compose->fields, "healthcheck");
    const struct pair *test = field(&check, "test");
    if (scalar_flag(model, field_scalar(&check, "disable"), false))
        return;
    if (test)
        compose->test = read_test(model, &test->value);
    if (compose->test.script && !*compose->test.script)
        compose->test.script = NULL;
    if (has_command(&compose->test)) {
        millis interval = scalar_duration(model, field_scalar(&check, "interval"), 0);
        millis timeout = scalar_duration(model, field_scalar(&check, "timeout"), 0);
        int retries = scalar_number(model, field_scalar(&check, "retries"), 0, INT_MAX, 0);
        timeout = timeout ? timeout : DEFAULT_CHECK_TIME;
        compose->service->ready.timeout = timeout;
        compose->service->ready_timeout =
            probe_budget(scalar_duration(model, field_scalar(&check, "start_period"), 0) + timeout,
                         interval ? interval : DEFAULT_CHECK_TIME, retries ? retries : DEFAULT_RETRIES);
        model_warn_once(model, test->key.at,
                        "here and elsewhere, a health check now runs only until the service is ready; "
                        "to restart a service that fails it later, repeat it under 'health'");
    }
    fields_warn_unused(&check,
                       (const struct hint[]){{"start_interval", "coppice probes often, from the start"},
                                             {"*", "there is no 'test' for it to apply to"},
                                             {0}});
}

static void read_restart(struct compose_service *compose, struct fields *deploy)
{
    static const char *const choices[] = {"no", "on-failure", "always", "unless-stopped", "false", NULL};
    static const char *const conditions[] = {"none", "on-failure", "any", NULL};
    static const enum restart meanings[] = {RESTART_TEMPORARY, RESTART_TRANSIENT, RESTART_PERMANENT,
                                            RESTART_PERMANENT, RESTART_TEMPORARY};
    struct model *model = compose->model;
    struct model_service *service = compose->service;
    struct scalar restart = field_scalar(compose->fields, "restart"),
                  attempts = {"restart", NULL, restart.at};
    restart.template_string = scalar_text(model, restart);
    const char *colon = restart.template_string ? strchr(restart.template_string, ':') : NULL;
    if (colon) {
        attempts.template_string = colon + 1;
        restart.template_string =
            arena_strndup(&model->arena, restart.template_string, (size_t)(colon - restart.template_string));
    }
    service->restart = meanings[scalar_choice(model, restart, choices, 0)];

    if (field_peek(deploy, "restart_policy")) {
        AUTO_FIELDS struct fields policy = fields_of(deploy, "restart_policy");
        struct scalar delay = field_scalar(&policy, "delay");
        service->restart = meanings[scalar_choice(model, field_scalar(&policy, "condition"), conditions, 2)];
        attempts = field_scalar(&policy, "max_attempts");
        set_restart_delay(model, service, scalar_duration(model, delay, 0), delay.at);
        fields_warn_unused(&policy, (const struct hint[]){{"window", "see 'max_seconds'"}, {0}});
    }
    set_restart_count(model, service, attempts);
}

/* Compose looks up a bare NAME in an included project's own variables only if it stands in a list, and
 * merging makes a list of two maps. */
static struct variable_scope *scope_of_bare_name(struct model *model, struct values items, struct position at)
{
    struct variable_scope *own = model_context_of(model, at.file).scope;
    size_t maps = 0;
    for (size_t i = 0; i < items.count && own != &model->scope && model_count_work(model, 1); i++)
        if (model_context_of(model, items.items[i]->at.file).scope == own &&
            (items.items[i]->kind != VALUE_MAP || ++maps > 1))
            return own;
    return &model->scope;
}

static void read_environment(struct compose_service *compose)
{
    struct model *model = compose->model;
    struct model_settings *env = &compose->service->env;
    field_settings(compose->fields, "environment", env);
    struct values items = field_items(compose->fields, "environment");
    for (size_t i = 0; i < env->count; i++) {
        struct model_setting *setting = &env->items[i];
        if (!setting->value)
            setting->value = template_string_passed_on(model, scope_of_bare_name(model, items, setting->at),
                                                       setting->name, setting->at);
    }
}

static void read_logging(struct compose_service *compose)
{
    struct model *model = compose->model;
    struct model_service *service = compose->service;
    AUTO_FIELDS struct fields logging = fields_of(compose->fields, "logging");
    AUTO_FIELDS struct fields options = fields_of(&logging, "options");
    struct scalar driver = field_scalar(&logging, "driver"), files = field_scalar(&options, "max-file");
    const char *name = scalar_text(model, driver);
    service->no_logs = name && strcmp(name, "none") == 0;
    if (name && !service->no_logs && strcmp(name, "json-file") != 0 && strcmp(name, "local") != 0)
        diag_warning(model->diag, driver.at, "'driver' is left out: " OWN_LOGS);
    set_size(model, &service->logs, "max_size", field_scalar(&options, "max-size"));
    int count = scalar_number(model, files, 0, INT_MAX, 0);
    if (count)
        add_setting(model, &service->logs,
                    (struct model_setting){"keep", arena_printf(&model->arena, "%d", count - 1), files.at});
    fields_warn_unused(&options, (const struct hint[]){{"*", OWN_LOGS}, {0}});
    fields_warn_unused(&logging, NULL);
}

static void read_update(struct compose_service *compose, struct fields *deploy)
{
    struct model *model = compose->model;
    const struct pair *given = field_peek(deploy, "update_config");
    AUTO_FIELDS struct fields update = fields_of(deploy, "update_config");
    struct scalar order = field_scalar(&update, "order"), monitor = field_scalar(&update, "monitor");
    if (scalar_choice(model, order, (const char *const[]){"stop-first", "start-first", NULL}, 0))
        diag_warning(model->diag, order.at,
                     "this becomes 'stop_first': 'start_first' needs 'ready' to be 'notify' or 'log'");
    if (given)
        add_setting(model, &compose->service->update,
                    (struct model_setting){"order", "stop_first", given->key.at});
    millis time = scalar_duration(model, monitor, 0);
    if (time)
        add_setting(model, &compose->service->update,
                    (struct model_setting){"monitor", arena_strdup(&model->arena, duration_format(time).text),
                                           monitor.at});
    fields_warn_unused(
        &update,
        (const struct hint[]){
            {"*", "instances are replaced one at a time, and a reload that fails is rolled back"}, {0}});
}

static void read_watch(struct compose_service *compose)
{
    struct model *model = compose->model;
    struct model_service *service = compose->service;
    AUTO_FIELDS struct fields develop = fields_of(compose->fields, "develop");
    struct values rules = field_items(&develop, "watch");
    for (size_t i = 0; i < rules.count; i++) {
        AUTO_FIELDS struct fields rule = {.model = model};
        fields_add(&rule, "watch", rules.items[i]);
        const char *action = field_scalar(&rule, "action").template_string,
                   *path = scalar_path(model, field_scalar(&rule, "path"));
        if (!path || !action || (!strstr(action, "restart") && strcmp(action, "rebuild") != 0)) {
            diag_warning(model->diag, rules.items[i]->at,
                         "this is left out: 'watch' restarts a service, and copies no files");
            continue;
        }
        model_warn_once(model, rules.items[i]->at, "here and elsewhere, files are now watched at every 'up'");
        MODEL_ADD(model, service->watch, path);
        struct values ignored = field_items(&rule, "ignore");
        for (size_t j = 0; j < ignored.count; j++) {
            const char *pattern = value_scalar(model, "ignore", ignored.items[j]).template_string;
            if (pattern)
                MODEL_ADD(model, service->watch_ignore, model_join(model, path, pattern));
        }
        fields_warn_unused(&rule, NULL);
    }
    fields_warn_unused(&develop, NULL);
}

static bool has_image(struct fields *fields)
{
    return field_peek(fields, "image") || field_peek(fields, "build");
}

static bool needs_container(struct compose_service *compose)
{
    if (!has_image(compose->fields))
        return false;
    if (compose->project->prefers_containers)
        return true;
    if (has_command(&compose->entrypoint))
        return false;
    /* Options are meant for the image's own entry point. */
    return !has_command(&compose->command) || *shell_words(compose->model, &compose->command) == '-';
}

static struct fields definition_of(struct model *model, const struct field *entry)
{
    struct fields fields = {.model = model};
    for (size_t i = 0; i < entry->layers.count; i++)
        add_definition(&fields, entry->layers.items[i], 0);
    return fields;
}

static void read_service(struct model *model, const struct compose_project *project,
                         const struct field *entry)
{
    AUTO_FIELDS struct fields fields = definition_of(model, entry);
    field(&fields, "extends");

    struct model_service *service = model_service_new(model, entry->key, entry->layers.items[0]->key.at);
    struct compose_service compose = {
        .model = model, .service = service, .fields = &fields, .project = project};
    size_t errors = model->diag->errors;
    compose.entrypoint = read_command(&compose, "entrypoint");
    compose.command = read_command(&compose, "command");
    read_edges(&compose);
    read_healthcheck(&compose);
    read_environment(&compose);
    read_logging(&compose);
    read_watch(&compose);
    service->stdin_open = scalar_flag(model, field_scalar(&fields, "stdin_open"), false);
    struct values profiles = field_items(&fields, "profiles");
    for (size_t i = 0; i < profiles.count; i++) {
        const char *profile = scalar_text(model, value_scalar(model, "profiles", profiles.items[i]));
        if (profile && *profile)
            MODEL_ADD(model, service->profiles, profile);
    }
    service->shutdown = scalar_duration(model, field_scalar(&fields, "stop_grace_period"), DEFAULT_GRACE);

    AUTO_FIELDS struct fields deploy = fields_of(&fields, "deploy");
    int scale = scalar_number(model, field_scalar(&fields, "scale"), 0, SPEC_MAX_SERVICES, 1);
    service->replicas = scalar_number(model, field_scalar(&deploy, "replicas"), 0, SPEC_MAX_SERVICES, scale);
    read_restart(&compose, &deploy);
    read_update(&compose, &deploy);

    if (needs_container(&compose))
        compose_in_container(&compose, &deploy);
    else if (has_command(&compose.entrypoint) || has_command(&compose.command))
        compose_on_host(&compose, &deploy);
    else if (model->diag->errors == errors)
        diag_error(model->diag, service->at, "the service '%s' has no 'command', 'image' or 'build'",
                   entry->key);
    fields_warn_unused(&deploy, NULL);
    fields_warn_unused(&fields, service_hints);
    MODEL_ADD(model, model->services, service);
}

static bool all_have_images(struct fields *services)
{
    bool all = true;
    for (ptrdiff_t i = 0; i < shlen(services->index) && all && model_count_work(services->model, 1); i++) {
        AUTO_FIELDS struct fields fields = definition_of(services->model, &services->index[i]);
        all = has_image(&fields);
    }
    return all;
}

/* Its place is the file as a whole, so that it comes first. */
static void warn_of_placement(struct model *model)
{
    size_t containers = 0, all = model->services.count;
    for (size_t i = 0; i < all; i++)
        containers += model->services.items[i]->stops_container;
    struct position at = {.file = model->file};
    if (model->diag->errors)
        return;
    if (containers == all)
        diag_warning(model->diag, at,
                     "every service becomes a foreground 'docker run', and so needs Docker%s",
                     model->request->placement == PLACEMENT_AUTO
                         ? ": with an image for each, --containers is the default; --host would run their "
                           "commands on the host"
                         : "");
    else if (containers)
        diag_warning(model->diag, at,
                     "this mixes %zu in containers with %zu on the host, which cannot find each other by "
                     "name; to run all in containers, %s",
                     containers, all - containers,
                     model->request->placement == PLACEMENT_CONTAINERS
                         ? "give each an image"
                         : "import with --containers, and an image for each");
    if (containers < all)
        MODEL_ADD(model, model->differences,
                  "a service on the host also gets the variables of the shell and of '.env'");
}

static const char *compose_setting(struct model *model, const char *name)
{
    const struct definition *defined = scope_find(&model->scope, name);
    const char *outside = model_outside(model, name);
    const char *value = outside ? outside : defined ? template_string_expand(model, defined->value, 1) : "";
    return *value ? value : NULL;
}

/* As Compose makes it, so that containers find the volumes that it has filled. */
static const char *project_name(struct model *model, const char *given)
{
    AUTO_FREE char *folder = path_absolute(model->folder);
    const char *chosen = compose_setting(model, "COMPOSE_PROJECT_NAME");
    const char *name = chosen ? chosen : given ? given : strrchr(folder, '/') + 1;
    AUTO_TEXT struct text project = {0};
    for (; *name; name++)
        if (isalnum((unsigned char)*name) || (project.length && strchr("_-", *name)))
            text_printf(&project, "%c", tolower((unsigned char)*name));
    return project.length ? arena_strdup(&model->arena, project.bytes) : "stack";
}

void compose_read(struct model *model)
{
    AUTO_FIELDS struct fields top = {.model = model};
    dotenv_read_as(model, DIALECT_COMPOSE, model_join(model, model->folder, ".env"), &model->scope);
    for (const char *const *file = model->request->files; *file; file++)
        add_document(&top, *file, (struct position){.file = *file}, 0);
    field(&top, "version");
    field(&top, "include");
    struct scalar name = field_scalar(&top, "name");
    model->name = scalar_text(model, name);

    AUTO_FIELDS struct fields services = fields_of(&top, "services");
    AUTO_FIELDS struct fields volumes = fields_of(&top, "volumes");
    AUTO_FIELDS struct fields secrets = fields_of(&top, "secrets");
    AUTO_FIELDS struct fields configs = fields_of(&top, "configs");
    enum placement placement = model->request->placement;
    struct compose_project project = {project_name(model, model->name),
                                      &services,
                                      &volumes,
                                      &secrets,
                                      &configs,
                                      .prefers_containers =
                                          placement == PLACEMENT_CONTAINERS ||
                                          (placement == PLACEMENT_AUTO && all_have_images(&services))};
    for (ptrdiff_t i = 0; i < shlen(services.index) && model_count_work(model, 1); i++)
        read_service(model, &project, &services.index[i]);
    fields_warn_unused(&volumes, (const struct hint[]){{"*", "no container mounts this volume"}, {0}});
    fields_warn_unused(&top, top_hints);
    fields_warn_unused(&secrets, (const struct hint[]){{"*", "no container mounts this secret"}, {0}});
    fields_warn_unused(&configs, (const struct hint[]){{"*", "no container mounts this config"}, {0}});
    warn_of_implicit_files(model);
    warn_of_placement(model);
    if (compose_setting(model, "COMPOSE_PROFILES"))
        MODEL_ADD(model, model->differences, "COMPOSE_PROFILES is not read; use 'coppice up --profile'");
    MODEL_ADD(model, model->differences, STRICTER_BOOT "Compose let the others run" KEEP_GOING);
}
