/* What outlasts a clean exit: JSON values by section and key, in one file of the state folder. See
 * specs/state.md. The supervisor's own is `supervisor->persistent`, which store.c saves in each iteration,
 * before any process is touched. A command may read one too, but only the holder of the stack's lock may
 * save. */
#pragma once

#include "control/protocol.h"

#define PERSISTENT_FILE "persistent.json"
#define AUTO_PERSISTENT AUTO(persistent_release)

struct persistent;

/* A missing file reads as empty. So does a damaged one, with a warning in `problem`. NULL, with the reason in
 * `problem`, if the file is of a later format or cannot be read. */
struct persistent *persistent_read(const char *state_folder, struct text *problem);
void persistent_release(struct persistent **persistent);

/* Both give NULL if there is none, and what they give lasts until the next change. A section is an object. */
const json_t *persistent_section(const struct persistent *persistent, const char *section);
const json_t *persistent_get(const struct persistent *persistent, const char *section, const char *key);
/* Takes over `value`; NULL removes the key. */
void persistent_set(struct persistent *persistent, const char *section, const char *key, json_t *value);

/* Makes the next save write the file. */
void persistent_mark_changed(struct persistent *persistent);
/* Replaces the file if anything has changed, or removes it if nothing is left. Returns 0 or a negative errno,
 * after which the next call tries again. */
int persistent_save(struct persistent *persistent);
