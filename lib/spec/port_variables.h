/* COPPICE_PORT_NAME_PORT, and COPPICE_PORT_NAME for the first: the number of a service's port.
 *
 * A value may use the port of a service that has not been read yet, or its own, which may in turn come from
 * `env`. So a look-up reads that service's ports ahead. While it does, a further look-up sees only the ports
 * that are written without a variable, which ends every circle. */
#pragma once

#include "spec/reader.h"

#define PORT_PREFIX "COPPICE_PORT_"

/* The number of items of `ports` or `listen`, which is a map or a list, and one of them. */
static inline size_t endpoint_count(const struct value *value)
{
    return value->kind == VALUE_MAP ? value->count : value_item_count(value);
}

static inline const struct value *endpoint_value(const struct value *value, size_t index)
{
    return value->kind == VALUE_MAP ? &value->pairs[index].value : value_item(value, index);
}

/* The variable's name, to be freed. `port` is NULL for the first. */
char *port_variable(const char *service, const char *port);
/* The value, which is also added to scope.ports; or NULL. That of another's instances is the first one's. */
const char *port_look_up(struct reader *reader, const char *name);
/* Says why port_look_up has no value for it. Returns false. */
bool port_report_unusable(struct reader *reader, struct position at, const char *name);
/* Whether the stack has `listen`, or a port with a name or `auto`. */
bool port_variables_are_in_use(struct reader *reader);

/* A warning, to be freed, if a variable or an argument of the service still has a reference to a port as
 * text; or NULL. */
char *port_unfilled_warning(const struct spec *spec, const struct service *service);
/* The service, or a copy whose env also has the ports that these words mention. For a loaded spec. */
const struct service *port_add_mentioned(const struct spec *spec, const struct service *service,
                                         struct strings words, struct arena *arena);

/* The number of an automatic port, such as "api@2:http"; 0 if none is free. */
int port_choose(struct reader *reader, const char *owner);
