/* The layers of a service's environment: .env, `env_file` and `env`. */
#pragma once

#include "spec/reader.h"

/* A set of variables. Those in `overridden` are left out rather than substituted; equal ones in `known` are
 * shared. */
bool read_env(struct reader *reader, const struct value *value, struct strings overridden,
              struct strings known, struct strings *out);
/* Lays the variables of the file over the scope's. */
void read_env_file(struct reader *reader, const struct env_file_fields *fields, struct position at);
/* The .env in the folder, less what the environment of `up` overrides. If no service gets it, a bad line is
 * no error. */
struct strings read_dotenv(struct reader *reader, const char *folder, bool is_unused);
/* `error` is from inputs_read. */
void report_unreadable(struct reader *reader, struct position at, const char *path, int error);
