/* Sets of variables: K=V strings, sorted by K, each K once. A service's env and a file's dotenv are such
 * sets. */
#pragma once

#include "spec/spec.h"

/* As strcmp, on the names alone. Either may be a bare name. */
int variable_compare(const char *a, const char *b);

/* Makes a set of a growing array in any order, where the last of a name wins. The set is a view of it. */
struct strings variables_sort(const char **array);
/* The whole K=V, or NULL. */
const char *variables_find(struct strings set, const char *name);
/* The value, or NULL. */
const char *variables_get(struct strings set, const char *name);
/* Lays `upper` over a set that is held in a growing array. */
void variables_overlay(const char ***array, struct strings upper);

/* A view of a growing array. */
struct strings strings_view(const char **array);
/* Copies the pointers, followed by NULL, but not the strings. */
struct strings strings_keep(struct strings strings, struct arena *arena);

/* A copy of the service, with these laid over its env. */
const struct service *service_with_variables(const struct service *service, struct strings variables,
                                             struct arena *arena);
