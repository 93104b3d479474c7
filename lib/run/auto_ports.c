#include "run/auto_ports.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "base/hash.h"
#include "control/address.h"
#include "loop/listener.h"
#include "run/persistent.h"

#define SECTION "ports"

/* The search starts at one of the first few, which are above most well-known ports. */
enum { FIRST_PORT = 10000, STARTING_POINTS = 10000 };

static char *claim_path(int port)
{
    AUTO_FREE char *home = address_home();
    return xasprintf("%s/" PORT_CLAIMS_FOLDER "/%d", home, port);
}

/* A claim is a symbolic link to a state folder, and lapses with that folder. Where there is nowhere to keep
 * claims, every port counts as unclaimed. */
static bool claim(const struct supervisor *supervisor, int port)
{
    const char *own = supervisor->options->state_folder;
    AUTO_FREE char *path = claim_path(port);
    AUTO_FREE char *folder = xasprintf("%.*s", (int)(strrchr(path, '/') - path), path);
    AUTO_FREE char *problem = address_prepare(folder);
    if (problem || symlink(own, path) == 0 || errno != EEXIST)
        return true;
    AUTO_FREE char *holder = link_read(AT_FDCWD, path);
    if (!holder || strcmp(holder, own) == 0)
        return holder;
    return access(holder, F_OK) < 0 && errno == ENOENT && unlink(path) == 0 && symlink(own, path) == 0;
}

static int kept_port(const struct persistent *persistent, const char *owner)
{
    json_int_t port = json_integer_value(persistent_get(persistent, SECTION, owner));
    return port > 0 && port <= LAST_PORT ? (int)port : 0;
}

static int keep(struct supervisor *supervisor, const char *owner, int port)
{
    if (port != kept_port(supervisor->persistent, owner))
        persistent_set(supervisor->persistent, SECTION, owner, json_integer(port));
    hmput(supervisor->given_ports, port, true);
    return port;
}

static bool is_ephemeral(struct port_range range, int port)
{
    return port >= range.first && port <= range.last;
}

static bool is_claimed_here(const struct supervisor *supervisor, int port)
{
    AUTO_FREE char *path = claim_path(port), *holder = link_read(AT_FDCWD, path);
    return holder && strcmp(holder, supervisor->options->state_folder) == 0;
}

static void drop_claim(const struct supervisor *supervisor, int port)
{
    AUTO_FREE char *path = claim_path(port);
    if (is_claimed_here(supervisor, port))
        unlink(path);
}

static int find_free_port(struct supervisor *supervisor, const char *owner)
{
    struct port_range ephemeral = ephemeral_ports();
    int count = LAST_PORT + 1 - FIRST_PORT;
    uint64_t hash = hash_string(hash_string(HASH_START, supervisor->options->state_folder), owner);
    for (int tried = 0; tried < count; tried++) {
        int port = FIRST_PORT + ((int)(hash % STARTING_POINTS) + tried) % count;
        if (!is_ephemeral(ephemeral, port) && hmgeti(supervisor->given_ports, port) < 0 &&
            !is_claimed_here(supervisor, port) && port_is_free(port) && claim(supervisor, port))
            return port;
    }
    return 0;
}

static int choose(void *context, const char *owner, int recorded)
{
    (void)recorded;
    struct supervisor *supervisor = context;
    int port = kept_port(supervisor->persistent, owner);
    /* One that this supervisor has given out may be in use by its owner. */
    if (port && hmgeti(supervisor->given_ports, port) >= 0)
        return port;
    if (port && !is_ephemeral(ephemeral_ports(), port) && port_is_free(port) && claim(supervisor, port))
        return keep(supervisor, owner, port);

    if (port)
        drop_claim(supervisor, port);
    port = find_free_port(supervisor, owner);
    return port ? keep(supervisor, owner, port) : 0;
}

/* The record lacks the ports of instances that `scale` or `child start` has added since. */
static int choose_as_before(void *context, const char *owner, int recorded)
{
    const struct supervisor *supervisor = context;
    int port = recorded ? recorded : kept_port(supervisor->persistent, owner);
    if (!port)
        return choose(context, owner, 0);
    claim(context, port);
    return keep(context, owner, port);
}

void auto_ports_serve(struct supervisor *supervisor, struct inputs *inputs)
{
    inputs_set_port_source(inputs, (struct port_source){choose, supervisor});
}

void auto_ports_serve_record(struct supervisor *supervisor, struct inputs *inputs)
{
    inputs_set_port_source(inputs, (struct port_source){choose_as_before, supervisor});
}

static int look_up(void *persistent, const char *owner, int recorded)
{
    int port = recorded ? recorded : kept_port(persistent, owner);
    return port ? port : UNSET;
}

void auto_ports_serve_kept(struct persistent *persistent, struct inputs *inputs)
{
    inputs_set_port_source(inputs, (struct port_source){look_up, persistent});
}

void auto_ports_forget(struct supervisor *supervisor, const struct node *node)
{
    /* A rollback may bring it back. */
    if (!node->def.is_added || !strchr(node->name, '@') || core_deploy_state(supervisor->core))
        return;
    size_t length = strlen(node->name);
    AUTO_ARRAY const char **owners = NULL;
    const char *owner;
    const json_t *number;
    json_object_foreach ((json_t *)persistent_section(supervisor->persistent, SECTION), owner, number)
        if (strncmp(owner, node->name, length) == 0 && owner[length] == ':')
            arrput(owners, owner);
    EACH (each, owners) {
        int port = kept_port(supervisor->persistent, each);
        drop_claim(supervisor, port);
        (void)hmdel(supervisor->given_ports, port);
        persistent_set(supervisor->persistent, SECTION, each, NULL);
    }
}
