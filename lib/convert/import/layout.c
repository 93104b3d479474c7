#include "convert/import/layout.h"

#include <signal.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/render.h"
#include "convert/import/shell.h"

enum { DEFAULT_SHUTDOWN = 5000, DEFAULT_PROBE_TIMEOUT = 2000, DEFAULT_INTERVAL = 5000, DEFAULT_FAILURES = 3 };

struct setting_index {
    const char *key;
    const struct model_setting *value;
};

static struct item *add(struct model *model, struct item *parent, enum item_kind kind, const char *key,
                        const char *text)
{
    model_count_work(model, sizeof *parent / 2);
    return item_add(&model->arena, parent, kind, key, text);
}

static void add_number(struct model *model, struct item *parent, const char *key, int number)
{
    add(model, parent, ITEM_BARE, key, arena_printf(&model->arena, "%d", number));
}

static void add_duration(struct model *model, struct item *parent, const char *key, millis duration)
{
    if (duration)
        add(model, parent, ITEM_TEXT, key, arena_strdup(&model->arena, duration_format(duration).text));
}

static void add_value(struct renderer *renderer, struct item *parent, const char *key,
                      const char *template_string)
{
    if (template_string)
        add(renderer->model, parent, ITEM_TEXT, key, render_value(renderer, template_string));
}

static void add_values(struct renderer *renderer, struct item *parent, const char *key, enum item_kind kind,
                       struct strings template_strings)
{
    struct item *list = template_strings.count ? add(renderer->model, parent, ITEM_LIST, key, NULL) : NULL;
    for (size_t i = 0; i < template_strings.count; i++)
        add(renderer->model, list, kind, NULL, render_value(renderer, template_strings.items[i]));
}

static bool needs_script(const struct renderer *renderer, struct strings argv)
{
    for (size_t i = 0; i < argv.count; i++)
        if (render_needs_shell(renderer, argv.items[i]))
            return true;
    return argv.count &&
           template_string_is_one_variable(argv.items[0]); /* in a list, it would have to be set */
}

static void add_command(struct renderer *renderer, struct item *parent, const char *key,
                        const struct command_line *command, const char *preamble)
{
    struct model *model = renderer->model;
    if (!command->script && !*preamble && !needs_script(renderer, command->argv)) {
        add_values(renderer, parent, key, ITEM_TEXT, command->argv);
        return;
    }
    const char *script = arena_printf(&model->arena, "%s%s%s", preamble, command->script ? "" : "exec ",
                                      command->script ? command->script : shell_words(model, command));
    add(model, parent, ITEM_TEXT, key, render_script(renderer, script));
}

/* `check` must pass without the required variables, so the command tests for them. Which they are is known
 * only once the other keys are rendered, though the command is written first. */
static void add_main_command(struct renderer *renderer, struct item *parent)
{
    AUTO_TEXT struct text preamble = {0};
    for (size_t i = 0; i < renderer->required.count; i++)
        text_printf(&preamble, ": \"%s\"\n", renderer->required.items[i]);
    struct item holder = {0};
    add_command(renderer, &holder, "command", &renderer->service->command, text_string(&preamble));
    struct item *command = holder.children;
    DL_PREPEND(parent->children, command);
}

static void add_probe(struct renderer *renderer, struct item *parent, const char *key,
                      const struct model_probe *probe)
{
    struct model *model = renderer->model;
    if (!has_probe(probe))
        return;
    struct item *map = add(model, parent, ITEM_MAP, key, NULL);
    map->may_flow = true;
    add_value(renderer, map, "http", probe->http);
    add_value(renderer, map, "log", probe->log);
    add_command(renderer, map, "exec", &probe->exec, "");
    if (probe->interval != DEFAULT_INTERVAL)
        add_duration(model, map, "interval", probe->interval);
    if (probe->timeout != DEFAULT_PROBE_TIMEOUT)
        add_duration(model, map, "timeout", probe->timeout);
    if (probe->failures && probe->failures != DEFAULT_FAILURES)
        add_number(model, map, "failures", probe->failures);
}

/* Of several settings of one name, the last counts. */
static struct setting_index *index_settings(const struct model_settings *settings)
{
    struct setting_index *index = NULL;
    for (size_t i = 0; i < settings->count; i++)
        shput(index, settings->items[i].name, &settings->items[i]);
    return index;
}

static void add_settings(struct renderer *renderer, struct item *parent, const char *key, enum item_kind kind,
                         const struct model_settings *settings)
{
    struct setting_index *index = index_settings(settings);
    struct item *map = NULL;
    for (ptrdiff_t i = 0; i < shlen(index); i++) {
        const struct model_setting *setting = index[i].value;
        if (!setting->value)
            continue;
        map = map ? map : add(renderer->model, parent, ITEM_MAP, key, NULL);
        map->may_flow = kind == ITEM_BARE || !map->children;
        add(renderer->model, map, kind, setting->name, render_value(renderer, setting->value))->from =
            setting->at;
    }
    shfree(index);
}

