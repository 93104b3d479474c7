#include "convert/import/layout.h"

#include <signal.h>
#include <string.h>

#include "base/containers.h"
#include "convert/import/shell.h"
#include "convert/import/spelling.h"

enum { DEFAULT_SHUTDOWN = 5000, DEFAULT_PROBE_TIMEOUT = 2000, DEFAULT_INTERVAL = 5000, DEFAULT_FAILURES = 3 };

struct setting_index {
    const char *key;
    const struct draft_setting *value;
};

static struct item *add(struct draft *draft, struct item *parent, enum item_kind kind, const char *key,
                        const char *text)
{
    draft_spend(draft, sizeof *parent / 2);
    return item_add(&draft->arena, parent, kind, key, text);
}

static void add_number(struct draft *draft, struct item *parent, const char *key, int number)
{
    add(draft, parent, ITEM_BARE, key, arena_printf(&draft->arena, "%d", number));
}

static void add_duration(struct draft *draft, struct item *parent, const char *key, millis duration)
{
    if (duration)
        add(draft, parent, ITEM_TEXT, key, arena_strdup(&draft->arena, duration_format(duration).text));
}

static void add_value(struct spelling *spelling, struct item *parent, const char *key, const char *phrase)
{
    if (phrase)
        add(spelling->draft, parent, ITEM_TEXT, key, spell_value(spelling, phrase));
}

static void add_values(struct spelling *spelling, struct item *parent, const char *key, enum item_kind kind,
                       struct strings phrases)
{
    struct item *list = phrases.count ? add(spelling->draft, parent, ITEM_LIST, key, NULL) : NULL;
    for (size_t i = 0; i < phrases.count; i++)
        add(spelling->draft, list, kind, NULL, spell_value(spelling, phrases.items[i]));
}

static bool needs_script(const struct spelling *spelling, struct strings argv)
{
    for (size_t i = 0; i < argv.count; i++)
        if (spelling_needs_shell(spelling, argv.items[i]))
            return true;
    return argv.count && phrase_is_one_variable(argv.items[0]); /* in a list, it would have to be set */
}

static void add_command(struct spelling *spelling, struct item *parent, const char *key,
                        const struct command_line *command, const char *preamble)
{
    struct draft *draft = spelling->draft;
    if (!command->script && !*preamble && !needs_script(spelling, command->argv)) {
        add_values(spelling, parent, key, ITEM_TEXT, command->argv);
        return;
    }
    const char *script = arena_printf(&draft->arena, "%s%s%s", preamble, command->script ? "" : "exec ",
                                      command->script ? command->script : shell_words(draft, command));
    add(draft, parent, ITEM_TEXT, key, spell_script(spelling, script));
}

/* A variable that must be set cannot be demanded of `check`, so the command demands it. That is known only
 * once the other keys are spelled; but the command is put first. */
static void add_main_command(struct spelling *spelling, struct item *parent)
{
    AUTO_TEXT struct text preamble = {0};
    for (size_t i = 0; i < spelling->required.count; i++)
        text_printf(&preamble, ": \"%s\"\n", spelling->required.items[i]);
    struct item holder = {0};
    add_command(spelling, &holder, "command", &spelling->service->command, text_string(&preamble));
    struct item *command = holder.children;
    DL_PREPEND(parent->children, command);
}

static void add_probe(struct spelling *spelling, struct item *parent, const char *key,
                      const struct draft_probe *probe)
{
    struct draft *draft = spelling->draft;
    if (!has_probe(probe))
        return;
    struct item *map = add(draft, parent, ITEM_MAP, key, NULL);
    map->may_flow = true;
    add_value(spelling, map, "http", probe->http);
    add_value(spelling, map, "log", probe->log);
    add_command(spelling, map, "exec", &probe->exec, "");
    if (probe->interval != DEFAULT_INTERVAL)
        add_duration(draft, map, "interval", probe->interval);
    if (probe->timeout != DEFAULT_PROBE_TIMEOUT)
        add_duration(draft, map, "timeout", probe->timeout);
    if (probe->failures && probe->failures != DEFAULT_FAILURES)
        add_number(draft, map, "failures", probe->failures);
}

/* Of several settings of one name, the last counts. */
static struct setting_index *index_settings(const struct draft_settings *settings)
{
    struct setting_index *index = NULL;
    for (size_t i = 0; i < settings->count; i++)
        shput(index, settings->items[i].name, &settings->items[i]);
    return index;
}

static void add_settings(struct spelling *spelling, struct item *parent, const char *key, enum item_kind kind,
                         const struct draft_settings *settings)
{
    struct setting_index *index = index_settings(settings);
    struct item *map = NULL;
    for (ptrdiff_t i = 0; i < shlen(index); i++) {
        const struct draft_setting *setting = index[i].value;
        if (!setting->value)
            continue;
        map = map ? map : add(spelling->draft, parent, ITEM_MAP, key, NULL);
        map->may_flow = kind == ITEM_BARE || !map->children;
        add(spelling->draft, map, kind, setting->name, spell_value(spelling, setting->value))->from =
            setting->at;
    }
    shfree(index);
}

