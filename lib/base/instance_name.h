/* The name of an instance is that of its service, "@" and its number. Each function also takes a service's
 * own. */
#pragma once

#include <stdbool.h>

/* To be freed. */
char *instance_service(const char *name);
/* 0 for a service. */
int instance_number(const char *name);
bool is_or_is_instance_of(const char *name, const char *service);
