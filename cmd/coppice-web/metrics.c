/* Prometheus's text format; see specs/http.md. */
#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "handlers.h"
#include "proc/usage.h"
#include "supervisor.h"

enum quantity { UP, RESTARTS, FAILED_RUNS, UPTIME, CPU, MEMORY, PROCESSES, QUANTITY_COUNT };

struct metric_family {
    const char *name, *type, *help;
};

static const struct metric_family service_families[QUANTITY_COUNT] = {
    [UP] = {"service_up", "gauge", "Whether the service is running and ready, or is a job that is done."},
    [RESTARTS] = {"service_restarts_total", "counter", "Starts of the service, less one."},
    [FAILED_RUNS] = {"service_failed_runs", "gauge", "Runs of periodic work that have failed in a row."},
    [UPTIME] = {"service_uptime_seconds", "gauge", "Time since the service's process started."},
    [CPU] = {"service_cpu_seconds_total", "counter", "User and system time of this run of the service."},
    [MEMORY] = {"service_memory_bytes", "gauge", "Sum of the resident sets of the service's processes."},
    [PROCESSES] = {"service_processes", "gauge", "Processes of the service."},
};

static const char *const states[] = {"waiting", "starting", "running", "stopping",
                                     "backoff", "stopped",  "done",    "failed"};

struct sample {
    const char *name, *state;
    double values[QUANTITY_COUNT]; /* NAN for one that does not apply */
};

static struct sample sample_of(const json_t *row)
{
    const char *state = json_get_string(row, "state");
    pid_t pid = (pid_t)json_get_integer(row, "pid");
    struct usage usage;
    bool measured = pid && usage_measure(json_get_string(row, "cgroup"), pid, &usage);
    return (struct sample){
        .name = json_get_string(row, "name"),
        .state = state,
        .values[UP] = !strcmp(state, "running") || !strcmp(state, "done"),
        .values[RESTARTS] = (double)json_get_integer(row, "restarts"),
        .values[FAILED_RUNS] =
            json_object_get(row, "failed_runs") ? (double)json_get_integer(row, "failed_runs") : NAN,
        .values[UPTIME] = pid ? (double)json_get_integer(row, "uptime_ms") / 1e3 : NAN,
        .values[CPU] = measured ? (double)usage.cpu_microseconds / 1e6 : NAN,
        .values[MEMORY] = measured ? (double)usage.memory_bytes : NAN,
        .values[PROCESSES] = measured ? (double)usage.processes : NAN,
    };
}

static void add_family(struct text *out, struct metric_family family)
{
    text_printf(out, "# HELP coppice_%s %s\n# TYPE coppice_%s %s\n", family.name, family.help, family.name,
                family.type);
}

static void add_label(struct text *out, const char *name, const char *value)
{
    text_printf(out, "%s=\"", name);
    for (const char *at = value; *at; at++) {
        if (strchr("\\\"\n", *at))
            text_add_string(out, "\\");
        text_add(out, *at == '\n' ? "n" : at, 1);
    }
    text_add_string(out, "\"");
}

static void add_stack(struct text *out, const json_t *status)
{
    add_family(out,
               (struct metric_family){"info", "gauge", "The stack's name and its supervisor's version."});
    text_add_string(out, "coppice_info{");
    add_label(out, "stack", json_get_string(status, "name"));
    add_label(out, ",version", json_get_string(status, "version"));
    text_add_string(out, "} 1\n");
    add_family(out, (struct metric_family){"uptime_seconds", "gauge", "Time since the supervisor started."});
    text_printf(out, "coppice_uptime_seconds %.3f\n", (double)json_get_integer(status, "uptime_ms") / 1e3);
}

static void add_services(struct text *out, const json_t *rows)
{
    AUTO_ARRAY struct sample *samples = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        arrput(samples, sample_of(json_array_get(rows, i)));

    for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
        add_family(out, service_families[quantity]);
        EACH (sample, samples) {
            if (isnan(sample.values[quantity]))
                continue;
            text_printf(out, "coppice_%s{", service_families[quantity].name);
            add_label(out, "service", sample.name);
            text_printf(out, "} %.15g\n", sample.values[quantity]);
        }
    }
    add_family(out,
               (struct metric_family){"service_state", "gauge", "Whether the service is in this state."});
    EACH (sample, samples) {
        for (size_t i = 0; i < COUNT_OF(states); i++) {
            text_add_string(out, "coppice_service_state{");
            add_label(out, "service", sample.name);
            text_printf(out, ",state=\"%s\"} %d\n", states[i], !strcmp(states[i], sample.state));
        }
    }
}

/* Without a supervisor the scrape still succeeds, and reports coppice_up 0. */
void get_metrics(struct request *request)
{
    AUTO_CLIENT struct client client = CLIENT_CLOSED;
    AUTO_JSON json_t *operation = json_pack("{ss}", "op", "status"), *reply = NULL;
    supervisor_exchange(request, &client, operation, WAIT_BRIEFLY, &reply);
    const json_t *status = json_object_get(reply, "result");

    AUTO_TEXT struct text body = {0};
    add_family(&body, (struct metric_family){"up", "gauge", "Whether the supervisor answers."});
    text_printf(&body, "coppice_up %d\n", status != NULL);
    if (status) {
        add_stack(&body, status);
        add_services(&body, json_object_get(status, "services"));
    }
    reply_bytes(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", body.bytes, body.length);
}
