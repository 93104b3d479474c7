#include "convert/import/layout.h"

#include <signal.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/render.h"
#include "convert/import/shell.h"
#include "spec/script.h"
#include "spec/variables.h"

enum { DEFAULT_SHUTDOWN = 5000, DEFAULT_PROBE_TIMEOUT = 2000, DEFAULT_INTERVAL = 5000, DEFAULT_FAILURES = 3 };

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
    renderer->key = key;
    if (template_string)
        add(renderer->model, parent, ITEM_TEXT, key, render_value(renderer, template_string));
}

static void add_values(struct renderer *renderer, struct item *parent, const char *key, enum item_kind kind,
                       struct strings template_strings)
{
    renderer->key = key;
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
    renderer->key = key;
    if (!command->script && !*preamble && !needs_script(renderer, command->argv)) {
        add_values(renderer, parent, key, ITEM_TEXT, command->argv);
        return;
    }
    const char *script = arena_printf(&model->arena, "%s%s%s", preamble, command->script ? "" : "exec ",
                                      command->script ? command->script : shell_words(model, command));
    add(model, parent, ITEM_TEXT, key, render_script(renderer, script));
}

static void warn_if_dropped(const struct renderer *renderer, const char *variable)
{
    if (script_may_drop(variable))
        diag_warning(renderer->model->diag, renderer->service->at,
                     "'%.*s' of '%s' may be lost: /bin/sh can drop such a name", (int)strcspn(variable, "="),
                     variable, renderer->service->name);
}

