#include <limits.h>
#include <string.h>

#include "convert/import/process_compose.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"

enum { DEFAULT_PERIOD = 10000, DEFAULT_TIMEOUT = 1000, DEFAULT_FAILURES = 3 };

static const char *expanded_or(struct process *process, struct fields *fields, const char *key,
                               const char *fallback)
{
    const char *template_string = process_expand_templates(process, field_scalar(fields, key));
    return template_string ? template_string_with_default(process->model, template_string, fallback)
                           : fallback;
}

static void read_http(struct process *process, struct fields *get, struct position at,
                      struct model_probe *probe)
{
    struct model *model = process->model;
    const char *scheme =
        template_string_freeze(model, expanded_or(process, get, "scheme", "http"), "scheme", at);
    bool is_secure = scheme && strcasecmp(scheme, "https") == 0;
    const char *usual_port = is_secure ? "443" : "80", *port = expanded_or(process, get, "port", usual_port);
    const char *host = expanded_or(process, get, "host", "127.0.0.1"),
               *path = expanded_or(process, get, "path", "/");
    bool has_port = strcmp(port, usual_port) != 0 && strcmp(port, "0") != 0;
    if (strchr(host, ':') && *host != '[')
        host = arena_printf(&model->arena, "[%s]", host);
    const char *url = arena_printf(&model->arena, "%s://%s%s%s%s%s", is_secure ? "https" : "http", host,
                                   has_port ? ":" : "", has_port ? port : "",
                                   *template_string_expand(model, path, 1) == '/' ? "" : "/", path);

    struct model_settings headers = {0};
    field_settings(get, "headers", &headers);
    struct scalar wanted = field_scalar(get, "status_code");
    int status = scalar_number(model, wanted, 0, 599, 0);
    if (status && status < 400)
        diag_warning(model->diag, wanted.at, "'status_code' is left out: any 2xx or 3xx now succeeds");
    fields_warn_unused(get, NULL);
    if (!is_secure && !headers.count && status < 400) {
        probe->http = url;
        return;
    }

    diag_warning(model->diag, at,
                 "this probe now needs curl: coppice's own has no TLS, headers or error status");
    AUTO_TEXT struct text script = {0};
    text_printf(&script, "curl -sS -o /dev/null %s", status < 400 ? "-f" : "-w '%{http_code}'");
    for (size_t i = 0; i < headers.count; i++) {
        struct model_setting header = headers.items[i];
        text_printf(&script, " -H %s",
                    shell_quote(model, arena_printf(&model->arena, "%s: %s", header.name,
                                                    header.value ? header.value : "")));
    }
    text_printf(&script, " %s", shell_quote(model, url));
    if (status >= 400)
        text_printf(&script, " | grep -qx %d", status);
    probe->exec.script = arena_strdup(&model->arena, script.bytes);
}

static void read_exec(struct process *process, struct fields *exec, struct model_probe *probe)
{
    struct model *model = process->model;
    probe->exec = process_script(process, process_expand_templates(process, field_scalar(exec, "command")));
    struct scalar folder = field_scalar(exec, "working_dir");
    const char *own = process->service->dir;
    bool is_same = folder.template_string && strcmp(folder.template_string, own ? own : ".") == 0;
    if (folder.template_string && !is_same && probe->exec.script) {
        if (own && *folder.template_string != '/')
            diag_warning(model->diag, folder.at, "this folder now starts at the service's own");
        probe->exec.script = arena_printf(&model->arena, "cd %s || exit\n%s",
                                          shell_quote(model, folder.template_string), probe->exec.script);
    }
    fields_warn_unused(exec, NULL);
}

/* Sets `budget` to how long it could fail from the start. */
static struct model_probe read_probe(struct process *process, const char *key, millis *budget)
{
    struct model *model = process->model;
    struct model_probe probe = {0};
    const struct pair *given = field_peek(process->fields, key);
    AUTO_FIELDS struct fields fields = fields_of(process->fields, key);
    const char *kind = field_peek(&fields, "exec") ? "exec" : "http_get";
    AUTO_FIELDS struct fields how = fields_of(&fields, kind);
    if (strcmp(kind, "exec") == 0)
        read_exec(process, &how, &probe);
    else if (field_peek(&fields, kind))
        read_http(process, &how, field_peek(&fields, kind)->key.at, &probe);
    if (!has_probe(&probe)) {
        if (given)
            diag_warning(model->diag, given->key.at,
                         "'%s' is left out: it has no 'exec.command' or 'http_get'", key);
        return probe;
    }

    millis period = scalar_seconds(model, field_scalar(&fields, "period_seconds"), 0);
    millis timeout = scalar_seconds(model, field_scalar(&fields, "timeout_seconds"), 0);
    int failures = scalar_number(model, field_scalar(&fields, "failure_threshold"), 0, 1000000, 0);
    probe.interval = period ? period : DEFAULT_PERIOD;
    probe.timeout = timeout ? timeout : DEFAULT_TIMEOUT;
    probe.failures = failures ? failures : DEFAULT_FAILURES;
    *budget = probe_budget(scalar_seconds(model, field_scalar(&fields, "initial_delay_seconds"), 0),
                           probe.interval, probe.failures);
    struct scalar successes = field_scalar(&fields, "success_threshold");
    if (scalar_number(model, successes, 0, INT_MAX, 1) > 1)
        diag_warning(model->diag, successes.at, "'success_threshold' is left out: one success is enough");
    fields_warn_unused(&fields, NULL);
    return probe;
}

static const char *literal_pattern(struct model *model, const char *text)
{
    AUTO_TEXT struct text pattern = {0};
    for (; *text; text++) {
        text_add_string(&pattern, strchr("\\^$.[|()*+?{", *text) ? "\\" : "");
        text_add(&pattern, text, 1);
    }
    return arena_strdup(&model->arena, text_string(&pattern));
}

/* There, a readiness probe goes on running, and its failure stops the process: it is a health check too. */
void process_read_probes(struct process *process)
{
    struct model *model = process->model;
    struct model_service *service = process->service;
    service->health = read_probe(process, "readiness_probe", &service->ready_timeout);
    service->ready = service->health;
    service->ready.interval = service->ready.failures = 0;

    millis budget;
    struct model_probe liveness = read_probe(process, "liveness_probe", &budget);
    if (has_probe(&liveness)) {
        struct position at = field_peek(process->fields, "liveness_probe")->key.at;
        diag_warning(model->diag, at,
                     "this becomes 'health', which starts once it is ready and whose failure is a crash");
        service->health = liveness;
    }

    if (has_probe(&service->ready))
        return;
    struct scalar line = field_scalar(process->fields, "ready_log_line");
    const char *text = scalar_text(model, line);
    if (text && *text)
        service->ready = (struct model_probe){.log = literal_pattern(model, text)};
}
