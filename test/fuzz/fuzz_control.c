/* Bytes from a client, through the real socket, server, operations and core. No order reaches a process: a
 * line that starts with a form feed makes the services obey theirs, and one with a vertical tab makes the
 * next start fail. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/file.h"
#include "control/client.h"
#include "fuzz.h"
#include "proc/clone.h"
#include "run/causes.h"
#include "run/dispatch.h"
#include "run/invocation.h"
#include "run/on_event.h"
#include "run/report.h"
#include "run/serve.h"
#include "run/stages.h"
#include "run/store.h"

/* In place of the only ways to start a process and to signal one. */
pid_t clone_child(const struct clone_request *request)
{
    REQUIRE(!request);
    return -ENOSYS;
}

int kill(pid_t pid, int sig)
{
    fprintf(stderr, "signal %d was meant for %d\n", sig, pid);
    abort();
}

#define COMMON                                                                                               \
    "groups: {store: {strategy: one_for_all, children: [left, right]}}\n"                                    \
    "services:\n"                                                                                            \
    "  job: {command: 'true', ready: exit, stop_command: 'true'}\n"                                          \
    "  api: {command: 'true', depends_on: [db, store], ports: 80}\n"                                         \
    "  worker: {command: 'true', depends_on: db, replicas: 2}\n"                                             \
    "  session: {command: 'true', template: true}\n"                                                         \
    "  spare: {command: 'true', autostart: false, restart: temporary, after: api}\n"                         \
    "  left: {command: 'true'}\n"                                                                            \
    "  right: {command: 'true', restart: transient}\n"

static const char running[] = COMMON "  db: {command: 'true', depends_on: job}\n  old: {command: 'true'}\n";
static const char reloaded[] = COMMON "  db: {command: 'false'}\n  new: {command: 'true', depends_on: api}\n";

static char folder[] = "/tmp/coppice-fuzz-XXXXXX";
static char *file, *events;

static void remove_folder(void)
{
    unlink(file);
    AUTO_CLOSE int fd = open(folder, O_RDONLY);
    unlinkat(fd, "lock", 0);
    unlinkat(fd, "logs", AT_REMOVEDIR);
    unlinkat(fd, "pipes", AT_REMOVEDIR);
    rmdir(folder);
}

static void make_folder(void)
{
    REQUIRE(mkdtemp(folder));
    file = xasprintf("%s/coppice.yaml", folder);
    events = xasprintf("%s/events.jsonl", folder);
    atexit(remove_folder);
    AUTO_TEXT struct text contents = fuzz_text((const uint8_t *)reloaded, strlen(reloaded));
    REQUIRE(file_replace(AT_FDCWD, file, &contents, 0600) == 0);
    unsetenv("NOTIFY_SOCKET");
}

/* With `crashes`, up to the first start, which fails. */
static void obey(struct supervisor *supervisor, bool crashes)
{
    for (struct invocation *invocation;
         (invocation = supervisor->stops ? supervisor->stops : supervisor->starts);) {
        struct node *node = invocation->unit->node;
        bool is_start = invocation->instruction == INSTRUCTION_START;
        invocation_instruct(invocation, INSTRUCTION_NONE);
        if (is_start && !crashes && !node->def.is_job) {
            core_ready(supervisor->core, node, invocation->id);
        } else {
            core_exited(supervisor->core, node, invocation->id, crashes ? REASON_CRASH : REASON_NORMAL);
            invocation_free(invocation);
        }
        supervisor_dispatch(supervisor);
        if (is_start && crashes)
            return;
    }
}

static void boot(struct supervisor *supervisor)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO_TEXT struct text contents = fuzz_text((const uint8_t *)running, strlen(running));
    struct inputs *inputs = inputs_new(supervisor->files, NULL);
    inputs_supply(inputs, file, &contents);
    supervisor->config = config_load(inputs, &diag);
    REQUIRE(supervisor->config);
    inputs_free(inputs);

    reporter_open(supervisor);
    stages_open(supervisor);
    REQUIRE(store_open(supervisor, &(struct text){0}));
    reporter_leave_console(supervisor);
    supervisor->reaper = reaper_open(NULL, true);
    supervisor->core = core_new(supervisor->config->stack.plan);
    REQUIRE(server_open(&supervisor->server, folder, &serve_owner, supervisor) == 0);
    /* In the past, so that its quiet time is over. */
    core_set_time(supervisor->core, loop_now() - 1000);
    core_boot(supervisor->core, supervisor->config->stack.plan, &supervisor->options->boot);
    supervisor_dispatch(supervisor);
    obey(supervisor, false);
    core_now(supervisor);
    supervisor_dispatch(supervisor);
    REQUIRE(!core_is_booting(supervisor->core));
}

