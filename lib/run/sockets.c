#include "run/sockets.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/instance_name.h"
#include "core/forecast.h"
#include "loop/listener.h"
#include "proc/listeners.h"
#include "proc/take_listener.h"
#include "spec/variables.h"

static const char *host_or_path(const struct endpoint *endpoint)
{
    return endpoint->port ? endpoint->host : endpoint->address;
}

static struct held_socket *find(struct supervisor *supervisor, const char *address)
{
    return supervisor->sockets ? shgetp_null(supervisor->sockets, address) : NULL;
}

static struct held_socket *hold(struct supervisor *supervisor, const char *address, int fd)
{
    if (!supervisor->sockets)
        sh_new_strdup(supervisor->sockets);
    struct held_socket new = {.key = (char *)address, .fd = fd};
    sh_new_strdup(new.users);
    shputs(supervisor->sockets, new);
    supervisor->may_have_unused_socket = true;
    return find(supervisor, address);
}

static void add_user(struct held_socket *held, const char *name)
{
    shputs(held->users, (struct socket_user){(char *)name});
}

static bool listens_on(const struct service *service, const char *address)
{
    for (size_t i = 0; service && i < service->listen.count; i++)
        if (strcmp(service->listen.items[i].address, address) == 0)
            return true;
    return false;
}

/* The definition of a service or instance, which need not be in the tree; NULL if it has no `listen`. */
static const struct service *listening_service(const struct spec *spec, const char *name, struct arena *arena)
{
    const struct entry *entry = spec_entry_of(spec, name);
    if (!entry || !entry->service || !entry->service->listen.count)
        return NULL;
    int number = instance_number(name);
    bool differs = false;
    EACH_ENDPOINT (endpoint, entry->service->listen)
        differs |= number && endpoint->is_per_instance;
    AUTO(diag_release) struct diag ignored = {0};
    return differs ? spec_instance(spec, entry, number, arena, &ignored) : entry->service;
}

static bool config_has(const struct config *config, const char *name, const char *address)
{
    AUTO(arena_release) struct arena arena = {0};
    return config && listens_on(listening_service(config->stack.spec, name, &arena), address);
}

static bool is_used_by(struct supervisor *supervisor, const char *name, const char *address)
{
    const struct node *node = core_find(supervisor->core, name);
    EACH_INVOCATION (invocation, node ? node->user : NULL)
        if (listens_on(invocation->service, address))
            return true;
    if (node && node->desired.hold != HOLD_NONE)
        return false;
    return (node && node->desired.selected && config_has(supervisor->config, name, address)) ||
           config_has(supervisor->proposed, name, address) || config_has(supervisor->queued, name, address);
}

static void close_socket(struct supervisor *supervisor, struct held_socket *held)
{
    AUTO_FREE char *address = xstrdup(held->key);
    close(held->fd);
    if (*address == '/')
        listener_remove_path(address);
    shfree(held->users);
    (void)shdel(supervisor->sockets, address);
}

void sockets_close_unused(struct supervisor *supervisor)
{
    if (!supervisor->may_have_unused_socket)
        return;
    supervisor->may_have_unused_socket = false;
    for (ptrdiff_t index = shlen(supervisor->sockets); index-- > 0;) {
        struct held_socket *held = &supervisor->sockets[index];
        while (shlen(held->users) && !is_used_by(supervisor, held->users->key, held->key)) {
            AUTO_FREE char *name = xstrdup(held->users->key);
            (void)shdel(held->users, name);
        }
        if (!shlen(held->users))
            close_socket(supervisor, held);
    }
}

void sockets_close(struct supervisor *supervisor)
{
    while (shlen(supervisor->sockets))
        close_socket(supervisor, supervisor->sockets);
    shfree(supervisor->sockets);
}

/* A stale process comes from a deploy that a kill has cut short, so it may have the sockets that the files
 * give it now, which the record lacks. This is that definition, or NULL. */
static const struct service *unrecorded_service(const struct invocation *invocation, struct arena *arena)
{
    const struct node *node = invocation->unit->node;
    const struct config *proposed = invocation->unit->supervisor->proposed;
    enum version version =
        invocation->id == node->actual.invocation ? node->actual.version : node->actual.previous.version;
    return proposed && version == VERSION_UNKNOWN ? listening_service(proposed->stack.spec, node->name, arena)
                                                  : NULL;
}

/* Whether an adopted process has a socket on this address that could not be taken back. */
static bool is_left_with_adopted(const struct supervisor *supervisor, const char *address)
{
    AUTO(arena_release) struct arena arena = {0};
    struct node *root = supervisor->core ? core_root(supervisor->core) : NULL;
    EACH_IN_SUBTREE (node, root)
        EACH_INVOCATION (invocation, node->user)
            if (invocation->tree.is_alive && (listens_on(invocation->service, address) ||
                                              listens_on(unrecorded_service(invocation, &arena), address)))
                return true;
    return false;
}

