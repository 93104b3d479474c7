/* The native protocol of systemd's journal, in which each line can have an identifier of its own. */
#pragma once

#include "base/text.h"

/* A datagram socket to the journal if that is where `fd` leads; otherwise -1. */
int journald_connect(int fd);
/* Appends the datagram for a line of a service's output. */
void journald_add_entry(struct text *out, const char *name, const char *line, size_t length);