static void shut_down(struct supervisor *supervisor)
{
    core_shut_down(core_now(supervisor));
    supervisor_dispatch(supervisor);
    obey(supervisor, false);
    REQUIRE(stages_is_finished(supervisor));
    EACH (call, supervisor->down_calls)
        call_succeed(call, NULL);
    arrfree(supervisor->down_calls);
}

static void release(struct supervisor *supervisor)
{
    server_close(supervisor->server);
    supervisor->server = NULL;
    struct node *root = core_root(supervisor->core);
    EACH_IN_SUBTREE (node, root) {
        if (node->user)
            unit_free(node->user);
    }
    core_free(supervisor->core);
    reaper_close(supervisor->reaper, false);
    reporter_close(supervisor);
    unlink(events);
    store_close(supervisor);
    stages_close(supervisor);
    on_event_close(supervisor);
    causes_close(supervisor);
    config_release(&supervisor->config);
    config_release(&supervisor->proposed);
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
}

/* False once the server has closed the connection. */
static bool take_turn(struct supervisor *supervisor, struct client *client)
{
    uv_run(uv_default_loop(), UV_RUN_NOWAIT);
    server_flush(supervisor->server);
    char bytes[4096];
    ssize_t length;
    while ((length = recv(client->fd, bytes, sizeof bytes, MSG_DONTWAIT)) > 0)
        text_add(&client->received, bytes, (size_t)length);
    return length < 0;
}

static void send_all(struct supervisor *supervisor, struct client *client, const char *bytes, size_t length)
{
    for (size_t sent = 0; sent < length; REQUIRE(take_turn(supervisor, client))) {
        ssize_t more = send(client->fd, bytes + sent, length - sent, MSG_DONTWAIT);
        REQUIRE(more > 0 || errno == EAGAIN);
        sent += more > 0 ? (size_t)more : 0;
    }
}

/* Each message must be a reply or an event. */
static size_t count_replies(const struct text *received)
{
    size_t replies = 0;
    for (const char *line = text_string(received), *end; (end = strchr(line, '\n')); line = end + 1) {
        AUTO_JSON json_t *message = json_loadb(line, (size_t)(end - line), 0, NULL);
        REQUIRE(json_get_integer(message, "v") == PROTOCOL_VERSION);
        const json_t *ok = json_object_get(message, "ok");
        REQUIRE(json_is_object(json_object_get(message, !ok                ? "event"
                                                        : json_is_true(ok) ? "result"
                                                                           : "error")));
        replies += ok != NULL;
    }
    return replies;
}

/* Scaling to thousands is allowed, and would take up all the time. */
static bool has_large_count(const char *text, size_t size)
{
    for (size_t at = 0, digits; at < size; at += digits + 1) {
        digits = strspn(text + at, "0123456789");
        if (digits > 2 && digits < 7)
            return true;
    }
    return false;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static const char last[] = "\n{\"v\":1,\"id\":\"the last\",\"op\":\"graph\"}\n";
    AUTO_TEXT struct text input = fuzz_text(data, size);
    if (has_large_count(text_string(&input), size) || strstr(text_string(&input), "the last"))
        return 0;
    if (!file)
        make_folder();
    struct supervisor supervisor = {.options = &(struct run_options){.state_folder = folder},
                                    .files = (const char *const[]){file, NULL},
                                    .folder = folder,
                                    .dispatch = dispatch_actions,
                                    .on_event = on_event_note};
    boot(&supervisor);
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    REQUIRE(client_open(&client, folder) == 0);
    take_turn(&supervisor, &client);

    size_t requests = 0;
    text_add_string(&input, last);
    for (const char *line = input.bytes, *end = line + input.length; line < end;) {
        size_t length = (size_t)((const char *)memchr(line, '\n', (size_t)(end - line)) - line);
        if (*line == '\f' || *line == '\v') {
            obey(&supervisor, *line == '\v');
        } else {
            requests += strspn(line, " \t\r") < length;
            send_all(&supervisor, &client, line, length + 1);
        }
        line += length + 1;
    }
    while (!strstr(text_string(&client.received), "\"id\":\"the last\",\"ok\":true"))
        REQUIRE(take_turn(&supervisor, &client));
    shut_down(&supervisor);
    /* With the stack at an end, no reply is left to wait for. */
    for (size_t before = 0; before < client.received.length; take_turn(&supervisor, &client))
        before = client.received.length;
    REQUIRE(count_replies(&client.received) == requests);
    release(&supervisor);
    return 0;
}
