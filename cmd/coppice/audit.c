#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "ask.h"
#include "audit_sample.h"
#include "base/containers.h"
#include "locate.h"
#include "log/printable.h"
#include "loop/clock.h"
#include "run/run.h"

/* A large stack is sampled less often, so that an audit never takes more than a fifth of a processor. */
enum { DEFAULT_DURATION_MS = 5000, SHORTEST_PAUSE_MS = 100, PAUSE_PER_WORK = 4 };

static volatile sig_atomic_t is_interrupted;

static void on_interrupt(int signal)
{
    (void)signal;
    is_interrupted = true;
}

/* False if the supervisor has stopped answering. */
static bool watch(struct audit *audit, const char *state_folder, millis duration)
{
    sigaction(SIGINT, &(struct sigaction){.sa_handler = on_interrupt, .sa_flags = SA_RESTART | SA_RESETHAND},
              NULL);
    for (millis began = monotonic_clock_now();;) {
        millis before = monotonic_clock_now();
        AUTO_JSON json_t *status = locate_status(state_folder);
        if (!status)
            return is_interrupted;
        audit_sample(audit, status);
        millis now = monotonic_clock_now(), left = duration - (now - began),
               pause = (now - before) * PAUSE_PER_WORK;
        if (left <= 0 || is_interrupted)
            return true;
        pause = pause > SHORTEST_PAUSE_MS ? pause : SHORTEST_PAUSE_MS;
        poll(NULL, 0, (int)(pause < left ? pause : left));
    }
}

/* Sentences, as a list. */
static json_t *blind_spots(const struct audit *audit, bool is_complete)
{
    static const char *const sights[SIGHT_COUNT] = {[SIGHT_DENIED] = "this user may not look into",
                                                    [SIGHT_OTHER_NETWORK] =
                                                        "is in another network namespace"};
    const struct spec *spec = audit->traffic.plan->spec;
    json_t *list = json_array();
    for (size_t i = 0; i < spec->count; i++)
        if (audit->sights[i])
            json_array_append_new(list, json_sprintf("the connections of %s: it has a process that %s",
                                                     spec->entries[i].name, sights[audit->sights[i]]));
    if (audit->tcp_error)
        json_array_append_new(
            list, json_sprintf("TCP: the kernel gives no table (%s)", strerror(-audit->tcp_error)));
    if (audit->unix_error)
        json_array_append_new(
            list, json_sprintf("Unix sockets: the kernel gives no table (%s)", strerror(-audit->unix_error)));
    if (!is_complete)
        json_array_append_new(list, json_string("the rest of the time: the supervisor stopped answering"));
    json_array_append_new(list, json_string("a connection that opens and closes between two samples"));
    json_array_append_new(
        list, json_string("UDP, and a client that is no process of a service, as in a container"));
    return list;
}

struct findings {
    const struct entry *entries;
    const struct undeclared_use *undeclared;
    const struct pairing *unseen;
    json_t *blind_spots;
};

static void print_json(const struct audit *audit, struct findings findings)
{
    const struct entry *entries = findings.entries;
    json_t *undeclared = json_array(), *unseen = json_array();
    EACH (use, findings.undeclared)
        json_array_append_new(undeclared, json_pack("{ss ss so ss?}", "from", entries[use.pairing.from].name,
                                                    "to", entries[use.pairing.to].name, "address",
                                                    json_text(use.address), "line", use.line));
    EACH (edge, findings.unseen)
        json_array_append_new(
            unseen, json_pack("{ss ss}", "from", entries[edge.from].name, "to", entries[edge.to].name));
    AUTO_JSON json_t *report =
        json_pack("{so so sO sI}", "undeclared", undeclared, "unseen", unseen, "cannot_see",
                  findings.blind_spots, "samples", (json_int_t)audit->samples);
    ask_print_json(report);
}

static void print_undeclared(const struct entry *entries, struct undeclared_use use)
{
    const struct entry *from = &entries[use.pairing.from], *to = &entries[use.pairing.to];
    AUTO_TEXT struct text address = {0};
    printable_add(&address, use.address, strlen(use.address), false);
    printf("  %s -> %s, at %s\n", from->name, to->name, text_string(&address));
    if (use.line)
        printf("    in %s (%s:%u), write: %s\n", from->name, from->at.file, from->at.line, use.line);
    else
        printf("    %s waits for %s, so an edge back would make a cycle\n", to->name, from->name);
}

