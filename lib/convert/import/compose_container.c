/* A service as a script that runs its container in the foreground. */
#include <string.h>

#include "base/containers.h"
#include "convert/import/compose.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"

enum { LINE_WIDTH = 84, STOP_MARGIN = 5000, TIME_TO_PULL = 10 * 60 * 1000 };

struct script {
    struct model *model;
    struct text text;
    size_t width; /* of the last line, roughly as it will be rendered */
};

static const char *const text_options[][2] = {
    {"user", "--user"},
    {"working_dir", "--workdir"},
    {"hostname", "--hostname"},
    {"platform", "--platform"},
    {"shm_size", "--shm-size"},
    {"stop_signal", "--stop-signal"},
    {"mem_limit", "--memory"},
    {"cpus", "--cpus"},
    {"cap_add", "--cap-add"},
    {"cap_drop", "--cap-drop"},
    {"devices", "--device"},
    {"dns", "--dns"},
    {"tmpfs", "--tmpfs"},
    {"group_add", "--group-add"},
    {"security_opt", "--security-opt"},
    {"expose", "--expose"},
    {"pids_limit", "--pids-limit"},
    {"oom_score_adj", "--oom-score-adj"},
    {"dns_search", "--dns-search"},
    {"runtime", "--runtime"},
};
static const char *const flag_options[][2] = {{"init", "--init"},
                                              {"privileged", "--privileged"},
                                              {"read_only", "--read-only"},
                                              {"tty", "--tty"},
                                              {"stdin_open", "--interactive"}};
/* The key, the option, and what docker wants between a name and its value. */
static const char *const pair_options[][3] = {
    {"labels", "--label", "="}, {"sysctls", "--sysctl", "="}, {"extra_hosts", "--add-host", ":"}};

/* `piece` is script already. */
static void add_piece(struct script *script, const char *piece)
{
    size_t width = 0;
    for (const char *at = piece; *at;) {
        const struct variable_reference *variable = template_string_next_variable(script->model, &at);
        width += variable ? strlen(variable->name ? variable->name : "COPPICE_REPLICA") +
                                strlen(variable->operand) + 2
                          : 1;
        at += !variable;
    }
    if (script->width && script->width + width > LINE_WIDTH) {
        text_add_string(&script->text, " \\\n ");
        script->width = 1;
    }
    text_printf(&script->text, "%s%s", script->width ? " " : "", piece);
    script->width += width + 1;
}

static void add_option(struct script *script, const char *option, const char *value)
{
    if (value)
        add_piece(script,
                  arena_printf(&script->model->arena, "%s %s", option, shell_quote(script->model, value)));
}

static void end_line(struct script *script, const char *ending)
{
    text_printf(&script->text, "%s\n", ending);
    script->width = 0;
}

static void add_pairs(struct script *script, struct fields *fields, const char *const option[3])
{
    struct model_settings settings = {0};
    field_settings(fields, option[0], &settings);
    for (size_t i = 0; i < settings.count; i++) {
        struct model_setting setting = settings.items[i];
        add_option(script, option[1],
                   setting.value
                       ? arena_printf(&script->model->arena, "%s%s%s", setting.name, option[2], setting.value)
                       : setting.name);
    }
}

static void add_build(struct script *script, struct fields *fields, const char *image)
{
    struct model *model = script->model;
    const struct pair *given = field(fields, "build");
    AUTO_FIELDS struct fields build = {.model = model};
    struct scalar place = {0};
    struct layers layers = field_layers(fields, "build");
    for (size_t i = 0; i < layers.count; i++) {
        const struct value *layer = &layers.items[i]->value;
        if (layer->kind == VALUE_MAP)
            fields_add(&build, "build", layer);
        const struct value *folder = layer->kind == VALUE_MAP ? value_find(layer, "context") : layer;
        place = value_is_given(folder) ? value_scalar(model, "context", folder) : place;
    }
    field(&build, "context");
    const char *context =
        place.template_string && strstr(place.template_string, "://") ? place.template_string : NULL;
    if (!context)
        context = scalar_path(
            model, (struct scalar){.template_string = place.template_string ? place.template_string : ".",
                                   .at = place.template_string ? place.at : given->key.at});
    const char *recipe = field_scalar(&build, "dockerfile").template_string;

    add_option(script, "docker build -t", image);
    add_option(script, "-f",
               recipe ? model_join(model, strcmp(context, "./") ? context : ".", recipe) : NULL);
    add_option(script, "--target", field_scalar(&build, "target").template_string);
    add_pairs(script, &build, (const char *const[]){"args", "--build-arg", "="});
    add_piece(script, shell_quote(model, context));
    end_line(script, " || exit");
    fields_warn_unused(&build, NULL);
}