static struct socket_holder find_holder(const struct endpoint *endpoint)
{
    AUTO_ARRAY struct listener *listeners = endpoint->port ? listeners_on_port(endpoint->port) : NULL;
    uint64_t inode = endpoint->port ? 0 : listener_at_path(endpoint->address);
    EACH (listener, listeners)
        if (!inode || strcmp(listener.address, endpoint->host) == 0)
            inode = listener.inode;
    return inode ? socket_holder_find(inode) : (struct socket_holder){0};
}

/* The user of a held socket on the port, at another host, that the new spec has no use for; or NULL. */
static const char *drops_port(const struct supervisor *supervisor, const struct spec *spec,
                              const struct endpoint *endpoint)
{
    for (const struct held_socket *held = supervisor->sockets;
         held && held < supervisor->sockets + shlen(supervisor->sockets); held++) {
        if (*held->key == '/' || strtol(strrchr(held->key, ':') + 1, NULL, 10) != endpoint->port)
            continue;
        AUTO(arena_release) struct arena arena = {0};
        if (!listens_on(listening_service(spec, held->users->key, &arena), held->key))
            return held->users->key;
    }
    return NULL;
}

/* The service that has the address, if the change stops it, as when one that bound its own port gains
 * `listen`; or NULL. */
static const char *freed_from(const struct supervisor *supervisor, const struct spec *spec,
                              const struct forecast *forecast, const struct endpoint *endpoint)
{
    const char *user = drops_port(supervisor, spec, endpoint);
    if (user)
        return user;
    AUTO(socket_holder_release) struct socket_holder holder = find_holder(endpoint);
    AUTO_FREE char *own_folder = path_absolute(supervisor->options->state_folder);
    if (!holder.service || strcmp(holder.state_folder, own_folder) != 0)
        return NULL;
    EACH (effect, forecast->effects)
        if (strcmp(effect.name, holder.service) == 0)
            return effect.name;
    return NULL;
}

/* Only an update starts anything before all that it stops has gone. */
static bool stops_in_time(const struct forecast *forecast, const char *holder, const char *name)
{
    EACH (step, forecast->steps) {
        bool is_stop = strcmp(step.verb, "stop") == 0;
        if (strcmp(step.name, is_stop ? holder : name) == 0)
            return is_stop;
    }
    return true;
}

static void explain_holder(const struct endpoint *endpoint, struct text *problem)
{
    AUTO(socket_holder_release) struct socket_holder holder = find_holder(endpoint);
    text_add_string(problem, "it is held by ");
    socket_holder_describe(&holder, problem);
}

static bool explain(const char *name, const struct endpoint *endpoint, int error, struct text *problem)
{
    text_printf(problem, "cannot listen on %s for %s: ", endpoint->address, name);
    if (error == -EADDRINUSE)
        explain_holder(endpoint, problem);
    else if (error == -EEXIST)
        text_add_string(problem, "a file that is no socket is there");
    else if (error == -EADDRNOTAVAIL)
        text_add_string(problem, "that is no address of this machine");
    else
        text_add_string(problem, strerror(-error));
    return false;
}

/* Returns the descriptor, or a negative errno. */
static int bind_for(struct supervisor *supervisor, const char *name, const struct endpoint *endpoint,
                    bool joins)
{
    struct held_socket *held = find(supervisor, endpoint->address);
    if (!held) {
        int fd = listener_open(host_or_path(endpoint), endpoint->port, joins);
        if (fd < 0)
            return fd;
        held = hold(supervisor, endpoint->address, fd);
    }
    add_user(held, name);
    return held->fd;
}

static bool bind_ahead(struct supervisor *supervisor, const struct spec *spec, const char *name,
                       const struct forecast *forecast, struct text *problem)
{
    AUTO(arena_release) struct arena arena = {0};
    const struct service *service = listening_service(spec, name, &arena);
    for (size_t i = 0; service && i < service->listen.count; i++) {
        const struct endpoint *endpoint = &service->listen.items[i];
        int result = bind_for(supervisor, name, endpoint, false);
        if (result >= 0 || (result == -EADDRINUSE && is_left_with_adopted(supervisor, endpoint->address)))
            continue;
        const char *holder = result == -EADDRINUSE ? freed_from(supervisor, spec, forecast, endpoint) : NULL;
        if (!holder)
            return explain(name, endpoint, result, problem);
        if (!stops_in_time(forecast, holder, name)) {
            text_printf(problem,
                        "cannot listen on %s for %s: the port is in use for %s, which the update would stop "
                        "only later. Make this one change without 'update'",
                        endpoint->address, name, holder);
            return false;
        }
    }
    return true;
}

static bool bind_for_change(struct supervisor *supervisor, const struct spec *spec,
                            const struct forecast *forecast, struct text *problem)
{
    EACH (effect, forecast->effects)
        if (effect.kind != EFFECT_STOP && !bind_ahead(supervisor, spec, effect.name, forecast, problem))
            return false;
    return true;
}

bool sockets_bind_for_reload(struct supervisor *supervisor, const struct plan *plan, struct text *problem)
{
    if (!plan->spec->has_listen)
        return true;
    AUTO_FORECAST struct forecast forecast = forecast_reload(core_now(supervisor), plan);
    return bind_for_change(supervisor, plan->spec, &forecast, problem);
}