static void warn_of_dropped_variables(const struct renderer *renderer)
{
    for (ptrdiff_t i = 0; i < shlen(renderer->env); i++)
        if (renderer->env[i].value->value)
            warn_if_dropped(renderer, arena_printf(&renderer->model->arena, "%s=", renderer->env[i].key));
    for (size_t i = 0; i < renderer->service->file_variables.count; i++)
        warn_if_dropped(renderer, renderer->service->file_variables.items[i]);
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
    if (command->kind == ITEM_TEXT && !script_is_one_program(command->text))
        warn_of_dropped_variables(renderer);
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
static struct setting_index *index_settings(struct setting_index *index,
                                            const struct model_settings *settings)
{
    for (size_t i = 0; i < settings->count; i++)
        shput(index, settings->items[i].name, &settings->items[i]);
    return index;
}

static void add_settings(struct renderer *renderer, struct item *parent, const char *key, enum item_kind kind,
                         const struct model_settings *settings)
{
    struct setting_index *index = index_settings(NULL, settings);
    struct item *map = NULL;
    for (ptrdiff_t i = 0; i < shlen(index); i++) {
        const struct model_setting *setting = index[i].value;
        if (!setting->value)
            continue;
        map = map ? map : add(renderer->model, parent, ITEM_MAP, key, NULL);
        renderer->key = setting->name;
        map->may_flow = kind == ITEM_BARE || !map->children;
        add(renderer->model, map, kind, setting->name, render_value(renderer, setting->value))->from =
            setting->at;
    }
    shfree(index);
}

/* A name alone asks for the outside value, over which an env file now wins. */
static void warn_of_names_alone(const struct renderer *renderer)
{
    struct model *model = renderer->model;
    const struct model_service *service = renderer->service;
    for (ptrdiff_t i = 0; i < shlen(renderer->env); i++) {
        const struct model_setting *setting = renderer->env[i].value;
        const char *from_file = setting->value ? NULL : variables_get(service->file_variables, setting->name);
        const char *outside = from_file ? model_value_now(model, setting->name) : NULL;
        if (from_file && (!outside || strcmp(outside, from_file) != 0))
            diag_warning(model->diag, setting->at,
                         "'%s' of '%s' came from outside; now it comes from an env file", setting->name,
                         service->name);
    }
}

static void add_edges(struct model *model, struct item *parent, const struct model_service *service,
                      const char *key, bool order_only)
{
    bool is_map = false;
    for (size_t i = 0; i < service->edges.count && !order_only; i++)
        is_map |= service->edges.items[i].condition != UNTIL_ORDERED && !service->edges.items[i].restarts;
    struct item *list = NULL;
    for (size_t i = 0; i < service->edges.count; i++) {
        const struct model_edge *edge = &service->edges.items[i];
        if ((edge->condition == UNTIL_ORDERED) != order_only)
            continue;
        list = list ? list : add(model, parent, is_map ? ITEM_MAP : ITEM_LIST, key, NULL);
        list->from = list->children ? list->from : edge->at;
        list->may_flow = !list->children;
        if (is_map) {
            struct item *options = add(model, list, ITEM_MAP, edge->target->name, NULL);
            options->may_flow = true;
            add(model, options, ITEM_BARE, "restart", edge->restarts ? "true" : "false");
        } else {
            add(model, list, ITEM_TEXT, NULL, edge->target->name);
        }
    }
}

static void add_flag(struct model *model, struct item *parent, const char *key, bool is_given,
                     const char *text)
{
    if (is_given)
        add(model, parent, ITEM_BARE, key, text);
}

static void add_env_files(struct renderer *renderer, struct item *parent)
{
    struct model *model = renderer->model;
    struct model_env_files files = renderer->service->env_files;
    struct item *list = files.count ? add(model, parent, ITEM_LIST, "env_file", NULL) : NULL;
    for (size_t i = 0; i < files.count; i++) {
        struct model_env_file file = files.items[i];
        if (!file.is_optional && !file.expands) {
            add_value(renderer, list, NULL, file.path);
            continue;
        }
        struct item *map = add(model, list, ITEM_MAP, NULL, NULL);
        map->may_flow = true;
        add_value(renderer, map, "path", file.path);
        add_flag(model, map, "required", file.is_optional, "false");
        add_flag(model, map, "expand", file.expands, "true");
    }
}

/* No other tool goes by git's rules. */
static void add_watch(struct renderer *renderer, struct item *parent)
{
    const struct model_service *service = renderer->service;
    if (!service->watch.count || !service->watch_ignore.count) {
        add_values(renderer, parent, "watch", ITEM_TEXT, service->watch);
        return;
    }
    struct item *map = add(renderer->model, parent, ITEM_MAP, "watch", NULL);
    add_values(renderer, map, "paths", ITEM_TEXT, service->watch);
    add_values(renderer, map, "ignore", ITEM_TEXT, service->watch_ignore);
    add(renderer->model, map, ITEM_BARE, "gitignore", "false");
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
    add_value(renderer, map, "schedule", service->schedule);
    add_value(renderer, map, "timezone", service->timezone);
    add_value(renderer, map, "pid_file", service->pid_file);
    add_settings(renderer, map, "update", ITEM_BARE, &service->update);

    if (!is_periodic(service))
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
    renderer.env = index_settings(index_settings(NULL, &model->env), &service->env);
    struct item *map = add_entry(model, parent, service);
    add_value(&renderer, map, "description", service->description);
    add_value(&renderer, map, "dir", service->dir);
    add_value(&renderer, map, "user", service->user);
    add_value(&renderer, map, "group", service->group);
    add_value(&renderer, map, "umask", service->umask);
    add_value(&renderer, map, "oom_score_adj", service->oom_score_adj);
    add_env_files(&renderer, map);
    renderer.in_env = true;
    add_settings(&renderer, map, "env", ITEM_TEXT, &service->env);
    renderer.in_env = false;
    add_flag(model, map, "dotenv", service->no_dotenv && !model->no_dotenv, "false");
    add_edges(model, map, service, "depends_on", false);
    add_edges(model, map, service, "after", true);
    add_supervision(&renderer, map);
    if (service->replicas != 1)
        add_number(model, map, "replicas", service->replicas);
    add_flag(model, map, "autostart", service->manual, "false");
    add_values(&renderer, map, "profiles", ITEM_TEXT, service->profiles);
    add_watch(&renderer, map);
    add_flag(model, map, "logs", service->no_logs, "none");
    if (!service->no_logs)
        add_settings(&renderer, map, "logs", ITEM_BARE, &service->logs);
    add_flag(model, map, "stdin_open", service->stdin_open, "true");
    add_values(&renderer, map, "listen", ITEM_TEXT, service->listen);
    add_settings(&renderer, map, "limits", ITEM_BARE, &service->limits);
    add_flag(model, map, "tty", service->tty, "true");
    add_values(&renderer, map, "ports", ITEM_BARE, service->ports);
    add_main_command(&renderer, map);
    warn_of_names_alone(&renderer);
    shfree(renderer.env);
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

    static const char *const shareable[] = {"dir",        "user",    "group",       "umask",   "dotenv",
                                            "stdin_open", "restart", "stop_signal", "shutdown"};
    struct item *defaults = add(model, NULL, ITEM_MAP, "defaults", NULL);
    struct renderer renderer = {.model = model};
    for (size_t i = 0; i < COUNT_OF(shareable); i++)
        move_to_defaults(model, services, defaults, shareable[i]);
    add_flag(model, defaults, "dotenv", model->no_dotenv, "false");
    add_settings(&renderer, defaults, "env", ITEM_TEXT, &model->env);

    struct item *supervisor = add(model, NULL, ITEM_MAP, "supervisor", NULL);
    if (has_dependencies(services))
        add(model, supervisor, ITEM_TEXT, "restart_scope", scope_names[SCOPE_DEPENDENTS])->comment =
            "When a service restarts, so does whatever depends on it, unless the edge says\n"
            "`restart: false`. Remove that where a dependent does not reconnect by itself.";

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
