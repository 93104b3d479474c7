#include <stdlib.h>
#include <string.h>

#include "base/file.h"
#include "convert/import/compose.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"

/* A folder of the container is one of the host's if it is mounted from there. */
static const char *host_folder(struct compose_service *compose, struct scalar folder)
{
    struct model *model = compose->model;
    const struct pair *volumes = field_peek(compose->fields, "volumes");
    const char *found = folder.template_string;
    size_t deepest = 0;
    for (size_t i = 0; volumes && volumes->value.kind == VALUE_LIST && i < volumes->value.count; i++) {
        struct mount mount = compose_mount(model, &volumes->value.items[i]);
        size_t length = mount.target ? strlen(mount.target) : 0;
        while (length && mount.target[length - 1] == '/')
            length--;
        if (!mount.is_path || *mount.source == '~' || length <= deepest)
            continue;
        const char *rest =
            path_below(arena_strndup(&model->arena, mount.target, length), folder.template_string);
        if (rest) {
            found = arena_printf(&model->arena, "%s%s%s", mount.source, *rest ? "/" : "", rest);
            deepest = length;
        }
    }
    return found;
}

static void read_user(struct compose_service *compose)
{
    struct model *model = compose->model;
    struct scalar user = field_scalar(compose->fields, "user");
    if (!user.template_string)
        return;
    size_t length = strcspn(user.template_string, ":");
    const char *group =
        user.template_string[length]
            ? template_string_freeze(model, user.template_string + length + 1, "user", user.at)
            : NULL;
    compose->service->group = group && *group ? group : NULL;
    const char *name = template_string_freeze(
        model, arena_strndup(&model->arena, user.template_string, length), "user", user.at);
    compose->service->user = name && *name ? name : NULL;
}

static void read_limits(struct compose_service *compose)
{
    static const char *const names[][2] = {
        {"nofile", "open_files"}, {"nproc", "processes"}, {"core", "core"}};
    struct model *model = compose->model;
    AUTO_FIELDS struct fields limits = fields_of(compose->fields, "ulimits");
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        const struct pair *limit = field(&limits, names[i][0]);
        if (!limit)
            continue;
        const struct value *soft = value_find(&limit->value, "soft");
        struct scalar given = value_scalar(model, names[i][0], soft ? soft : &limit->value);
        int value = scalar_number(model, given, -1, INT32_MAX, INT32_MIN);
        struct scalar hard = value_scalar(model, "hard", value_find(&limit->value, "hard"));
        if (scalar_number(model, hard, -1, INT32_MAX, value) != value)
            diag_warning(model->diag, hard.at, "'hard' is left out: coppice sets both limits to 'soft'");
        if (value != INT32_MIN)
            add_setting(model, &compose->service->limits,
                        (struct model_setting){
                            names[i][1], value < 0 ? "unlimited" : arena_printf(&model->arena, "%d", value),
                            given.at});
    }
    fields_warn_unused(&limits, NULL);
}

static void add_resources(struct compose_service *compose, struct fields *fields, const char *memory,
                          const char *tasks)
{
    struct model *model = compose->model;
    struct model_settings *limits = &compose->service->limits;
    set_size(model, limits, "memory", field_scalar(fields, memory));
    struct scalar cpus = field_scalar(fields, "cpus"), count = field_scalar(fields, tasks);
    const char *cores = scalar_text(model, cpus);
    if (cores && strtod(cores, NULL) > 0)
        add_setting(
            model, limits,
            (struct model_setting){"cpu", arena_printf(&model->arena, "%g", strtod(cores, NULL)), cpus.at});
    if (scalar_number(model, count, UNSET, INT32_MAX, 0) > 0)
        set_number(model, limits, "tasks", count);
}

static void read_resources(struct compose_service *compose, struct fields *deploy)
{
    AUTO_FIELDS struct fields resources = fields_of(deploy, "resources");
    AUTO_FIELDS struct fields limits = fields_of(&resources, "limits");
    add_resources(compose, compose->fields, "mem_limit", "pids_limit");
    add_resources(compose, &limits, "memory", "pids");
    fields_warn_unused(&limits, NULL);
    fields_warn_unused(&resources, NULL);
}

/* ADDRESS:PUBLISHED:INSIDE, with an address that is not every one. */
static bool is_for_one_address(struct model *model, const char *port)
{
    const char *text = template_string_expand(model, port, 1);
    return strchr(text, ':') != strrchr(text, ':') && strncmp(text, "0.0.0.0:", strlen("0.0.0.0:")) != 0;
}

static void read_ports(struct compose_service *compose)
{
    struct model *model = compose->model;
    struct values ports = compose_unique_items(compose, "ports");
    for (size_t i = 0; i < ports.count; i++) {
        const char *port = compose_port(model, ports.items[i]);
        int inside = port ? compose_port_number(model, port, false) : 0;
        int published = port ? compose_port_number(model, port, true) : 0;
        if (inside)
            MODEL_ADD(model, compose->service->ports, arena_printf(&model->arena, "%d", inside));
        if (inside && is_for_one_address(model, port))
            diag_warning(model->diag, ports.items[i]->at,
                         "the address is left out: port %d is now open wherever the program listens", inside);
        if (inside && published && published != inside)
            diag_warning(model->diag, ports.items[i]->at, "nothing forwards port %d to %d now", published,
                         inside);
        else if (!inside && port)
            diag_warning(model->diag, ports.items[i]->at, "this is left out: 'ports' lists single TCP ports");
    }
}

void compose_on_host(struct compose_service *compose, struct fields *deploy)
{
    struct model *model = compose->model;
    struct model_service *service = compose->service;
    service->command = shell_concatenate(model, compose->entrypoint, compose->command);
    service->ready.exec = compose->test;
    AUTO_ENV_FILES struct env_files files = {.model = model};
    compose_env_files(compose, &files);
    env_files_apply(&files, service);
    service->oom_score_adj = scalar_text(model, field_scalar(compose->fields, "oom_score_adj"));
    service->stop_signal = scalar_signal(model, field_scalar(compose->fields, "stop_signal"));
    service->tty = scalar_flag(model, field_scalar(compose->fields, "tty"), false);
    struct scalar folder = field_scalar(compose->fields, "working_dir");
    service->dir = folder.template_string
                       ? template_string_with_default(model, host_folder(compose, folder), ".")
                       : scalar_path(model, (struct scalar){.template_string = ".", .at = service->at});
    if (service->dir && strcmp(service->dir, ".") == 0)
        service->dir = NULL;
    read_user(compose);
    read_limits(compose);
    read_resources(compose, deploy);
    read_ports(compose);

    static const char *const keys[] = {"image", "build"};
    for (size_t i = 0; i < COUNT_OF(keys); i++) {
        const struct pair *pair = field(compose->fields, keys[i]);
        if (pair)
            diag_warning(
                model->diag, pair->key.at,
                "'%s' is left out: the command now runs on the host, unless you import with --containers",
                keys[i]);
    }
}