static bool uses_variable(const struct draft *draft, const char *phrase, const char *name)
{
    while ((phrase = strchr(phrase, PHRASE_OPEN))) {
        const char *used = phrase_next_variable(draft, &phrase)->name;
        if (used && strcmp(used, name) == 0)
            return true;
    }
    return false;
}

/* The old tool filled in a command from the outside environment alone. */
static void warn_of_shadows(struct draft *draft, const struct draft_service *service)
{
    struct setting_index *index = index_settings(&service->env);
    const struct command_line *command = &service->command;
    for (size_t i = 0; i < (command->script ? 1 : command->argv.count); i++) {
        const char *phrase = command->script ? command->script : command->argv.items[i];
        while ((phrase = strchr(phrase, PHRASE_OPEN))) {
            const struct variable *variable = phrase_next_variable(draft, &phrase);
            const struct draft_setting *setting = variable->name ? shget(index, variable->name) : NULL;
            if (setting && setting->value && draft_spend(draft, strlen(setting->value)) &&
                !uses_variable(draft, setting->value, variable->name))
                diag_warning(draft->diag, variable->at,
                             "here '%s' came from outside; now it has the value that this service gives it",
                             variable->name);
        }
    }
    shfree(index);
}

static void add_edges(struct draft *draft, struct item *parent, const struct draft_service *service,
                      const char *key, bool order_only)
{
    struct item *list = NULL;
    for (size_t i = 0; i < service->edges.count; i++) {
        const struct draft_edge *edge = &service->edges.items[i];
        if ((edge->condition == UNTIL_ORDERED) != order_only)
            continue;
        list = list ? list : add(draft, parent, ITEM_LIST, key, NULL);
        list->from = list->children ? list->from : edge->at;
        add(draft, list, ITEM_TEXT, NULL, edge->target->name);
    }
}

static void add_flag(struct draft *draft, struct item *parent, const char *key, bool is_given,
                     const char *text)
{
    if (is_given)
        add(draft, parent, ITEM_BARE, key, text);
}

static void add_supervision(struct spelling *spelling, struct item *map)
{
    struct draft *draft = spelling->draft;
    const struct draft_service *service = spelling->service;
    if (service->is_job)
        add(draft, map, ITEM_TEXT, "ready", "exit");
    add_flag(draft, map, "allow_failure", service->allow_failure, "true");
    add_probe(spelling, map, "ready", &service->ready);
    add_duration(draft, map, "ready_timeout", service->ready_timeout);
    add_probe(spelling, map, "health", &service->health);
    add_duration(draft, map, "every", service->every);
    add_duration(draft, map, "first_after", service->first_after);

    if (!service->every)
        add(draft, map, ITEM_TEXT, "restart", restart_names[service->restart])->goes_unsaid =
            service->restart == (service->is_job ? RESTART_TRANSIENT : RESTART_PERMANENT);
    if (service->max_restarts)
        add_number(draft, map, "max_restarts", service->max_restarts);
    add_duration(draft, map, "cooldown", service->cooldown);
    add_values(spelling, map, "success_codes", ITEM_BARE, service->success_codes);

    if (service->stop_signal && service->stop_signal != SIGTERM)
        add(draft, map, ITEM_TEXT, "stop_signal",
            arena_strdup(&draft->arena, signal_format(service->stop_signal).text));
    add_command(spelling, map, "stop_command", &service->stop_command, "");
    millis timeout = service->shutdown == UNSET ? DEFAULT_SHUTDOWN : service->shutdown;
    const char *shutdown = timeout == FOREVER ? "infinity"
                           : timeout          ? arena_strdup(&draft->arena, duration_format(timeout).text)
                                              : "brutal_kill";
    add(draft, map, ITEM_TEXT, "shutdown", shutdown)->goes_unsaid = timeout == DEFAULT_SHUTDOWN;
}

static struct item *add_entry(struct draft *draft, struct item *parent, const struct draft_service *service)
{
    bool is_first = !parent->children;
    struct item *map = add(draft, parent, ITEM_MAP, service->name, NULL);
    map->from = service->at;
    map->set_apart = !is_first;
    if (service->instance <= 1)
        map->comment = draft_comment_above(draft, service->at);
    return map;
}

