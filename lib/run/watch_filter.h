/* Which paths one entry of `watch` covers, before git has its say. The root folder is "" here. */
#pragma once

#include "base/glob.h"
#include "spec/spec.h"

struct split_glob {
    const char *written; /* its literal start; NULL if it applies below whatever is watched */
    char *real;          /* where that leads */
    const char *pattern; /* the rest; may be "" */
};

struct watch_filter {
    struct split_glob wanted, *ignored;
    struct arena arena;
};

/* For a zeroed filter. It copies what it is given. */
void watch_filter_init(struct watch_filter *filter, const char *path, struct strings ignore);
void watch_filter_release(struct watch_filter *filter);
/* Follows symbolic links anew. It must come before the first match. */
void watch_filter_resolve(struct watch_filter *filter);
/* For a real path whose folder is covered, or leads to what is. */
enum glob_match watch_filter_match(const struct watch_filter *filter, const char *path);
