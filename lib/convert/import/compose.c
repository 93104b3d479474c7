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
    {"logging", OWN_LOGS},
    {"develop", "see 'watch'"},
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

static void add_includes(struct fields *top, const struct value *document, int depth)
{
    struct model *model = top->model;
    AUTO_FIELDS struct fields own = {.model = model};
    fields_add(&own, "the file", document);
    struct values includes = field_items(&own, "include");
    for (size_t i = 0; i < includes.count; i++) {
        struct values paths = {.items = &includes.items[i], .count = 1};
        if (includes.items[i]->kind == VALUE_MAP) {
            AUTO_FIELDS struct fields include = {.model = model};
            fields_add(&include, "include", includes.items[i]);
            paths = field_items(&include, "path");
            fields_warn_unused(&include, NULL);
        }
        for (size_t j = 0; j < paths.count && !model->diag->errors; j++) {
            struct scalar path = value_scalar(model, "include", paths.items[j]);
            const char *fixed = scalar_text(model, path);
            if (fixed && depth == MAX_CHAIN)
                diag_error(model->diag, path.at, "this file includes itself, or others more than %d deep",
                           depth);
            else if (fixed)
                add_document(top, model_join(model, model_folder_of(model, path.at.file), fixed), path.at,
                             depth + 1);
        }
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
        other ? model_join(model, model_folder_of(model, extends->at.file), other) : extends->at.file;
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
    struct scalar follows = field_scalar(&edge, "restart");
    if (!scalar_flag(model, follows, true))
        diag_warning(model->diag, follows.at, "it now restarts with '%s'; to prevent that, use 'after'",
                     entry->key);
    add_edge(compose, entry->key,
             (struct model_edge){.condition = meanings[condition],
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
                 (struct model_edge){.condition = UNTIL_STARTED, .at = item.at});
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
    return shell_split(compose->model, text.template_string ? text.template_string : "", text.at);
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

static bool needs_container(struct compose_service *compose)
{
    if (!field_peek(compose->fields, "image") && !field_peek(compose->fields, "build"))
        return false;
    if (compose->model->request->containers)
        return true;
    if (has_command(&compose->entrypoint))
        return false;
    /* Options are meant for the image's own entry point. */
    return !has_command(&compose->command) || *shell_words(compose->model, &compose->command) == '-';
}

static void read_service(struct model *model, const struct compose_project *project,
                         const struct field *entry)
{
    AUTO_FIELDS struct fields fields = {.model = model};
    for (size_t i = 0; i < entry->layers.count; i++)
        add_definition(&fields, entry->layers.items[i], 0);
    field(&fields, "extends");

    struct model_service *service = model_service_new(model, entry->key, entry->layers.items[0]->key.at);
    struct compose_service compose = {
        .model = model, .service = service, .fields = &fields, .project = project};
    size_t errors = model->diag->errors;
    compose.entrypoint = read_command(&compose, "entrypoint");
    compose.command = read_command(&compose, "command");
    read_edges(&compose);
    read_healthcheck(&compose);
    field_settings(&fields, "environment", &service->env);
    struct values profiles = field_items(&fields, "profiles");
    service->manual = profiles.count > 0;
    if (service->manual)
        model_warn_once(model, profiles.items[0]->at,
                        "here and elsewhere, a profile becomes 'autostart: false'; choose services by name, "
                        "as in 'coppice up NAME...'");
    service->shutdown = scalar_duration(model, field_scalar(&fields, "stop_grace_period"), DEFAULT_GRACE);

    AUTO_FIELDS struct fields deploy = fields_of(&fields, "deploy");
    int scale = scalar_number(model, field_scalar(&fields, "scale"), 0, SPEC_MAX_SERVICES, 1);
    service->replicas = scalar_number(model, field_scalar(&deploy, "replicas"), 0, SPEC_MAX_SERVICES, scale);
    read_restart(&compose, &deploy);

    if (needs_container(&compose))
        compose_in_container(&compose, &deploy);
    else if (has_command(&compose.entrypoint) || has_command(&compose.command))
        compose_on_host(&compose);
    else if (model->diag->errors == errors)
        diag_error(model->diag, service->at, "the service '%s' has no 'command', 'image' or 'build'",
                   entry->key);
    fields_warn_unused(&deploy, NULL);
    fields_warn_unused(&fields, service_hints);
    MODEL_ADD(model, model->services, service);
}

/* As Compose makes it, so that containers find the volumes that it has filled. */
static const char *project_name(struct model *model, const char *given)
{
    AUTO_FREE char *folder = path_absolute(model->folder);
    const char *from_dotenv = model_dotenv(model, "COMPOSE_PROJECT_NAME");
    const char *name = from_dotenv && *from_dotenv ? from_dotenv : given ? given : strrchr(folder, '/') + 1;
    AUTO_TEXT struct text project = {0};
    for (; *name; name++)
        if (isalnum((unsigned char)*name) || (project.length && strchr("_-", *name)))
            text_printf(&project, "%c", tolower((unsigned char)*name));
    return project.length ? arena_strdup(&model->arena, project.bytes) : "stack";
}

void compose_read(struct model *model)
{
    AUTO_FIELDS struct fields top = {.model = model};
    for (const char *const *file = model->request->files; *file; file++)
        add_document(&top, *file, (struct position){.file = *file}, 0);
    field(&top, "version");
    field(&top, "include");
    struct scalar name = field_scalar(&top, "name");
    model->name = scalar_text(model, name);

    AUTO_FIELDS struct fields services = fields_of(&top, "services");
    AUTO_FIELDS struct fields volumes = fields_of(&top, "volumes");
    struct compose_project project = {.name = project_name(model, model->name), .volumes = &volumes};
    for (ptrdiff_t i = 0; i < shlen(services.index) && model_count_work(model, 1); i++)
        read_service(model, &project, &services.index[i]);
    fields_warn_unused(&volumes, (const struct hint[]){{"*", "no container mounts this volume"}, {0}});
    fields_warn_unused(&top, top_hints);
    warn_of_implicit_files(model);
}
