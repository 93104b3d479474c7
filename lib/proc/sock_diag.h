/* Lists the sockets of this network namespace, by sock_diag(7). */
#pragma once

#include <stddef.h>

typedef void sock_diag_visitor(const void *entry, size_t size, void *context);

/* `request` is that of the address family. Returns 0 or a negative errno. */
int sock_diag_dump(const void *request, size_t size, sock_diag_visitor *visit, void *context);
