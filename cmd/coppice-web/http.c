#include "http.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "loop/clock.h"

enum { MAX_LIMIT = 10000, STREAM_BLOCK = 32768, HEARTBEAT_MS = 10000 };

static const char *const common_headers[][2] = {
    {"Content-Security-Policy",
     "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
     "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"},
    {"Cache-Control", "no-store"},
    {"Cross-Origin-Resource-Policy", "same-origin"},
    {"Referrer-Policy", "same-origin"},
    {"X-Content-Type-Options", "nosniff"},
};

/* Ours, then those of the control protocol. */
static const struct {
    const char *code;
    unsigned status;
} error_statuses[] = {
    {"unauthorized", MHD_HTTP_UNAUTHORIZED},    {"bad_method", MHD_HTTP_METHOD_NOT_ALLOWED},
    {"no_stack", MHD_HTTP_SERVICE_UNAVAILABLE}, {"timeout", MHD_HTTP_GATEWAY_TIMEOUT},
    {"bad_request", MHD_HTTP_BAD_REQUEST},      {"forbidden", MHD_HTTP_FORBIDDEN},
    {"not_found", MHD_HTTP_NOT_FOUND},          {"refused", MHD_HTTP_CONFLICT},
    {"superseded", MHD_HTTP_CONFLICT},
};

const char *request_header(const struct request *request, const char *name)
{
    return MHD_lookup_connection_value(request->connection, MHD_HEADER_KIND, name);
}

const char *request_parameter(const struct request *request, const char *name)
{
    const char *value = NULL;
    if (!MHD_lookup_connection_value_n(request->connection, MHD_GET_ARGUMENT_KIND, name, strlen(name), &value,
                                       NULL))
        return NULL;
    return value ? value : "";
}

bool request_limit(struct request *request, size_t *out)
{
    const char *text = request_parameter(request, "limit");
    if (!text)
        return true;
    if (!*text || text[strspn(text, "0123456789")] || strtoul(text, NULL, 10) > MAX_LIMIT) {
        reply_error(request, "bad_request", "limit must be a number from 0 to %d", MAX_LIMIT);
        return false;
    }
    *out = strtoul(text, NULL, 10);
    return true;
}

bool request_boolean(struct request *request, const char *name, bool *out)
{
    const char *text = request_parameter(request, name);
    if (!text)
        return true;
    if (strcmp(text, "true") != 0 && strcmp(text, "false") != 0) {
        reply_error(request, "bad_request", "%s must be true or false", name);
        return false;
    }
    *out = strcmp(text, "true") == 0;
    return true;
}

static void reply(struct request *request, unsigned status, const char *type, struct MHD_Response *response)
{
    if (!response)
        return;
    MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE, type);
    for (size_t i = 0; i < COUNT_OF(common_headers); i++)
        MHD_add_response_header(response, common_headers[i][0], common_headers[i][1]);
    if (status == MHD_HTTP_UNAUTHORIZED)
        MHD_add_response_header(response, MHD_HTTP_HEADER_WWW_AUTHENTICATE, "Bearer realm=\"coppice\"");
    if (request->allow)
        MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, request->allow);
    request->answered = MHD_queue_response(request->connection, status, response);
    MHD_destroy_response(response);
}

void reply_bytes(struct request *request, unsigned status, const char *type, const char *bytes, size_t size)
{
    reply(request, status, type, MHD_create_response_from_buffer(size, (void *)bytes, MHD_RESPMEM_MUST_COPY));
}

void reply_json(struct request *request, unsigned status, const json_t *value)
{
    AUTO_TEXT struct text body = {0};
    json_add_line(&body, value);
    reply_bytes(request, status, "application/json", body.bytes, body.length);
}

void reply_error(struct request *request, const char *code, const char *format, ...)
{
    AUTO_TEXT struct text message = {0};
    va_list arguments;
    va_start(arguments, format);
    text_vprintf(&message, format, arguments);
    va_end(arguments);

    unsigned status = MHD_HTTP_INTERNAL_SERVER_ERROR;
    for (size_t i = 0; i < COUNT_OF(error_statuses); i++)
        if (strcmp(error_statuses[i].code, code) == 0)
            status = error_statuses[i].status;
    AUTO_JSON json_t *body =
        json_pack("{s{ssso}}", "error", "code", code, "message", json_text(text_string(&message)));
    reply_json(request, status, body);
}

struct stream {
    struct stream_source source;
    struct text pending;
    size_t sent;
    bool has_ended;
};

/* A comment in a quiet stream keeps it from counting as idle, here and in any proxy. */
static void stream_refill(struct stream *stream)
{
    text_resize(&stream->pending, stream->sent = 0);
    for (millis began = monotonic_clock_now(); !stream->pending.length && !stream->has_ended;) {
        stream->has_ended = !stream->source.produce(stream->source.state, &stream->pending);
        if (monotonic_clock_now() - began >= HEARTBEAT_MS)
            text_add_string(&stream->pending, ":\n\n");
    }
}

static ssize_t stream_read(void *context, uint64_t position, char *buffer, size_t room)
{
    (void)position;
    struct stream *stream = context;
    if (stream->sent == stream->pending.length)
        stream_refill(stream);
    size_t size = MIN(room, stream->pending.length - stream->sent);
    memcpy(buffer, stream->pending.bytes + stream->sent, size);
    stream->sent += size;
    return size ? (ssize_t)size : MHD_CONTENT_READER_END_OF_STREAM;
}

static void stream_free(void *context)
{
    struct stream *stream = context;
    stream->source.release(stream->source.state);
    text_release(&stream->pending);
    free(stream);
}

void reply_stream(struct request *request, struct stream_source source)
{
    struct stream *stream = xcalloc(1, sizeof *stream);
    stream->source = source;
    text_add_string(&stream->pending, ":\n\n"); /* so that the client knows at once that it is listening */
    struct MHD_Response *response =
        MHD_create_response_from_callback(MHD_SIZE_UNKNOWN, STREAM_BLOCK, stream_read, stream, stream_free);
    if (response)
        MHD_add_response_header(response, "X-Accel-Buffering", "no"); /* for nginx in front */
    else
        stream_free(stream);
    reply(request, MHD_HTTP_OK, "text/event-stream", response);
}

void stream_add(struct text *out, const json_t *value)
{
    text_add_string(out, "data: ");
    json_add_line(out, value);
    text_add_string(out, "\n");
}