static bool uses_variable(const struct model *model, const char *template_string, const char *name)
{
    while ((template_string = strchr(template_string, REFERENCE_OPEN))) {
        const char *used = template_string_next_variable(model, &template_string)->name;
        if (used && strcmp(used, name) == 0)
            return true;
    }
    return false;
}

/* The old tool filled in a command from the outside environment alone. */
static void warn_of_shadowed_variables(struct model *model, const struct model_service *service)
{
    struct setting_index *index = index_settings(&service->env);
    const struct command_line *command = &service->command;
    for (size_t i = 0; i < (command->script ? 1 : command->argv.count); i++) {
        const char *template_string = command->script ? command->script : command->argv.items[i];
        while ((template_string = strchr(template_string, REFERENCE_OPEN))) {
            const struct variable_reference *variable =
                template_string_next_variable(model, &template_string);
            const struct model_setting *setting = variable->name ? shget(index, variable->name) : NULL;
            if (setting && setting->value && model_count_work(model, strlen(setting->value)) &&
                !uses_variable(model, setting->value, variable->name))
                diag_warning(model->diag, variable->at,
                             "here '%s' came from outside; now it has the value that this service gives it",
                             variable->name);
        }
    }
    shfree(index);
}

static void add_edges(struct model *model, struct item *parent, const struct model_service *service,
                      const char *key, bool order_only)
{
    struct item *list = NULL;
    for (size_t i = 0; i < service->edges.count; i++) {
        const struct model_edge *edge = &service->edges.items[i];
        if ((edge->condition == UNTIL_ORDERED) != order_only)
            continue;
        list = list ? list : add(model, parent, ITEM_LIST, key, NULL);
        list->from = list->children ? list->from : edge->at;
        add(model, list, ITEM_TEXT, NULL, edge->target->name);
    }
}

static void add_flag(struct model *model, struct item *parent, const char *key, bool is_given,
                     const char *text)
{
    if (is_given)
        add(model, parent, ITEM_BARE, key, text);
}

static void add_supervision(struct renderer *renderer, struct item *map)
{
    struct model *model = renderer->model;
    const struct model_service *service = renderer->service;
    if (service->is_job)
        add(model, map, ITEM_TEXT, "ready", "exit");
    add_flag(model, map, "allow_failure", service->allow_failure, "true");
    add_probe(renderer, map, "ready", &service->ready);
    add_duration(model, map, "ready_timeout", service->ready_timeout);
    add_probe(renderer, map, "health", &service->health);
    add_duration(model, map, "every", service->every);
    add_duration(model, map, "first_after", service->first_after);

    if (!service->every)
        add(model, map, ITEM_TEXT, "restart", restart_names[service->restart])->is_omitted =
            service->restart == (service->is_job ? RESTART_TRANSIENT : RESTART_PERMANENT);
    if (service->max_restarts)
        add_number(model, map, "max_restarts", service->max_restarts);
    add_duration(model, map, "cooldown", service->cooldown);
    add_values(renderer, map, "success_codes", ITEM_BARE, service->success_codes);

    if (service->stop_signal && service->stop_signal != SIGTERM)
        add(model, map, ITEM_TEXT, "stop_signal",
            arena_strdup(&model->arena, signal_format(service->stop_signal).text));
    add_command(renderer, map, "stop_command", &service->stop_command, "");
    millis timeout = service->shutdown == UNSET ? DEFAULT_SHUTDOWN : service->shutdown;
    const char *shutdown = timeout == FOREVER ? "infinity"
                           : timeout          ? arena_strdup(&model->arena, duration_format(timeout).text)
                                              : "brutal_kill";
    add(model, map, ITEM_TEXT, "shutdown", shutdown)->is_omitted = timeout == DEFAULT_SHUTDOWN;
}

static struct item *add_entry(struct model *model, struct item *parent, const struct model_service *service)
{
    bool is_first = !parent->children;
    struct item *map = add(model, parent, ITEM_MAP, service->name, NULL);
    map->from = service->at;
    map->has_blank_line_above = !is_first;
    if (service->instance <= 1)
        map->comment = model_comment_above(model, service->at);
    return map;
}

static void add_service(struct model *model, struct item *parent, const struct model_service *service)
{
    struct renderer renderer = {.model = model, .service = service};
    struct item *map = add_entry(model, parent, service);
    add_value(&renderer, map, "description", service->description);
    add_value(&renderer, map, "dir", service->dir);
    add_value(&renderer, map, "user", service->user);
    add_values(&renderer, map, "env_file", ITEM_TEXT, service->env_files);
    add_settings(&renderer, map, "env", ITEM_TEXT, &service->env);
    add_flag(model, map, "dotenv", service->no_dotenv, "false");
    add_edges(model, map, service, "depends_on", false);
    add_edges(model, map, service, "after", true);
    add_supervision(&renderer, map);
    if (service->replicas != 1)
        add_number(model, map, "replicas", service->replicas);
    add_flag(model, map, "autostart", service->manual, "false");
    add_values(&renderer, map, "watch", ITEM_TEXT, service->watch);
    add_settings(&renderer, map, "limits", ITEM_BARE, &service->limits);
    add_flag(model, map, "tty", service->tty, "true");
    add_values(&renderer, map, "ports", ITEM_BARE, service->ports);
    add_main_command(&renderer, map);
    if (!model->values_saw_env)
        warn_of_shadowed_variables(model, service);
}

