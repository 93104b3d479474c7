/* Prometheus's text format; see specs/http.md. */
#include <math.h>
#include <string.h>

#include "base/containers.h"
#include "cpu_counter.h"
#include "handlers.h"
#include "log/stamp.h"
#include "supervisor.h"

enum quantity {
    UP,
    RESTARTS,
    INCIDENTS,
    FAILED_RUNS,
    LAST_SUCCESS,
    NEXT_RUN,
    UPTIME,
    CPU,
    MEMORY,
    PROCESSES,
    CPU_LIMIT,
    MEMORY_LIMIT,
    TASKS_LIMIT,
    QUANTITY_COUNT
};

struct metric_family {
    const char *name, *type, *help;
};

static const struct metric_family service_families[QUANTITY_COUNT] = {
    [UP] = {"service_up", "gauge", "Whether the service is running and ready, or is a job that is done."},
    [RESTARTS] = {"service_restarts_total", "counter", "Starts of the service, less one."},
    [INCIDENTS] = {"service_incidents_total", "counter",
                   "Incidents that began with a failure of the service."},
    [FAILED_RUNS] = {"service_failed_runs", "gauge", "Runs of periodic work that have failed in a row."},
    [LAST_SUCCESS] = {"service_last_success_timestamp_seconds", "gauge",
                      "When the last successful run of periodic work ended, or 0 if there has been none."},
    [NEXT_RUN] = {"service_next_run_timestamp_seconds", "gauge",
                  "When the next run of periodic work is due."},
    [UPTIME] = {"service_uptime_seconds", "gauge", "Time since the service's process started."},
    [CPU] = {"service_cpu_seconds_total", "counter", "User and system time of this run of the service."},
    [MEMORY] = {"service_memory_bytes", "gauge", "Sum of the resident sets of the service's processes."},
    [PROCESSES] = {"service_processes", "gauge", "Processes of the service."},
    [CPU_LIMIT] = {"service_cpu_limit_cores", "gauge", "The service's limit of CPU."},
    [MEMORY_LIMIT] = {"service_memory_limit_bytes", "gauge", "The service's limit of memory."},
    [TASKS_LIMIT] = {"service_tasks_limit", "gauge", "The service's limit of processes and threads."},
};

static const char *const states[] = {"waiting", "starting", "running", "stopping",
                                     "backoff", "stopped",  "done",    "failed"};

struct sample {
    const char *name, *state;
    double values[QUANTITY_COUNT]; /* NAN for one that does not apply */
};

static double number_in(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    return json_is_number(value) ? json_number_value(value) : NAN;
}

static double time_in(const json_t *row, const char *key, double if_null)
{
    millis time;
    if (json_is_null(json_object_get(row, key)))
        return if_null;
    return stamp_parse(json_get_string(row, key), &time) ? (double)time / 1e3 : NAN;
}

static struct sample sample_of(const json_t *row, struct usage usage)
{
    const char *state = json_get_string(row, "state");
    const json_t *limits = json_object_get(row, "limits");
    return (struct sample){
        .name = json_get_string(row, "name"),
        .state = state,
        .values[UP] = !strcmp(state, "running") || !strcmp(state, "done"),
        .values[RESTARTS] = (double)json_get_integer(row, "restarts"),
        .values[INCIDENTS] = (double)json_get_integer(row, "incidents"),
        .values[FAILED_RUNS] = number_in(row, "failed_runs"),
        .values[LAST_SUCCESS] = time_in(row, "last_success", 0),
        .values[NEXT_RUN] = time_in(row, "next_run", NAN),
        .values[UPTIME] = number_in(row, "uptime_ms") / 1e3,
        .values[CPU] = usage.processes ? (double)usage.cpu_microseconds / 1e6 : NAN,
        .values[MEMORY] = usage.processes ? (double)usage.memory_bytes : NAN,
        .values[PROCESSES] = usage.processes ? (double)usage.processes : NAN,
        .values[CPU_LIMIT] = number_in(limits, "cpu"),
        .values[MEMORY_LIMIT] = number_in(limits, "memory"),
        .values[TASKS_LIMIT] = number_in(limits, "tasks"),
    };
}

static void add_family(struct text *out, struct metric_family family)
{
    text_printf(out, "# HELP coppice_%s %s\n# TYPE coppice_%s %s\n", family.name, family.help, family.name,
                family.type);
}

static void add_single(struct text *out, struct metric_family family, double value)
{
    add_family(out, family);
    if (!isnan(value))
        text_printf(out, "coppice_%s %.15g\n", family.name, value);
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
    add_single(out, (struct metric_family){"uptime_seconds", "gauge", "Time since the supervisor started."},
               number_in(status, "uptime_ms") / 1e3);
    add_single(out, (struct metric_family){"open_incidents", "gauge", "Incidents that are not over."},
               number_in(status, "open_incidents"));
    add_single(out, (struct metric_family){"rollbacks_total", "counter", "Reloads that were rolled back."},
               number_in(status, "rollbacks"));
}

static void add_services(struct text *out, const json_t *rows)
{
    AUTO_FREE struct usage *usages = cpu_counter_measure(rows);
    AUTO_ARRAY struct sample *samples = NULL;
    for (size_t i = 0; i < json_array_size(rows); i++)
        arrput(samples, sample_of(json_array_get(rows, i), usages[i]));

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
    add_single(&body, (struct metric_family){"up", "gauge", "Whether the supervisor answers."},
               status != NULL);
    if (status) {
        add_stack(&body, status);
        add_services(&body, json_object_get(status, "services"));
    }
    reply_bytes(request, MHD_HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", body.bytes, body.length);
}
