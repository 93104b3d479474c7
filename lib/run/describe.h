/* The live tree as JSON; see specs/control.md. */
#pragma once

#include "control/protocol.h"
#include "run/supervisor.h"

void describe_status(struct supervisor *supervisor, struct text *out);
json_t *describe_graph(const struct spec *spec);
/* Who waits for whom at boot, as timing_of_last_boot takes it. */
json_t *describe_waits(const struct spec *spec);
json_t *describe_children(const struct node *supervisor);
json_t *describe_child_counts(const struct node *supervisor);