static void add_environment(struct script *script, struct compose_service *compose, const char *image)
{
    struct model *model = script->model;
    const char *all =
        arena_printf(&model->arena, "%s %s %s %s %s", script->text.bytes, image,
                     shell_words(model, &compose->entrypoint), shell_words(model, &compose->command),
                     compose->test.script ? compose->test.script : shell_words(model, &compose->test));
    struct strings files = {0}, variables = compose_container_env(compose, all, &files);
    for (size_t i = 0; i < files.count; i++)
        add_option(script, "--env-file", files.items[i]);
    for (size_t i = 0; i < variables.count; i++)
        add_option(script, "-e", variables.items[i]);
}

static const char *volume_name(struct compose_service *compose, const char *key)
{
    struct model *model = compose->model;
    AUTO_FIELDS struct fields volume =
        fields_of(compose->project->volumes, template_string_expand(model, key, 1));
    const char *name = field_scalar(&volume, "name").template_string;
    const struct pair *external = field(&volume, "external");
    bool is_external = external && (external->value.kind == VALUE_MAP ||
                                    scalar_flag(model, field_scalar(&volume, "external"), false));
    if (external && !name)
        name = value_scalar(model, "name", value_find(&external->value, "name")).template_string;
    fields_warn_unused(&volume, NULL);
    return name          ? name
           : is_external ? key
                         : arena_printf(&model->arena, "%s_%s", compose->project->name, key);
}

/* Docker wants a whole path. */
static const char *host_path(struct model *model, const char *path, struct position at)
{
    if (*path == '/' || (*path == REFERENCE_OPEN && *template_string_expand(model, path, 1) != '.'))
        return path;
    const char *start = template_string_variable(
        model, (struct variable_reference){.name = *path == '~' ? "HOME" : "PWD", .at = at});
    return *path == '~' ? arena_printf(&model->arena, "%s%s", start, path + 1)
                        : model_join(model, start, path);
}

static void add_mounts(struct script *script, struct compose_service *compose)
{
    struct model *model = script->model;
    struct values volumes = compose_unique_items(compose, "volumes");
    for (size_t i = 0; i < volumes.count; i++) {
        struct mount mount = compose_mount(model, volumes.items[i]);
        if (!mount.target) {
            diag_error(model->diag, volumes.items[i]->at, "this volume has no 'target'");
        } else if (!mount.source) {
            add_option(script, mount.is_memory ? "--tmpfs" : "-v", mount.target);
        } else {
            const char *source = mount.is_path ? host_path(model, mount.source, volumes.items[i]->at)
                                               : volume_name(compose, mount.source);
            add_option(script, "-v",
                       arena_printf(&model->arena, "%s:%s%s%s", source, mount.target,
                                    mount.options ? ":" : "", mount.options ? mount.options : ""));
        }
    }
}

/* Compose mounts the file of each secret and config. */
static void add_files(struct script *script, struct compose_service *compose, const char *key,
                      struct fields *definitions, const char *folder)
{
    struct model *model = script->model;
    struct values items = field_items(compose->fields, key);
    for (size_t i = 0; i < items.count; i++) {
        const struct value *item = items.items[i];
        const char *name = scalar_text(
            model, value_scalar(model, key, item->kind == VALUE_MAP ? value_find(item, "source") : item));
        const char *target = value_scalar(model, "target", value_find(item, "target")).template_string;
        AUTO_FIELDS struct fields definition = fields_of(definitions, name ? name : "");
        const char *file = scalar_path(model, field_scalar(&definition, "file"));
        if (file)
            add_option(script, "-v",
                       arena_printf(&model->arena, "%s:%s:ro", host_path(model, file, item->at),
                                    model_join(model, folder, target ? target : name)));
        else
            diag_warning(model->diag, item->at, "this is left out: only %s that have a 'file' are mounted",
                         key);
    }
}

static const char *container_of(struct compose_service *compose, const char *service)
{
    AUTO_FIELDS struct fields other = fields_of(compose->project->services, service);
    const char *name = field_scalar(&other, "container_name").template_string;
    return name ? name : arena_printf(&compose->model->arena, "%s-%s", compose->project->name, service);
}

/* The value of `network_mode`, `pid` or `ipc` for docker, which knows containers and no services. */
static const char *namespace_of(struct compose_service *compose, const char *key)
{
    const char *mode = field_scalar(compose->fields, key).template_string;
    if (!mode || strncmp(mode, "service:", strlen("service:")) != 0)
        return mode;
    return arena_printf(&compose->model->arena, "container:%s",
                        container_of(compose, mode + strlen("service:")));
}