static void print_text(const struct audit *audit, struct findings findings)
{
    ptrdiff_t pairs = hmlen(audit->traffic.uses);
    printf("%zu sample%s showed %td pair%s of services connected.\n", audit->samples,
           audit->samples == 1 ? "" : "s", pairs, pairs == 1 ? "" : "s");
    puts(findings.undeclared ? "Connected, but not declared:" : "None is undeclared.");
    EACH (use, findings.undeclared)
        print_undeclared(findings.entries, use);
    if (findings.unseen)
        puts("Declared, but not seen in use:");
    EACH (edge, findings.unseen)
        printf("  %s -> %s\n", findings.entries[edge.from].name, findings.entries[edge.to].name);
    puts("It cannot see:");
    for (size_t i = 0; i < json_array_size(findings.blind_spots); i++)
        printf("  %s\n", json_string_value(json_array_get(findings.blind_spots, i)));
}

static int report(struct audit *audit, bool is_complete, bool as_json)
{
    AUTO_ARRAY struct undeclared_use *undeclared = traffic_undeclared(&audit->traffic);
    AUTO_ARRAY struct pairing *unseen = traffic_unseen(&audit->traffic);
    AUTO_JSON json_t *unknown = blind_spots(audit, is_complete);
    (as_json ? print_json : print_text)(
        audit, (struct findings){audit->traffic.plan->spec->entries, undeclared, unseen, unknown});
    return undeclared ? EXIT_FAILED : EXIT_DONE;
}

/* The edges are those that the stack runs, whatever its files now say. */
static int load_running(const char *state_folder, struct stack *out)
{
    AUTO(diag_release) struct diag ignored = {0};
    struct inputs *inputs = NULL;
    int error = run_read_record(state_folder, &inputs);
    error = error ? error : stack_load(inputs, out, &ignored);
    inputs_free(inputs);
    return error
               ? fail(EXIT_FAILED, "cannot read the stack's record in %s: %s", state_folder, strerror(-error))
               : EXIT_DONE;
}

static int run(const struct cli_args *cli)
{
    millis duration = DEFAULT_DURATION_MS;
    if (flag_given(cli, "for") && !flag_duration("for", flag_value(cli, "for"), &duration))
        return EXIT_USAGE;
    AUTO_FREE char *state_folder = locate_state_folder(cli);
    AUTO(stack_release) struct stack stack = {0};
    int code = state_folder ? locate_running(state_folder, NULL) : EXIT_NO_STACK;
    code = code ? code : load_running(state_folder, &stack);
    if (code)
        return code;

    AUTO_FREE enum sight *sights = xcalloc(stack.spec->count, sizeof *sights);
    struct audit audit = {.traffic = traffic_new(stack.plan), .sights = sights};
    bool is_complete = watch(&audit, state_folder, duration);
    if (!audit.samples)
        code = fail(EXIT_FAILED, "the supervisor did not answer");
    else if (audit.tcp_error && audit.unix_error)
        code =
            fail(EXIT_FAILED, "cannot read the kernel's tables of sockets: %s", strerror(-audit.tcp_error));
    else
        code = report(&audit, is_complete, flag_given(cli, "json"));
    traffic_release(&audit.traffic);
    return code;
}

const struct command command_audit = {
    .name = "audit",
    .summary = "Find connections between services that no edge declares",
    .details = "Samples the kernel's tables of TCP and Unix sockets, up to ten times a second; it connects "
               "to no service and traces nothing. Reports each connection that no chain of edges declares, "
               "with the line to write, and exits 1 if there is one. Lists apart the edges to servers that "
               "it never saw used, and what it cannot see. Ctrl-C ends it early, with the report.",
    .section = SECTION_STACK,
    .common_flags = ON_STACK | WITH_JSON,
    .flags =
        (const struct flag[]){
            {.name = "for", .value = "DURATION", .help = "Watch this long, not 5s; 0 takes one sample"}, {0}},
    .run = run,
};
