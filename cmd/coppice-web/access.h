/* Access control. The token keeps out other users. The checks of Host and Origin stop cross-site requests and
 * DNS rebinding. */
#pragma once

#include "http.h"

struct access {
    char *token;
    char *read_token; /* which can change nothing; or NULL */
    bool token_is_random;
    char **hosts; /* a growing array: the names that we answer to besides our addresses and localhost */
};

/* These two return false after saying what is wrong. */
bool access_choose_tokens(struct access *access);
bool access_allow_host(struct access *access, const char *name);
void access_release(struct access *access);

/* These two answer the request if they return false. */
bool access_check_site(const struct access *access, struct request *request);
bool access_check_token(const struct access *access, struct request *request, const char *method);