static void add_aliases(struct script *script, struct compose_service *compose)
{
    add_option(script, "--network-alias", compose->service->name);
    const struct pair *networks = field_peek(compose->fields, "networks");
    for (size_t i = 0; networks && networks->value.kind == VALUE_MAP && i < networks->value.count; i++) {
        const struct value *aliases = value_find(&networks->value.pairs[i].value, "aliases");
        for (size_t j = 0; aliases && j < value_item_count(aliases); j++)
            add_option(script, "--network-alias",
                       value_scalar(script->model, "aliases", value_item(aliases, j)).template_string);
    }
}

/* Each is NAME or NAME:MORE, of a service. */
static void add_references(struct script *script, struct compose_service *compose, const char *key,
                           const char *option)
{
    struct model *model = script->model;
    struct values items = field_items(compose->fields, key);
    for (size_t i = 0; i < items.count; i++) {
        const char *text = scalar_text(model, value_scalar(model, key, items.items[i]));
        size_t length = text ? strcspn(text, ":") : 0;
        if (text && strncmp(text, "container:", strlen("container:")) == 0)
            add_option(script, option, text + length + 1);
        else if (text && (text[length] || strcmp(key, "links") != 0))
            add_option(script, option,
                       arena_printf(&model->arena, "%s%s",
                                    container_of(compose, arena_strndup(&model->arena, text, length)),
                                    text + length));
    }
}

static void add_ports(struct script *script, struct compose_service *compose)
{
    struct model *model = script->model;
    struct values ports = compose_unique_items(compose, "ports");
    for (size_t i = 0; i < ports.count; i++) {
        const char *port = compose_port(model, ports.items[i]);
        int published = port ? compose_port_number(model, port, true) : 0;
        add_option(script, "-p", port);
        if (published)
            MODEL_ADD(model, compose->service->ports, arena_printf(&model->arena, "%d", published));
    }
}

static void add_limits(struct script *script, struct fields *fields, struct fields *deploy)
{
    struct model *model = script->model;
    AUTO_FIELDS struct fields ulimits = fields_of(fields, "ulimits");
    for (ptrdiff_t i = 0; i < shlen(ulimits.index); i++) {
        const struct pair *limit = field(&ulimits, ulimits.index[i].key);
        const struct value *soft = limit ? value_find(&limit->value, "soft") : NULL;
        const char *low =
            limit ? value_scalar(model, limit->key.text, soft ? soft : &limit->value).template_string : NULL;
        const char *high =
            soft ? value_scalar(model, "hard", value_find(&limit->value, "hard")).template_string : NULL;
        if (low)
            add_option(script, "--ulimit",
                       arena_printf(&model->arena, "%s=%s:%s", limit->key.text, low, high ? high : low));
    }
    AUTO_FIELDS struct fields resources = fields_of(deploy, "resources");
    AUTO_FIELDS struct fields limits = fields_of(&resources, "limits");
    add_option(script, "--memory", field_scalar(&limits, "memory").template_string);
    add_option(script, "--cpus", field_scalar(&limits, "cpus").template_string);
    add_option(script, "--pids-limit", field_scalar(&limits, "pids").template_string);
    fields_warn_unused(&limits, NULL);
    fields_warn_unused(&resources, NULL);
}

static void add_plain_options(struct script *script, struct fields *fields)
{
    struct model *model = script->model;
    for (size_t i = 0; i < COUNT_OF(text_options); i++) {
        struct values items = field_items(fields, text_options[i][0]);
        for (size_t j = 0; j < items.count; j++)
            add_option(script, text_options[i][1],
                       value_scalar(model, text_options[i][0], items.items[j]).template_string);
    }
    for (size_t i = 0; i < COUNT_OF(flag_options); i++)
        if (scalar_flag(model, field_scalar(fields, flag_options[i][0]), false))
            add_piece(script, flag_options[i][1]);
    for (size_t i = 0; i < COUNT_OF(pair_options); i++)
        add_pairs(script, fields, pair_options[i]);
}

