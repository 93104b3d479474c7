/* Checks access, and routes each request to its handler. */
#include "server.h"

#include <fnmatch.h>
#include <string.h>

#include "handlers.h"
#include "page.h"

enum { MAX_CONNECTIONS = 1024 };

struct route {
    const char *method;
    const char *path; /* a "*" stands for a name */
    void (*handle)(struct request *request);
};

static void get_access(struct request *request)
{
    AUTO_JSON json_t *body = json_pack("{sb}", "read_only", request->is_read_only);
    reply_json(request, MHD_HTTP_OK, body);
}

static const struct route routes[] = {
    {"GET", "/api/access", get_access},
    {"GET", "/api/status", get_status},
    {"GET", "/api/graph", get_graph},
    {"GET", "/api/timing", get_timing},
    {"GET", "/api/events", get_events},
    {"GET", "/api/history", get_history},
    {"GET", "/api/incidents", get_incidents},
    {"GET", "/api/services/*", get_service},
    {"GET", "/api/services/*/impact", get_impact},
    {"GET", "/api/services/*/logs", get_logs},
    {"POST", "/api/services/*/start", post_start},
    {"POST", "/api/services/*/stop", post_stop},
    {"POST", "/api/services/*/restart", post_restart},
    {"POST", "/api/services/*/trigger", post_trigger},
    {"GET", "/metrics", get_metrics},
};

static const struct route *find_route(const char *path)
{
    for (size_t i = 0; i < COUNT_OF(routes); i++)
        if (fnmatch(routes[i].path, path, FNM_PATHNAME) == 0)
            return &routes[i];
    return NULL;
}

static char *name_in(const char *path, const struct route *route)
{
    const char *name = path + strcspn(route->path, "*");
    return xasprintf("%.*s", (int)strcspn(name, "/"), name);
}

static const struct page_file *find_page_file(const char *method, const char *path)
{
    if (strcmp(method, "GET") != 0 || path[0] != '/')
        return NULL;
    for (const struct page_file *file = page_files; file->name; file++)
        if (strcmp(file->name, path[1] ? path + 1 : "index.html") == 0)
            return file;
    return NULL;
}

static void dispatch(struct request *request, const char *method, const char *path)
{
    const struct route *route = find_route(path);
    if (!route) {
        reply_error(request, "not_found", "there is no route for %s %s", method, path);
    } else if (strcmp(route->method, method) != 0) {
        request->allow = strcmp(route->method, "GET") == 0 ? "GET, HEAD" : route->method;
        reply_error(request, "bad_method", "%s takes %s, not %s", path, route->method, method);
    } else {
        AUTO_FREE char *name = name_in(path, route);
        request->name = name;
        route->handle(request);
    }
}

/* This is called when the headers have come, then for each piece of the body, then once more. */
static enum MHD_Result on_request(void *context, struct MHD_Connection *connection, const char *path,
                                  const char *method, const char *version, const char *body,
                                  size_t *body_size, void **has_headers)
{
    (void)version, (void)body;
    const struct server *server = context;
    struct request request = {
        .connection = connection,
        .socket = MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd,
        .state_folder = server->state_folder,
    };
    method = strcmp(method, "HEAD") == 0 ? "GET" : method; /* the library leaves out the body */
    const struct page_file *file = find_page_file(method, path);

    if (!access_check_site(&server->access, &request) ||
        (!file && !access_check_token(&server->access, &request, method)))
        return request.answered ? MHD_YES : MHD_NO;
    if (!*has_headers) {
        *has_headers = context;
        return MHD_YES;
    }
    if (*body_size) {
        *body_size = 0; /* no route reads one */
        return MHD_YES;
    }
    if (file)
        reply_bytes(&request, MHD_HTTP_OK, file->type, file->bytes, file->size);
    else
        dispatch(&request, method, path);
    return request.answered ? MHD_YES : MHD_NO;
}

struct MHD_Daemon *server_start(struct server *server, int listening_socket)
{
    json_object_seed(0); /* Jansson needs this before any thread starts */
    struct MHD_OptionItem options[] = {
        {MHD_OPTION_LISTEN_SOCKET, listening_socket, NULL},
        {MHD_OPTION_CONNECTION_LIMIT, MAX_CONNECTIONS, NULL},
        {MHD_OPTION_CONNECTION_TIMEOUT, HTTP_IDLE_SECONDS, NULL},
        {MHD_OPTION_END, 0, NULL},
    };
    return MHD_start_daemon(MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
                            NULL, NULL, on_request, server, MHD_OPTION_ARRAY, options, MHD_OPTION_END);
}