static void add_service(struct draft *draft, struct item *parent, const struct draft_service *service)
{
    struct spelling spelling = {.draft = draft, .service = service};
    struct item *map = add_entry(draft, parent, service);
    add_value(&spelling, map, "description", service->description);
    add_value(&spelling, map, "dir", service->dir);
    add_value(&spelling, map, "user", service->user);
    add_values(&spelling, map, "env_file", ITEM_TEXT, service->env_files);
    add_settings(&spelling, map, "env", ITEM_TEXT, &service->env);
    add_flag(draft, map, "dotenv", service->no_dotenv, "false");
    add_edges(draft, map, service, "depends_on", false);
    add_edges(draft, map, service, "after", true);
    add_supervision(&spelling, map);
    if (service->replicas != 1)
        add_number(draft, map, "replicas", service->replicas);
    add_flag(draft, map, "autostart", service->manual, "false");
    add_values(&spelling, map, "watch", ITEM_TEXT, service->watch);
    add_settings(&spelling, map, "limits", ITEM_BARE, &service->limits);
    add_flag(draft, map, "tty", service->tty, "true");
    add_values(&spelling, map, "ports", ITEM_BARE, service->ports);
    add_main_command(&spelling, map);
    if (!draft->values_saw_env)
        warn_of_shadows(draft, service);
}

static void add_group(struct draft *draft, struct item *parent, const struct draft_service *group)
{
    struct item *map = add_entry(draft, parent, group),
                *children = add(draft, map, ITEM_LIST, "children", NULL);
    for (size_t i = 0; i < group->children.count; i++)
        add(draft, children, ITEM_TEXT, NULL, group->children.items[i]->name);
    add(draft, map, ITEM_TEXT, "start", "parallel");
    add(draft, map, ITEM_TEXT, "on_limit", "backoff");
    add_edges(draft, map, group, "after", true);
}

static struct item *find(const struct item *map, const char *key)
{
    struct item *child = map->children;
    while (child && strcmp(child->key, key) != 0)
        child = child->next;
    return child;
}

/* If every service sets the key, the value that most of them share, and at least three; otherwise NULL. */
static const struct item *prevailing(const struct item *services, const char *key)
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
        votes += !own->goes_unsaid && strcmp(own->text, leader->text) == 0;
    }
    return votes >= 3 && 2 * votes > count ? leader : NULL;
}

static void move_to_defaults(struct draft *draft, struct item *services, struct item *defaults,
                             const char *key)
{
    const struct item *shared = prevailing(services, key);
    if (!shared)
        return;
    add(draft, defaults, shared->kind, key, shared->text);
    for (struct item *service = services->children; service; service = service->next) {
        struct item *own = find(service, key);
        own->goes_unsaid = strcmp(own->text, shared->text) == 0;
    }
}

static void add_section(struct item *root, struct item *section)
{
    section->set_apart = true;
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

static const char *heading(struct draft *draft, const char *format)
{
    const char *slash = strrchr(draft->file, '/');
    const char *file = strcmp(draft->file, "-") == 0 ? "standard input" : slash ? slash + 1 : draft->file;
    AUTO_TEXT struct text text = {0};
    text_printf(&text, "Imported from %s", phrase_literal(draft, file));
    if (!strcasestr(file, format))
        text_printf(&text, " (%s)", format);
    text_add_string(&text, ". Relative paths start at this file's folder.");
    for (size_t i = 0; i < draft->remarks.count; i++)
        text_printf(&text, "\n%s", draft->remarks.items[i]);
    return arena_strdup(&draft->arena, text.bytes);
}

struct item *draft_lay_out(struct draft *draft, const char *format)
{
    struct item *services = add(draft, NULL, ITEM_MAP, "services", NULL);
    struct item *groups = add(draft, NULL, ITEM_MAP, "groups", NULL);
    for (size_t i = 0; i < draft->services.count && draft_spend(draft, 1); i++)
        add_service(draft, services, draft->services.items[i]);
    for (size_t i = 0; i < draft->groups.count; i++)
        add_group(draft, groups, draft->groups.items[i]);

    static const char *const shareable[] = {"dir", "user", "dotenv", "restart", "stop_signal", "shutdown"};
    struct item *defaults = add(draft, NULL, ITEM_MAP, "defaults", NULL);
    struct spelling spelling = {.draft = draft};
    for (size_t i = 0; i < COUNT_OF(shareable); i++)
        move_to_defaults(draft, services, defaults, shareable[i]);
    add_settings(&spelling, defaults, "env", ITEM_TEXT, &draft->env);

    struct item *supervisor = add(draft, NULL, ITEM_MAP, "supervisor", NULL);
    if (has_dependencies(services))
        add(draft, supervisor, ITEM_TEXT, "restart_scope", scope_names[SCOPE_DEPENDENTS])->comment =
            "New with coppice: when a service restarts, so does whatever depends on it.\n"
            "Where only the order matters, write `after` in place of `depends_on`.";

    struct item *root = add(draft, NULL, ITEM_MAP, NULL, NULL);
    root->from = (struct position){.file = draft->file};
    root->comment = heading(draft, format);
    add_value(&spelling, root, "name", draft->name);
    add_section(root, supervisor);
    add_section(root, defaults);
    add_section(root, services);
    add_section(root, groups);
    for (size_t i = 0; i < spelling.required.count; i++) {
        const struct variable *variable = phrase_next_variable(draft, &spelling.required.items[i]);
        diag_warning(draft->diag, variable->at, "'%s' is no longer required, and is empty if it is not set",
                     variable->name);
    }
    return root;
}