/* --entrypoint takes only the program, so the rest of an entry point goes before the command. */
static void add_image_and_command(struct script *script, struct compose_service *compose, const char *image)
{
    struct model *model = script->model;
    struct command_line entrypoint = compose->entrypoint;
    if (entrypoint.script) {
        const struct value *given = &field_peek(compose->fields, "entrypoint")->value;
        const char *fixed = scalar_text(model, value_scalar(model, "entrypoint", given));
        entrypoint = shell_split(model, SPLIT_AS_COMPOSE, fixed ? fixed : "", given->at);
    }
    if (field_peek(compose->fields, "entrypoint")) {
        add_option(script, "--entrypoint", entrypoint.argv.count ? entrypoint.argv.items[0] : "");
        if (entrypoint.argv.count)
            entrypoint.argv = (struct strings){entrypoint.argv.items + 1, entrypoint.argv.count - 1};
    }
    add_piece(script, shell_quote(model, image));
    const struct command_line *parts[] = {&entrypoint, &compose->command};
    for (size_t i = 0; i < COUNT_OF(parts); i++) {
        if (parts[i]->script)
            add_piece(script, shell_words(model, parts[i]));
        for (size_t j = 0; j < parts[i]->argv.count; j++)
            add_piece(script, shell_quote(model, parts[i]->argv.items[j]));
    }
}

static struct command_line words(struct model *model, const char *const *list)
{
    struct command_line command = {0};
    for (; *list; list++)
        MODEL_ADD(model, command.argv, *list);
    return command;
}

#define WORDS(model, ...) words(model, (const char *const[]){__VA_ARGS__, NULL})

static void set_probe_and_stop(struct compose_service *compose, const char *container)
{
    struct model *model = compose->model;
    struct model_service *service = compose->service;
    struct command_line test =
        compose->test.script ? WORDS(model, "sh", "-c", compose->test.script) : compose->test;
    if (has_command(&test))
        service->ready.exec = shell_concatenate(model, WORDS(model, "docker", "exec", container), test);
    service->ready_if_awaited.exec.script =
        arena_printf(&model->arena, "docker inspect -f '{{.State.Health.Status}}' %s | grep -qx healthy",
                     shell_quote(model, container));

    /* Killing the client would leave the container running, so docker's timeout must be the shorter. */
    const char *seconds = arena_printf(&model->arena, "-t%d", (int)((service->shutdown + 999) / 1000));
    service->stop_command = WORDS(model, "docker", "stop", seconds, container);
    service->stops_container = true;
    service->shutdown += STOP_MARGIN;
    /* Compose's clock starts once the image is there. */
    service->ready_timeout += service->ready_timeout ? TIME_TO_PULL : 0;
    service->tty = service->stdin_open && scalar_flag(model, field_scalar(compose->fields, "tty"), false);
}

void compose_in_container(struct compose_service *compose, struct fields *deploy)
{
    struct model *model = compose->model;
    struct fields *fields = compose->fields;
    const struct model_service *service = compose->service;
    const char *own_name = arena_printf(&model->arena, "%s-%s", compose->project->name, service->name);
    const char *container = field_scalar(fields, "container_name").template_string,
               *image = field_scalar(fields, "image").template_string;
    if (service->replicas != 1)
        container = arena_printf(&model->arena, "%s-%s", own_name,
                                 template_string_variable(model, (struct variable_reference){.first = 1}));
    container = container ? container : own_name;
    image = image ? image : own_name;

    struct script script = {.model = model};
    const char *mode = namespace_of(compose, "network_mode");
    const char *network = mode ? mode : arena_printf(&model->arena, "%s_default", compose->project->name);
    if (field_peek(fields, "build"))
        add_build(&script, fields, image);
    if (!mode) {
        /* Before version 25, Docker gives requests that come at once a network each, all of one name. */
        add_option(&script, "flock . docker network create", network);
        end_line(&script, " >/dev/null 2>&1");
    }
    add_option(&script, "exec docker run --rm --name", container);
    add_option(&script, "--network", network);
    if (!mode)
        add_aliases(&script, compose);
    add_option(&script, "--pid", namespace_of(compose, "pid"));
    add_option(&script, "--ipc", namespace_of(compose, "ipc"));
    add_references(&script, compose, "links", "--link");
    add_references(&script, compose, "volumes_from", "--volumes-from");
    add_ports(&script, compose);
    add_mounts(&script, compose);
    add_files(&script, compose, "secrets", compose->project->secrets, "/run/secrets");
    add_files(&script, compose, "configs", compose->project->configs, "");
    add_limits(&script, fields, deploy);
    add_plain_options(&script, fields);
    add_environment(&script, compose, image);
    add_image_and_command(&script, compose, image);
    end_line(&script, "");

    compose->service->command.script = arena_strdup(&model->arena, script.text.bytes);
    text_release(&script.text);
    set_probe_and_stop(compose, container);
}