static void add_group(struct model *model, struct item *parent, const struct model_service *group)
{
    struct item *map = add_entry(model, parent, group),
                *children = add(model, map, ITEM_LIST, "children", NULL);
    for (size_t i = 0; i < group->children.count; i++)
        add(model, children, ITEM_TEXT, NULL, group->children.items[i]->name);
    add(model, map, ITEM_TEXT, "start", "parallel");
    add(model, map, ITEM_TEXT, "on_limit", "backoff");
    add_edges(model, map, group, "after", true);
}

static struct item *find(const struct item *map, const char *key)
{
    struct item *child = map->children;
    while (child && strcmp(child->key, key) != 0)
        child = child->next;
    return child;
}

/* If every service sets the key, the value that most of them share, and at least three; otherwise NULL. */
static const struct item *most_common_value(const struct item *services, const char *key)
{
    const struct item *leader = NULL;
    size_t lead = 0, votes = 0, count = 0;
    for (const struct item *service = services->children; service; service = service->next, count++) {
        const struct item *own = find(service, key);
        if (!own)
            return NULL;
        leader = lead ? leader : own;
        lead = strcmp(own->text, leader->text) == 0 ? lead + 1 : lead - 1;
    }
    for (const struct item *service = services->children; service; service = service->next) {
        const struct item *own = find(service, key);
        votes += !own->is_omitted && strcmp(own->text, leader->text) == 0;
    }
    return votes >= 3 && 2 * votes > count ? leader : NULL;
}

static void move_to_defaults(struct model *model, struct item *services, struct item *defaults,
                             const char *key)
{
    const struct item *shared = most_common_value(services, key);
    if (!shared)
        return;
    add(model, defaults, shared->kind, key, shared->text);
    for (struct item *service = services->children; service; service = service->next) {
        struct item *own = find(service, key);
        own->is_omitted = strcmp(own->text, shared->text) == 0;
    }
}

static void add_section(struct item *root, struct item *section)
{
    section->has_blank_line_above = true;
    if (section->children)
        DL_APPEND(root->children, section);
}

static bool has_dependencies(const struct item *services)
{
    for (const struct item *service = services->children; service; service = service->next)
        if (find(service, "depends_on"))
            return true;
    return false;
}

static const char *heading(struct model *model, const char *format)
{
    const char *slash = strrchr(model->file, '/');
    const char *file = strcmp(model->file, "-") == 0 ? "standard input" : slash ? slash + 1 : model->file;
    AUTO_TEXT struct text text = {0};
    text_printf(&text, "Imported from %s", template_string_literal(model, file));
    if (!strcasestr(file, format))
        text_printf(&text, " (%s)", format);
    text_add_string(&text, ". Relative paths start at this file's folder.");
    for (size_t i = 0; i < model->header_notes.count; i++)
        text_printf(&text, "\n%s", model->header_notes.items[i]);
    return arena_strdup(&model->arena, text.bytes);
}

struct item *model_lay_out(struct model *model, const char *format)
{
    struct item *services = add(model, NULL, ITEM_MAP, "services", NULL);
    struct item *groups = add(model, NULL, ITEM_MAP, "groups", NULL);
    for (size_t i = 0; i < model->services.count && model_count_work(model, 1); i++)
        add_service(model, services, model->services.items[i]);
    for (size_t i = 0; i < model->groups.count; i++)
        add_group(model, groups, model->groups.items[i]);

    static const char *const shareable[] = {"dir", "user", "dotenv", "restart", "stop_signal", "shutdown"};
    struct item *defaults = add(model, NULL, ITEM_MAP, "defaults", NULL);
    struct renderer renderer = {.model = model};
    for (size_t i = 0; i < COUNT_OF(shareable); i++)
        move_to_defaults(model, services, defaults, shareable[i]);
    add_settings(&renderer, defaults, "env", ITEM_TEXT, &model->env);

    struct item *supervisor = add(model, NULL, ITEM_MAP, "supervisor", NULL);
    if (has_dependencies(services))
        add(model, supervisor, ITEM_TEXT, "restart_scope", scope_names[SCOPE_DEPENDENTS])->comment =
            "New with coppice: when a service restarts, so does whatever depends on it.\n"
            "Where only the order matters, write `after` in place of `depends_on`.";

    struct item *root = add(model, NULL, ITEM_MAP, NULL, NULL);
    root->from = (struct position){.file = model->file};
    root->comment = heading(model, format);
    add_value(&renderer, root, "name", model->name);
    add_section(root, supervisor);
    add_section(root, defaults);
    add_section(root, services);
    add_section(root, groups);
    for (size_t i = 0; i < renderer.required.count; i++) {
        const struct variable_reference *variable =
            template_string_next_variable(model, &renderer.required.items[i]);
        diag_warning(model->diag, variable->at, "'%s' is no longer required, and is empty if it is not set",
                     variable->name);
    }
    return root;
}