bool sockets_bind_for_start(struct supervisor *supervisor, struct node **nodes, struct text *problem)
{
    const struct spec *spec = supervisor_spec(supervisor);
    if (!spec->has_listen || !arrlen(nodes))
        return true;
    AUTO_FORECAST struct forecast forecast = forecast_start_all(core_now(supervisor), nodes);
    return bind_for_change(supervisor, spec, &forecast, problem);
}

bool sockets_bind_for_boot(struct supervisor *supervisor, const struct plan *plan, struct text *problem)
{
    if (!plan->spec->has_listen)
        return true;
    AUTO_FORECAST struct forecast changes = {0};
    if (supervisor->core)
        changes = forecast_reload(core_now(supervisor), plan);
    /* If the rest is to keep going, the service's own start fails instead. */
    bool keeps_going = supervisor->options->boot.keep_going;
    AUTO_TEXT struct text ignored = {0};

    /* A core of its own tells what this boot selects. */
    struct core *trial = core_new(plan);
    core_boot(trial, plan, &supervisor->options->boot);
    for (struct action action; core_next_action(trial, &action);)
        continue;
    bool is_bound = true;
    struct node *root = core_root(trial);
    EACH_IN_SUBTREE (node, root) {
        const struct node *adopted = supervisor->core ? core_find(supervisor->core, node->name) : NULL;
        if (node_is_service(node) && node->desired.selected && (!adopted || !adopted->desired.hold))
            is_bound = is_bound && (bind_ahead(supervisor, plan->spec, node->name, &changes,
                                               keeps_going ? &ignored : problem) ||
                                    keeps_going);
    }
    core_free(trial);
    return is_bound;
}

bool sockets_pass(struct invocation *invocation, struct launch *launch, struct text *problem)
{
    struct endpoints listen = invocation->service->listen;
    if (!listen.count)
        return true;
    struct supervisor *supervisor = invocation->unit->supervisor;
    const struct node *node = invocation->unit->node;
    AUTO_TEXT struct text names = {0};
    launch->request.passed_fds = ARENA_NEW(&launch->arena, int, listen.count);
    EACH_ENDPOINT (endpoint, listen) {
        int fd = bind_for(supervisor, node->name, endpoint, false);
        if (fd == -EADDRINUSE && is_left_with_adopted(supervisor, endpoint->address))
            fd = bind_for(supervisor, node->name, endpoint, true);
        if (fd < 0)
            return explain(node->name, endpoint, fd, problem);
        listener_renew(fd);
        launch->request.passed_fds[launch->request.passed_count++] = fd;
        text_printf(&names, "%s%s", names.length ? ":" : "",
                    endpoint->name ? endpoint->name : node->def.entry->name);
    }
    launch_set(launch, "LISTEN_FDS", arena_printf(&launch->arena, "%zu", listen.count));
    launch_set(launch, "LISTEN_FDNAMES", names.bytes);
    launch_set(launch, "LISTEN_PID", SPAWN_ROOM_FOR_PID);
    launch->request.own_pid = (char *)variables_get(strings_view(launch->variables), "LISTEN_PID");
    return true;
}

static void take_back(struct invocation *invocation, struct endpoints listen)
{
    struct supervisor *supervisor = invocation->unit->supervisor;
    EACH_ENDPOINT (endpoint, listen) {
        struct held_socket *held = find(supervisor, endpoint->address);
        int fd = held ? -1 : take_listener(invocation->tree.pid, host_or_path(endpoint), endpoint->port);
        if (fd >= 0)
            held = hold(supervisor, endpoint->address, fd);
        if (held)
            add_user(held, invocation->unit->node->name);
    }
}

void sockets_take_back(struct invocation *invocation)
{
    AUTO(arena_release) struct arena arena = {0};
    const struct service *unrecorded = unrecorded_service(invocation, &arena);
    take_back(invocation, invocation->service->listen);
    if (unrecorded)
        take_back(invocation, unrecorded->listen);
}

const struct held_socket *sockets_list(const struct supervisor *supervisor)
{
    return supervisor->sockets;
}

void sockets_restore(struct supervisor *supervisor, const char *address, int fd)
{
    if (find(supervisor, address)) /* it has been taken back from a process already */
        close(fd);
    else
        hold(supervisor, address, fd);
}

static void add_as_user(struct supervisor *supervisor, const char *name, const struct service *service)
{
    for (size_t i = 0; service && i < service->listen.count; i++) {
        struct held_socket *held = find(supervisor, service->listen.items[i].address);
        if (held)
            add_user(held, name);
    }
}

void sockets_find_users(struct supervisor *supervisor)
{
    struct node *root = supervisor->sockets ? core_root(supervisor->core) : NULL;
    EACH_IN_SUBTREE (node, root) {
        AUTO(arena_release) struct arena arena = {0};
        if (node_is_service(node))
            add_as_user(supervisor, node->name,
                        listening_service(supervisor_spec(supervisor), node->name, &arena));
        EACH_INVOCATION (invocation, node->user)
            add_as_user(supervisor, node->name, invocation->service);
    }
}
