/* The record of incidents in a stack's state folder; see specs/state.md. */
#pragma once

#include <jansson.h>

#define INCIDENT_FILE "incidents.jsonl"

/* Each incident as it was last written, the oldest first. NULL, with errno set, if the file cannot be read; a
 * missing one has none. */
json_t *incident_file_read(const char *state_folder);
