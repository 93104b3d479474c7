/* All that loading a stack takes from outside: files and the environment. Whatever is read is recorded, so
 * that a later process can load the very same stack, whatever has happened to the files since. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "base/arena.h"
#include "base/text.h"

struct inputs;

/* `files` overlay in order. Both lists end with NULL and are copied. Relative paths start at the current
 * folder, and appear in messages as they were given. */
struct inputs *inputs_new(const char *const *files, const char *const *environment);
void inputs_free(struct inputs *inputs);

/* Switches a profile on. */
void inputs_add_profile(struct inputs *inputs, const char *profile);

/* Relative paths start at this absolute path instead. */
void inputs_set_folder(struct inputs *inputs, const char *folder);
/* The first file is read as if it stood at `path`. Any file that it leads to is still taken from the same
 * place relative to where it really is, if there is one there. */
void inputs_stand_in(struct inputs *inputs, const char *path);
/* Makes `path` read as a copy of `contents`, whatever is on the disk. */
void inputs_supply(struct inputs *inputs, const char *path, const struct text *contents);
/* From now on, a file that has been neither read nor supplied does not exist. */
void inputs_seal(struct inputs *inputs);
/* From now on, a pipe cannot be read: that could block for ever. */
void inputs_refuse_pipes(struct inputs *inputs);

/* Who gives the automatic ports their numbers, for as long as the spec lasts. `recorded` is the number in the
 * record, or 0; so is the result, if no port is free. A result of -1 asks for a placeholder, which without a
 * source is what a port gets that the record lacks. */
struct port_source {
    int (*choose)(void *context, const char *owner, int recorded);
    void *context;
};
void inputs_set_port_source(struct inputs *inputs, struct port_source source);

/* The record, with a format version; see specs/record.md. */
void inputs_save(const struct inputs *inputs, struct text *out);
/* Inputs that answer from a record and never from the disk. -EINVAL if it is damaged, -ENOTSUP if newer. */
int inputs_restore(const struct text *record, struct inputs **out);

/* The files that would now read differently, as a growing array of paths in the arena. */
const char **inputs_changed_files(const struct inputs *inputs, struct arena *arena);

/* Whether the file at this real path was included. */
bool inputs_has_included(const struct inputs *inputs, const char *real_path);
/* The files that overlay, as a growing array of real paths in the arena. */
const char **inputs_real_files(const struct inputs *inputs, struct arena *arena);

/* What follows is for the loader. */

const char *const *inputs_copy_files(const struct inputs *inputs, struct arena *arena);
const char *const *inputs_environment(const struct inputs *inputs);
const char *const *inputs_profiles(const struct inputs *inputs);
/* The real path of an included file, from an absolute one. */
const char *inputs_resolve(struct inputs *inputs, const char *path);
/* Of the first file. */
const char *inputs_real_path(const struct inputs *inputs);
/* Makes `out` a view of the contents, which last as long as the inputs and are followed by a NUL. Returns 0
 * or a negative errno: -EFBIG past `limit`, -ENOENT for a path that a record does not have. */
int inputs_read(struct inputs *inputs, const char *path, size_t limit, struct text *out);
const char *inputs_strerror(int error);
struct port_source inputs_port_source(const struct inputs *inputs);
/* 0 if there is none. */
int inputs_recorded_port(struct inputs *inputs, const char *owner);
void inputs_record_port(struct inputs *inputs, const char *owner, int port);
