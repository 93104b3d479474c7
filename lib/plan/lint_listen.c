#include "plan/lint_listen.h"

#include <string.h>

#include "spec/script.h"

static bool shell_stays(const char *script)
{
    return script && !script_is_one_program(script) && !strstr(script, "exec ") &&
           !strstr(script, "LISTEN_PID");
}

static void lint_overlap(const struct entry *entry, struct diag *diag)
{
    const struct service *service = entry->service;
    for (size_t i = 0; service->update.order == UPDATE_START_FIRST && i < service->ports.count; i++) {
        if (service_holds_port(service, service->ports.items[i]))
            continue;
        diag_warning(
            diag, entry->at,
            "with 'order: start_first', the new process of '%s' will find port %d taken by the old one; "
            "put it in 'listen', unless both bind it with SO_REUSEPORT",
            entry->name, service->ports.items[i]);
        return;
    }
}

void lint_listen(const struct entry *entry, struct diag *diag)
{
    const struct service *service = entry->service;
    if (service)
        lint_overlap(entry, diag);
    if (!service || !service->listen.count)
        return;
    if (shell_stays(service->command.script))
        diag_warning(diag, entry->at,
                     "LISTEN_PID will name the shell of '%s', so its server may ignore the sockets; put "
                     "'exec' before the server, or write the command as a list",
                     entry->name);
    if (service->health->kind == PROBE_TCP && service_probed_socket(service, service->health))
        diag_warning(diag, service->health->at,
                     "coppice holds port %d, so this check passes whatever becomes of '%s'; use 'http' or "
                     "'exec'",
                     service->health->port, entry->name);
}
