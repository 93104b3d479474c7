/* A request, and the ways to answer it. Each connection has a thread of its own, so a handler may block.
 * Threads share nothing that changes, but for cpu_counter.c. A handler answers exactly once. */
#pragma once

#include <microhttpd.h>
#include <stdbool.h>

#include "control/protocol.h"

/* A connection that neither sends nor takes anything for this long is closed. */
enum { HTTP_IDLE_SECONDS = 30 };

struct request {
    struct MHD_Connection *connection;
    int socket;
    const char *state_folder;
    const char *name;  /* the NAME in the path, if the route has one */
    const char *allow; /* the Allow header of a 405 reply */
    bool is_read_only; /* by its token */
    bool answered;
};

/* These two give NULL if it is absent. */
const char *request_header(const struct request *request, const char *name);
const char *request_parameter(const struct request *request, const char *name);
/* These two leave `out` alone if the parameter is absent. If it is bad, they answer, and return false. */
bool request_limit(struct request *request, size_t *out);
bool request_boolean(struct request *request, const char *name, bool *out);

void reply_bytes(struct request *request, unsigned status, const char *type, const char *bytes, size_t size);
void reply_json(struct request *request, unsigned status, const json_t *value);
/* The status follows from the code; see specs/http.md. */
void reply_error(struct request *request, const char *code, const char *format, ...) PRINTF(3);

/* The source of a stream of server-sent events. */
struct stream_source {
    /* Waits a few seconds at most, and adds what there is with stream_add. False ends the stream. */
    bool (*produce)(void *state, struct text *out);
    void (*release)(void *state);
    void *state;
};

void reply_stream(struct request *request, struct stream_source source);
void stream_add(struct text *out, const json_t *value);
