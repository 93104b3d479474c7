#include "run/port_conflict.h"

#include "base/file.h"
#include "base/instance_name.h"
#include "probe/net_check.h"
#include "proc/listeners.h"
#include "run/report.h"

#include <string.h>
#include <unistd.h>

enum { LONGEST_DELAY_MS = 10000 };

/* Stands for what answers on a port and is in no table, as with a firewall's redirection. */
#define UNLISTED UINT64_MAX

enum relation { SAME_SERVICE, SAME_STACK, OTHER_STACK, NO_STACK };

static enum relation relation_to(const struct invocation *invocation, const struct socket_holder *holder)
{
    if (holder->pid == getpid())
        return SAME_SERVICE;
    if (!holder->state_folder)
        return NO_STACK;
    AUTO_FREE char *own_folder = path_absolute(invocation->unit->supervisor->options->state_folder);
    if (strcmp(holder->state_folder, own_folder) != 0)
        return OTHER_STACK;
    /* A process on a terminal has no pipe to tell its service by. */
    if (!holder->service)
        return invocation->service->tty ? SAME_SERVICE : SAME_STACK;
    AUTO_FREE char *service = instance_service(invocation->unit->node->name);
    return is_or_is_instance_of(holder->service, service) ? SAME_SERVICE : SAME_STACK;
}

/* The socket that has the port at this address or at localhost; or 0. `host` may be NULL. */
static uint64_t find_socket(int port, const char *host)
{
    AUTO_ARRAY struct listener *listeners = listeners_on_port(port);
    uint64_t inode = 0;
    EACH (listener, listeners) {
        if (host && strcmp(listener.address, host) == 0)
            return listener.inode;
        if (listener_serves_localhost(&listener))
            inode = listener.inode;
    }
    return inode;
}

static uint64_t probed_socket(const struct probe_spec *ready)
{
    uint64_t inode = find_socket(ready->port, ready->host);
    return inode ? inode : UNLISTED;
}

static millis delay_of(const struct service *service)
{
    return service->ready_timeout / 2 < LONGEST_DELAY_MS ? service->ready_timeout / 2 : LONGEST_DELAY_MS;
}

static bool lists_port(const struct service *service, int port)
{
    for (size_t index = 0; index < service->ports.count; index++)
        if (service->ports.items[index] == port)
            return true;
    return false;
}

static bool check_port(struct invocation *invocation, int port, uint64_t inode, struct text *problem)
{
    const struct service *service = invocation->service;
    AUTO(socket_holder_release) struct socket_holder holder = socket_holder_find(inode);
    enum relation relation = relation_to(invocation, &holder);
    if (relation == SAME_SERVICE)
        return true;
    AUTO_TEXT struct text words = {0};
    text_printf(&words, "port %d is already held by ", port);
    socket_holder_describe(&holder, &words);
    if (relation == OTHER_STACK && lists_port(service, port) && !invocation->tree.is_adopted) {
        text_add_string(problem, words.bytes);
        return false;
    }
    if (relation != SAME_STACK && port == service->ready->port) {
        invocation->foreign_socket = inode;
        text_printf(&words, "; its answers will count only once this service has stayed up for %s",
                    duration_format(delay_of(service)).text);
    }
    if (!invocation->tree.is_adopted)
        report_warning(invocation->unit->supervisor, invocation->unit->node->name, "%s", words.bytes);
    return true;
}

bool port_conflict_check(struct invocation *invocation, struct text *problem)
{
    const struct service *service = invocation->service;
    const struct probe_spec *ready = service->ready;
    for (size_t index = 0; index < service->ports.count; index++) {
        /* The probe knows the address of its port, so that one is left to it. */
        int port = service->ports.items[index];
        uint64_t inode =
            port == ready->port || service_holds_port(service, port) ? 0 : find_socket(port, NULL);
        if (inode && !check_port(invocation, port, inode, problem))
            return false;
    }
    return service_probed_socket(service, ready) || !net_check_finds_listener(ready) ||
           check_port(invocation, ready->port, probed_socket(ready), problem);
}

bool port_conflict_delays_probe(struct invocation *invocation)
{
    if (invocation->foreign_socket &&
        (loop_now() - invocation->started_at >= delay_of(invocation->service) ||
         probed_socket(invocation->service->ready) != invocation->foreign_socket))
        invocation->foreign_socket = 0;
    return invocation->foreign_socket;
}
