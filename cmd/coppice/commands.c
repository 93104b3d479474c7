#include <stddef.h>

#include "command.h"

/* clang-format off */
#define EACH_COMMAND(X) \
    X(check) \
    X(config) \
    X(plan) \
    X(impact) \
    X(diff) \
    X(why) \
    X(graph) \
    X(simulate) \
    X(init) \
    X(schema) \
    X(import) \
    X(export) \
    X(up) \
    X(down) \
    X(status) \
    X(ls) \
    X(port) \
    X(logs) \
    X(events) \
    X(incidents) \
    X(timing) \
    X(audit) \
    X(run) \
    X(attach) \
    X(start) \
    X(stop) \
    X(restart) \
    X(scale) \
    X(signal) \
    X(trigger) \
    X(wait) \
    X(reload) \
    X(upgrade) \
    X(child) \
    X(top) \
    X(web)
/* clang-format on */

#define DECLARE(name) extern const struct command command_##name;
#define ADDRESS(name) &command_##name,

EACH_COMMAND(DECLARE)
const struct command *const commands[] = {EACH_COMMAND(ADDRESS) NULL};
