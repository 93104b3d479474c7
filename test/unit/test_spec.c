/* What a good file loads as. The messages about bad ones are tested in test/e2e/test_check.py. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/file.h"
#include "spec/compare.h"
#include "spec/keys.h"
#include "spec/load.h"

#define LIST(...) ((const char *const[]){__VA_ARGS__, NULL})

/* Each test runs in a folder of its own, and its tear-down releases what it loaded. */
static struct {
    char *folder;
    const char **files;
    struct spec **specs;
    struct arena arena;
} fixture;

static int set_up(void **state)
{
    (void)state;
    char pattern[] = "/tmp/coppice-spec-XXXXXX";
    fixture.folder = realpath(mkdtemp(pattern), NULL);
    return chdir(fixture.folder);
}

static void remove_files(void)
{
    EACH (file, fixture.files)
        unlink(file);
    arrfree(fixture.files);
}

static int tear_down(void **state)
{
    (void)state;
    remove_files();
    EACH (spec, fixture.specs)
        spec_free(spec);
    arrfree(fixture.specs);
    arena_release(&fixture.arena);
    AUTO_FREE char *folder = fixture.folder;
    return rmdir(folder);
}

static void write_file(const char *name, const char *contents)
{
    AUTO_TEXT struct text text = {0};
    text_add_string(&text, contents);
    assert_int_equal(file_replace(AT_FDCWD, name, &text, 0600), 0);
    arrput(fixture.files, name);
}

/* Frees the inputs, since a spec must not depend on them. */
static const struct spec *load_inputs(struct inputs *inputs)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO_TEXT struct text findings = {0};
    struct spec *spec = NULL;
    int error = spec_load(inputs, &spec, &diag);
    inputs_free(inputs);
    diag_render(&diag, false, &findings);
    assert_string_equal(text_string(&findings), "");
    assert_int_equal(error, 0);
    arrput(fixture.specs, spec);
    return spec;
}

static const struct spec *load_in(const char *const *environment, const char *yaml)
{
    write_file("coppice.yaml", yaml);
    return load_inputs(inputs_new(LIST("coppice.yaml"), environment));
}

static const struct spec *load(const char *yaml)
{
    return load_in(LIST("PYTHONUNBUFFERED=1"), yaml);
}

static const struct entry *entry(const struct spec *spec, const char *name)
{
    assert_int_not_equal(spec_find(spec, name), UNSET);
    return &spec->entries[spec_find(spec, name)];
}

static const struct service *service(const struct spec *spec, const char *name)
{
    return entry(spec, name)->service;
}

static const char *joined(struct strings strings)
{
    const char *all = "";
    for (size_t i = 0; i < strings.count; i++)
        all = arena_printf(&fixture.arena, "%s%s%s", all, i ? "|" : "", strings.items[i]);
    assert_true(!strings.count || !strings.items[strings.count]);
    return all;
}

static const char *in_folder(const char *path)
{
    return arena_printf(&fixture.arena, "%s/%s", fixture.folder, path);
}

static void has_the_documented_defaults(void **state)
{
    (void)state;
    const struct spec *spec = load("services: {a: {command: run}}\ngroups: {g: {children: a}}");
    assert_string_equal(spec->name, basename(fixture.folder));
    assert_string_equal(spec->file, in_folder("coppice.yaml"));
    assert_true(spec->policy.intensity.max_restarts == 3 && spec->policy.intensity.window == 5000);
    assert_true(spec->policy.on_limit == ON_LIMIT_BACKOFF && spec->scope == SCOPE_REST);
    assert_memory_equal(&spec->policy.backoff, (&(struct backoff){1000, 30000, 10000}),
                        sizeof(struct backoff));
    assert_true(!spec->logs.is_none && spec->logs.max_size == 10 << 20 && spec->logs.keep == 3);

    const struct service *a = service(spec, "a");
    assert_string_equal(a->dir, fixture.folder);
    assert_true(a->ready->kind == PROBE_NONE && a->health->kind == PROBE_NONE && !a->limits &&
                !a->attributes->user);
    assert_true(a->ready_timeout == FOREVER && a->stop->timeout == 5000 && a->stop->signal == SIGTERM);
    assert_true(a->success_codes.count == 1 && a->success_codes.items[0] == 0);
    assert_true(a->replicas == UNSET && a->intensity.max_restarts == UNSET && a->intensity.window == UNSET);
    assert_true(a->autostart && a->dotenv && !a->tty && !a->periodic);
    assert_true(entry(spec, "a")->restart == RESTART_PERMANENT && entry(spec, "a")->cooldown == UNSET);
    assert_int_equal(entry(spec, "a")->parent, spec_find(spec, "g"));

    const struct group *g = entry(spec, "g")->group;
    assert_true(g->strategy == ONE_FOR_ONE && g->serial && g->policy.on_limit == ON_LIMIT_ESCALATE);
    assert_true(g->policy.intensity.max_restarts == 3 && g->policy.backoff.max == 30000);
}

static void reads_each_key_by_its_type(void **state)
{
    (void)state;
    const struct spec *spec = load(
        "supervisor: {max_restarts: 2147483647, max_seconds: 0.5, on_limit: ESCALATE, backoff: {initial: "
        "1m},\n"
        "             restart_scope: dependents}\n"
        "logs: None\n"
        "groups: {g: {children: [], strategy: One_For_All, start: parallel, max_seconds: 1m, after: no}}\n"
        "services:\n"
        "  no: {command: [true, null, 010, ''], env: {V: 1.10, E: , N: ~}, dir: ./a//b/, stop_signal: "
        "sigusr1,\n"
        "       shutdown: brutal_kill, ports: 80, watch: /x, tty: yes, limits: {core: 1KiB, processes: "
        "unlimited}}\n"
        "  null: {command: 'echo ${X} $${Y}', depends_on: [no, no], ready: exit, creates: ../done, replicas: "
        "0}\n"
        "  c: {command: x, after: null, ready: exit, restart: permanent, success_codes: [1, 2], cooldown: "
        "2s}\n");
    assert_true(spec->policy.intensity.max_restarts == INT32_MAX && spec->policy.intensity.window == 500);
    assert_true(spec->policy.on_limit == ON_LIMIT_ESCALATE && spec->scope == SCOPE_DEPENDENTS);
    assert_true(spec->policy.backoff.max == 60000 && spec->logs.is_none);
    const struct group *g = spec->entries[0].group;
    assert_true(g->strategy == ONE_FOR_ALL && !g->serial && g->policy.intensity.window == 60000);

    const struct service *no = service(spec, "no");
    assert_string_equal(joined(no->command.argv), "true|null|010|");
    assert_string_equal(joined(no->env), "E=|N=~|V=1.10");
    assert_string_equal(no->dir, in_folder("a/b"));
    assert_string_equal(joined(no->watch->paths), "/x");
    assert_true(no->stop->signal == SIGUSR1 && no->stop->timeout == BRUTAL_KILL && no->tty &&
                no->ports.items[0] == 80);
    assert_memory_equal(no->limits, (&(struct limits){.values = {UNSET, INT64_MAX, UNSET, 1024}}),
                        sizeof(struct limits));

    const struct entry *job = entry(spec, "null"), *c = entry(spec, "c");
    assert_string_equal(job->service->command.script, "echo ${X} $${Y}");
    assert_string_equal(job->service->creates, in_folder("../done"));
    assert_true(job->restart == RESTART_TRANSIENT && job->depends_on.count == 1 &&
                job->service->replicas == 0);
    assert_true(c->restart == RESTART_PERMANENT && c->cooldown == 2000 &&
                c->service->success_codes.count == 2);
    assert_int_equal(c->after.items[0].target, spec_find(spec, "null"));
}

static void reads_probes(void **state)
{
    (void)state;
    const struct spec *spec = load(
        "services:\n"
        "  a: {command: x, ready: {tcp: 80}, health: {tcp: '[::1]:81', failures: 1, interval: 1s}}\n"
        "  b: {command: x, ready: {http: 'HTTP://h?q=a b#f'}, health: {http: 'http://[::1]:82/up'}}\n"
        "  c: {command: x, ready: {log: '^[[:digit:]]+ (up|ok)$', timeout: 1s}, health: {exec: [t, 1]}}\n"
        "  d: {command: x, ready: {file: pid}}\n");
    const struct service *a = service(spec, "a"), *b = service(spec, "b"), *c = service(spec, "c");
    assert_true(a->ready->kind == PROBE_TCP && a->ready->port == 80 && !a->ready->host);
    assert_true(a->ready->interval == 250 && a->ready->timeout == 2000);
    assert_true(a->health->port == 81 && a->health->failures == 1 && a->health->interval == 1000);
    assert_string_equal(a->health->host, "::1");
    assert_true(b->ready->kind == PROBE_HTTP && b->ready->port == 80 && b->health->port == 82);
    assert_string_equal(b->ready->target, "/?q=a%20b");
    assert_string_equal(b->health->target, "/up");
    assert_true(b->health->interval == 5000 && b->health->failures == 3);
    assert_true(c->ready->kind == PROBE_LOG && c->ready->timeout == 1000 && c->health->kind == PROBE_EXEC);
    assert_string_equal(joined(c->health->command.argv), "t|1");
    assert_string_equal(service(spec, "d")->ready->target, in_folder("pid"));
}

static void merges_anchors_and_ignores_extensions(void **state)
{
    (void)state;
    const struct spec *spec = load("x-a: &a {command: a, user: a, x-note: [1]}\n"
                                   "x-b: &b {command: b, description: b}\n"
                                   "services:\n"
                                   "  x-base: &base {command: base}\n"
                                   "  x-note: hello\n"
                                   "  x-ray: *base\n"
                                   "  own: {user: own, <<: *a, env: {'<<': 1, x-y: 2}}\n"
                                   "  list: {<<: [*a, *b]}\n"
                                   "  twice: {<<: *a, <<: *b}\n"
                                   "  tagged: {!!merge <<: *a, user: !!null '', description: !!str null}\n");
    assert_int_equal(spec->count, 5);
    assert_string_equal(service(spec, "tagged")->command.script, "a");
    assert_null(service(spec, "tagged")->attributes->user);
    assert_string_equal(service(spec, "tagged")->description, "null");
    assert_string_equal(service(spec, "x-ray")->command.script, "base");
    assert_string_equal(service(spec, "own")->attributes->user, "own");
    assert_string_equal(joined(service(spec, "own")->env), "<<=1|x-y=2");
    assert_string_equal(service(spec, "list")->command.script, "a");
    assert_string_equal(service(spec, "list")->description, "b");
    assert_string_equal(service(spec, "twice")->command.script, "b");
    assert_string_equal(service(spec, "twice")->attributes->user, "a");
}

static void overlays_merge_maps_and_replace_the_rest(void **state)
{
    (void)state;
    write_file("base.yaml",
               "services:\n"
               "  a: &a {command: [x, y], env: {A: 1, B: 1}, health: {tcp: 1}, ready: {tcp: 1}}\n"
               "  b: *a\n");
    write_file("empty.yaml", "---\n# nothing\n");
    write_file("over.yaml", "services:\n"
                            "  c: {command: z}\n"
                            "  a: {command: [w], env: {B: 2}, health: null, ready: {tcp: null, log: up}}\n");
    const struct spec *spec = load_inputs(inputs_new(LIST("base.yaml", "empty.yaml", "over.yaml"), NULL));
    const struct service *a = service(spec, "a");
    assert_string_equal(joined(a->command.argv), "w");
    assert_string_equal(joined(a->env), "A=1|B=2|PYTHONUNBUFFERED=1");
    assert_true(a->health->kind == PROBE_NONE && a->ready->kind == PROBE_LOG);
    assert_string_equal(joined(service(spec, "b")->env), "A=1|B=1|PYTHONUNBUFFERED=1");
    assert_string_equal(spec->entries[2].at.file, "over.yaml");
}

static void applies_only_the_defaults_that_fit(void **state)
{
    (void)state;
    const struct spec *spec =
        load("defaults: {health: {tcp: 1}, ready: notify, cooldown: 1s, allow_failure: true, replicas: 2,\n"
             "           first_after: 1s, env: [A=1, 'B=${UNSET}']}\n"
             "x-b: &b {command: x, env: {B: 2}}\n"
             "services:\n"
             "  plain: *b\n"
             "  job: {<<: *b, ready: exit, restart: temporary}\n"
             "  tick: {<<: *b, every: 1s, replicas: null}\n"
             "  pool: {<<: *b, template: true}\n");
    const struct service *plain = service(spec, "plain"), *job = service(spec, "job");
    const struct service *tick = service(spec, "tick");
    assert_true(plain->health->kind == PROBE_TCP && !plain->allow_failure && !plain->periodic);
    assert_true(job->health->kind == PROBE_NONE && job->allow_failure &&
                entry(spec, "job")->cooldown == UNSET);
    assert_true(tick->ready->kind == PROBE_NONE && tick->health->kind == PROBE_NONE &&
                tick->periodic->first_after == 1000);
    assert_string_equal(joined(tick->env), "A=1|B=2");
    assert_true(plain->replicas == 2 && service(spec, "pool")->replicas == UNSET);
}

static void layers_the_environment(void **state)
{
    (void)state;
    write_file(".env", "A=dotenv\nB=dotenv\nC=dotenv\nD=dotenv\n");
    write_file("one.env", "C=one\nD=one\nE=one\n");
    write_file("two.env", "E=two\n");
    const struct spec *spec = load_in(
        LIST("B=up", "C=up", "N=2"),
        "defaults: {env: {F: '${C}'}}\n"
        "services:\n"
        "  first: {command: x}\n"
        "  a: {command: ['${A}', '${B}', '${C}', '${D}', '${E}', '${COPPICE_SERVICE}'], shutdown: '${N}s',\n"
        "      env_file: [one.env, '${STAGE}.env'], env: {D: '${D}+env', STAGE: two}}\n"
        "  b: {command: ['${A:-none}'], dotenv: false, env: PYTHONUNBUFFERED=}\n");
    assert_string_equal(joined(spec->files->dotenv), "A=dotenv|D=dotenv");
    assert_string_equal(joined(service(spec, "first")->env), "F=up|PYTHONUNBUFFERED=1");
    const struct service *a = service(spec, "a"), *b = service(spec, "b");
    assert_string_equal(joined(a->command.argv), "dotenv|up|one|one+env|two|a");
    assert_string_equal(joined(a->env), "C=one|D=one+env|E=two|F=one|PYTHONUNBUFFERED=1|STAGE=two");
    assert_int_equal(a->stop->timeout, 2000);
    assert_string_equal(joined(b->command.argv), "none");
    assert_string_equal(joined(b->env), "F=up|PYTHONUNBUFFERED=");
}

static void substitutes_a_shared_value_for_each_service(void **state)
{
    (void)state;
    const struct spec *spec = load("defaults: {user: '${U:-none}', env: {S: '${COPPICE_SERVICE}'}}\n"
                                   "services: {a: {command: x, env: {U: ann}}, b: {command: x}}\n");
    assert_string_equal(service(spec, "a")->attributes->user, "ann");
    assert_string_equal(service(spec, "b")->attributes->user, "none");
    assert_string_equal(joined(service(spec, "b")->env), "S=b");
}

static void makes_instances_without_the_disk(void **state)
{
    (void)state;
    write_file("w.env", "BASE=6553\n");
    const struct spec *spec =
        load_in(LIST("PYTHONUNBUFFERED=1", "N=2"), "defaults: {env: {ME: '${COPPICE_INSTANCE:-single}'}}\n"
                                                   "services:\n"
                                                   "  db: {command: x, ports: 1, template: false}\n"
                                                   "  w: {command: x, replicas: '${N}', env_file: w.env, "
                                                   "ports: '${BASE}${COPPICE_REPLICA}', after: db}\n"
                                                   "  t: {command: x, template: true, env: {ME: t}}\n");
    remove_files();
    AUTO(diag_release) struct diag diag = {0};
    assert_string_equal(joined(service(spec, "db")->env), "ME=single");
    assert_true(service(spec, "w")->replicas == 2 && service(spec, "w")->ports.items[0] == 65531);

    const struct service *fifth = spec_instance(spec, entry(spec, "w"), 5, &fixture.arena, &diag);
    assert_int_equal(fifth->ports.items[0], 65535);
    assert_string_equal(joined(fifth->env), "BASE=6553|COPPICE_HOST_DB=127.0.0.1|COPPICE_REPLICA=5|ME=w@5");
    assert_string_equal(joined(spec_instance(spec, entry(spec, "t"), 12, &fixture.arena, &diag)->env),
                        "COPPICE_REPLICA=12|ME=t");
    assert_null(spec_instance(spec, entry(spec, "w"), 6, &fixture.arena, &diag));
    assert_string_equal(diag.findings[0].message,
                        "'ports' must be auto or whole numbers from 1 to 65535, not '65536'");
}

static void names_peers(void **state)
{
    (void)state;
    const struct spec *spec = load_in(
        LIST("PYTHONUNBUFFERED=1", "COPPICE_HOST_FAR=far.example"),
        "services:\n"
        "  my-db.1: {command: x, ports: 1}\n"
        "  far: {command: x, ports: 2}\n"
        "  quiet: {command: x}\n"
        "  a: {command: ['${COPPICE_HOST_QUIET}', '${COPPICE_HOST_FAR}'], after: [far, quiet, my-db.1]}\n"
        "  b: {command: 'ping $COPPICE_HOST_QUIET $COPPICE_HOST_FAR ${COPPICE_HOST_NONE:-x}'}\n");
    assert_string_equal(joined(service(spec, "a")->command.argv), "127.0.0.1|far.example");
    assert_string_equal(joined(service(spec, "a")->env), "COPPICE_HOST_MY_DB_1=127.0.0.1");
    assert_string_equal(joined(service(spec, "b")->env), "COPPICE_HOST_QUIET=127.0.0.1");
}

static const struct spec *load_a(const char *keys)
{
    return load(arena_printf(&fixture.arena, "services: {b: &b {command: x}, c: *b, a: {<<: *b, %s}}", keys));
}

/* "restart: KEY|KEY (VARIABLE|VARIABLE)" or "update: KEY|KEY" for the entry `a`; empty if nothing differs. */
static const char *change_between(const struct spec *before, const struct spec *after)
{
    AUTO(spec_change_release)
    struct spec_change change = spec_compare(before, entry(before, "a"), after, entry(after, "a"));
    const char *text = change.needs_restart ? "restart: " : change.keys ? "update: " : "";
    EACH (key, change.keys)
        text = arena_printf(&fixture.arena, "%s%s%s", text, key_index ? "|" : "", key);
    EACH (name, change.variables)
        text = arena_printf(&fixture.arena, "%s%s%s", text, name_index ? "|" : " (", name);
    return arena_printf(&fixture.arena, "%s%s", text, change.variables ? ")" : "");
}

static const struct spec *load_group_a(const char *keys)
{
    return load(arena_printf(&fixture.arena,
                             "services: {b: &b {command: x}, c: *b, d: *b, e: *b}\n"
                             "groups: {a: {<<: {children: [d, e]}, %s}}",
                             keys));
}

struct edit {
    const char *key; /* KEY, or KEY.KEY in a nested map */
    const char *before, *after, *expected;
};

static void check_edits(const struct spec *(*load_keys)(const char *), const struct edit *edits, size_t count)
{
    for (const struct edit *edit = edits; edit < edits + count; edit++) {
        const struct spec *before = load_keys(edit->before), *after = load_keys(edit->after);
        assert_string_equal(change_between(before, after), edit->expected);
        assert_string_equal(change_between(after, before), edit->expected);
        assert_string_equal(change_between(after, load_keys(edit->after)), "");
    }
}

static void require_an_edit_of_each_key(const struct table *table, const char *prefix,
                                        const struct edit *edits, size_t count)
{
    for (const struct key *key = table->keys; key < table->keys + table->count; key++) {
        const char *path = arena_printf(&fixture.arena, "%s%s", prefix, key->name);
        const struct edit *edit = edits;
        while (edit < edits + count && !(strcmp(edit->key, path) == 0 && *edit->expected))
            edit++;
        if (edit == edits + count)
            fail_msg("add an edit that changes '%s'", path);
        if (key->table)
            require_an_edit_of_each_key(key->table, arena_printf(&fixture.arena, "%s.", path), edits, count);
    }
}

static void reports_a_change_of_each_key_of_a_service(void **state)
{
    (void)state;
    static const struct edit edits[] = {
        {"command", "", "command: y", "restart: command"},
        {"command", "", "command: [x]", "restart: command"},
        {"dotenv", "", "dotenv: false", "restart: env (DOT)"},
        {"env_file", "", "env_file: 1.env", "restart: env (A)"},
        {"env_file.path", "", "env_file: {path: 1.env}", "restart: env (A)"},
        {"env_file.required", "env_file: 1.env", "env_file: {path: gone, required: no}", "restart: env (A)"},
        {"env_file.expand", "env_file: 2.env", "env_file: {path: 2.env, expand: yes}", "restart: env (A)"},
        {"env", "env: {A: 1, B: 1, C: 1}", "env: {B: 1, C: 2, AB: 1}", "restart: env (A|AB|C)"},
        {"ready", "", "ready: notify", "restart: ready"},
        {"ready", "ready: {log: /x}", "ready: {file: /x}", "restart: ready"},
        {"ready.tcp", "ready: {tcp: 1}", "ready: {tcp: 2}", "restart: ready"},
        {"ready.tcp", "ready: {tcp: 'h:1'}", "ready: {tcp: 'i:1'}", "restart: ready"},
        {"ready.http", "ready: {http: 'http://h/a'}", "ready: {http: 'http://h/b'}", "restart: ready"},
        {"ready.exec", "ready: {exec: x}", "ready: {exec: y}", "restart: ready"},
        {"ready.log", "ready: {log: x}", "ready: {log: y}", "restart: ready"},
        {"ready.file", "ready: {file: x}", "ready: {file: y}", "restart: ready"},
        {"ready.interval", "ready: {tcp: 1}", "ready: {tcp: 1, interval: 9s}", "restart: ready"},
        {"ready.timeout", "ready: {tcp: 1}", "ready: {tcp: 1, timeout: 9s}", "restart: ready"},
        {"ready_timeout", "", "ready_timeout: 1s", "update: ready_timeout"},
        {"health", "", "health: {tcp: 1}", "update: health"},
        {"health.tcp", "health: {tcp: 1}", "health: {tcp: 2}", "update: health"},
        {"health.http", "health: {http: 'http://h/a'}", "health: {http: 'http://h/b'}", "update: health"},
        {"health.exec", "health: {exec: [x]}", "health: {exec: [x, y]}", "update: health"},
        {"health.interval", "health: {tcp: 1}", "health: {tcp: 1, interval: 9s}", "update: health"},
        {"health.timeout", "health: {tcp: 1}", "health: {tcp: 1, timeout: 9s}", "update: health"},
        {"health.watchdog", "health: {tcp: 1}", "health: {watchdog: 1s}", "restart: health"},
        {"health.watchdog", "health: {watchdog: 1s}", "health: {watchdog: 2s}", "restart: health"},
        {"health.failures", "health: {tcp: 1}", "health: {tcp: 1, failures: 9}", "update: health"},
        {"restart", "", "restart: transient", "update: restart"},
        {"cooldown", "", "cooldown: 1s", "update: cooldown"},
        {"creates", "ready: exit", "ready: exit, creates: x", "restart: creates"},
        {"allow_failure", "ready: exit", "ready: exit, allow_failure: true", "update: allow_failure"},
        {"replicas", "replicas: 0", "replicas: 3", "update: replicas"},
        {"replicas", "", "replicas: 1", "restart: env|replicas (COPPICE_REPLICA)"},
        {"template", "", "template: true", "restart: env|template (COPPICE_REPLICA)"},
        {"every", "", "every: 1s", "restart: every"},
        {"every", "every: 1s", "every: 2s", "update: every"},
        {"first_after", "every: 1s", "every: 1s, first_after: 1s", "update: first_after"},
        {"schedule", "", "schedule: '@daily'", "restart: schedule"},
        {"schedule", "schedule: '@daily'", "schedule: '@hourly'", "update: schedule"},
        {"timezone", "schedule: '@daily'", "schedule: '@daily', timezone: UTC", "update: timezone"},
        {"catch_up", "every: 1s", "every: 1s, catch_up: true", "update: catch_up"},
        {"run_timeout", "ready: exit", "ready: exit, run_timeout: 1s", "update: run_timeout"},
        {"limits", "", "limits: {core: 0}", "restart: limits"},
        {"limits.memory", "", "limits: {memory: 1GiB}", "update: limits"},
        {"limits.cpu", "limits: {cpu: 0.5}", "limits: {cpu: 0.25}", "update: limits"},
        {"limits.tasks", "limits: {tasks: 5, core: 0}", "limits: {core: 0}", "update: limits"},
        {"limits.open_files", "limits: {open_files: 1}", "limits: {open_files: 2}", "restart: limits"},
        {"limits.processes", "limits: {processes: 1}", "limits: {processes: 2}", "restart: limits"},
        {"limits.address_space", "", "limits: {address_space: unlimited}", "restart: limits"},
        {"limits.core", "limits: {core: 0}", "limits: {core: 4GiB}", "restart: limits"},
        {"logs", "", "logs: none", "update: logs"},
        {"logs.max_size", "", "logs: {max_size: 1MiB}", "update: logs"},
        {"logs.keep", "logs: {keep: 1}", "logs: {keep: 0}", "update: logs"},
        {"logs.max_age", "logs: {max_age: 1h}", "logs: {max_age: none}", "update: logs"},
        {"depends_on", "depends_on: b", "depends_on: c", "update: depends_on"},
        {"after", "", "after: b", "update: after"},
        {"shares_state_with", "", "shares_state_with: b", "update: shares_state_with"},
        {"max_restarts", "", "max_restarts: 1", "update: max_restarts"},
        {"max_seconds", "", "max_seconds: 1", "update: max_seconds"},
        {"dir", "", "dir: d", "restart: dir"},
        {"user", "", "user: u", "restart: user"},
        {"group", "", "group: g", "restart: group"},
        {"umask", "umask: 022", "umask: 027", "restart: umask"},
        {"nice", "", "nice: 0", "restart: nice"},
        {"oom_score_adj", "", "oom_score_adj: -1", "restart: oom_score_adj"},
        {"pid_file", "", "pid_file: p", "restart: pid_file"},
        {"shutdown", "", "shutdown: infinity", "update: shutdown"},
        {"stop_signal", "", "stop_signal: INT", "update: stop_signal"},
        {"stop_command", "", "stop_command: x", "update: stop_command"},
        {"success_codes", "", "success_codes: 1", "update: success_codes"},
        {"profiles", "", "profiles: debug", "update: profiles"},
        {"autostart", "", "autostart: false", "update: autostart"},
        {"watch", "watch: x", "watch: y", "update: watch"},
        {"watch.paths", "watch: {paths: x}", "watch: {paths: y}", "update: watch"},
        {"watch.gitignore", "watch: x", "watch: {paths: x}", "update: watch"},
        {"watch.ignore", "watch: {paths: x}", "watch: {paths: x, ignore: y}", "update: watch"},
        {"tty", "", "tty: true", "restart: tty"},
        {"stdin_open", "", "stdin_open: true", "restart: stdin_open"},
        {"ports", "ports: 1", "ports: [1, 2]", "update: ports"},
        {"ports", "ports: {a: 1}", "ports: {a: 1, b: 2}", "restart: env|ports (COPPICE_PORT_A_B)"},
        {"listen", "listen: 1", "listen: '0.0.0.0:1'", "restart: listen"},
        {"description", "", "description: new", "update: description"},
        {"update", "", "update: {monitor: 1s}", "update: update"},
        {"update", "", "update: {}", "update: update"},
        {"update.monitor", "update: {monitor: 2s}", "update: {monitor: 1s}", "update: update"},
        {"update.order", "ready: notify", "ready: notify, update: {order: start_first}", "update: update"},
        {"depends_on.restart", "depends_on: b", "depends_on: {b: {restart: false}}", "update: depends_on"},
    };
    write_file(".env", "DOT=1");
    write_file("1.env", "A=1");
    write_file("2.env", "A=$DOT");
    check_edits(load_a, edits, COUNT_OF(edits));
    require_an_edit_of_each_key(&service_table, "", edits, COUNT_OF(edits));
}

static void reports_a_change_of_each_key_of_a_group(void **state)
{
    (void)state;
    static const struct edit edits[] = {
        {"children", "", "children: [e, d]", "update: children"},
        {"strategy", "", "strategy: one_for_all", "update: strategy"},
        {"start", "", "start: parallel", "update: start"},
        {"max_restarts", "", "max_restarts: 9", "update: max_restarts"},
        {"max_seconds", "", "max_seconds: 9", "update: max_seconds"},
        {"on_limit", "", "on_limit: backoff", "update: on_limit"},
        {"restart", "", "restart: transient", "update: restart"},
        {"cooldown", "", "cooldown: 1s", "update: cooldown"},
        {"depends_on", "", "depends_on: b", "update: depends_on"},
        {"depends_on.restart", "depends_on: b", "depends_on: {b: {restart: false}}", "update: depends_on"},
        {"after", "after: b", "after: [b, c]", "update: after"},
    };
    check_edits(load_group_a, edits, COUNT_OF(edits));
    require_an_edit_of_each_key(&group_table, "", edits, COUNT_OF(edits));
    assert_string_equal(change_between(load_a(""), load_group_a("")), "restart: command|children");
}

static void compares_what_results(void **state)
{
    (void)state;
    static const struct edit edits[] = {
        {"", "depends_on: [b, c], env: {A: 1, B: 2}, dir: d",
         "dir: ./d/, env: [B=2, A=1], depends_on: [c, b]", ""},
        {"", "", "shutdown: 5000ms, ready: started, limits: {}", ""},
        {"", "env: {A: 1}", "env_file: 1.env", ""},
        {"", "", "dotenv: false, env: {DOT: 1}", ""},
        {"", "", "env: {PYTHONUNBUFFERED: 0}", "restart: env (PYTHONUNBUFFERED)"},
        {"", "", "description: d, tty: true, health: {tcp: 1}", "restart: health|tty|description"},
        {"", "", "stop_command: 'x $COPPICE_HOST_B'", "restart: env|stop_command (COPPICE_HOST_B)"},
        {"", "replicas: 2, ports: 1", "replicas: 2, ports: '${COPPICE_REPLICA}'", "update: ports"},
        {"", "template: true, dir: '1'", "template: true, dir: '${COPPICE_REPLICA}'", "restart: dir"},
        {"", "template: true, ports: 65519", "template: true, ports: '655${COPPICE_REPLICA}9'",
         "update: ports"},
        {"", "template: true, success_codes: 199", "template: true, success_codes: '${COPPICE_REPLICA}99'",
         "restart: template"},
        {"", "replicas: 3, env: {A: 1}", "replicas: 3, env_file: '${COPPICE_REPLICA}.env'",
         "restart: env (A|B|C)"},
    };
    write_file(".env", "DOT=1");
    write_file("1.env", "A=1");
    write_file("2.env", "A=1\nC=1");
    write_file("3.env", "B=1\nC=1");
    check_edits(load_a, edits, COUNT_OF(edits));

    assert_string_equal(change_between(load_a(""), load_in(NULL, "services: {a: {command: x}}")), "");
    assert_string_equal(
        change_between(load("services: {b: {command: x, ports: 1}, a: {command: x}}"),
                       load("services: {b: {command: x, ports: 1}, a: {command: x, after: b}}")),
        "restart: env|after (COPPICE_HOST_B)");

    const struct spec *plain = load_a(""), *without = load_a("dotenv: false"), *own = load_a("env: DOT=0");
    write_file(".env", "DOT=2");
    assert_string_equal(change_between(plain, load_a("")), "restart: env (DOT)");
    assert_string_equal(change_between(without, load_a("dotenv: false")), "");
    assert_string_equal(change_between(own, load_a("env: DOT=0")), "");
}

static void loads_the_same_from_a_record(void **state)
{
    (void)state;
    write_file("coppice.yaml", "services: {a: {command: ['${A}', '${B}', '${C:-none}'], env_file: a.env}}");
    write_file("a.env", "B=file");
    struct inputs *inputs = inputs_new(LIST("coppice.yaml"), LIST("A=two\nlines"));
    AUTO(diag_release) struct diag diag = {0};
    AUTO_TEXT struct text record = {0};
    struct spec *first = NULL;
    assert_int_equal(spec_load(inputs, &first, &diag), 0);
    spec_free(first);
    inputs_save(inputs, &record);
    inputs_free(inputs);

    remove_files();
    write_file(".env", "C=new");
    assert_int_equal(inputs_restore(&record, &inputs), 0);
    assert_string_equal(joined(service(load_inputs(inputs), "a")->command.argv), "two\nlines|file|none");

    record.bytes[strlen("coppice-record ")] = '3';
    assert_int_equal(inputs_restore(&record, &inputs), -ENOTSUP);
    record.bytes[strlen("coppice-record ")] = '1';
    while (record.length) {
        text_resize(&record, record.length - 1);
        assert_int_equal(inputs_restore(&record, &inputs), -EINVAL);
    }
}

static void stays_small(void **state)
{
    (void)state;
    enum { COUNT = 1000, BYTES_EACH = 450 };
    AUTO_TEXT struct text yaml = {0};
    text_add_string(
        &yaml, "defaults: {health: {tcp: 1}, watch: [a, b], env: {A: 1, B: 2, C: '${X:-3}'}}\nservices:\n");
    for (int i = 0; i < COUNT; i++)
        text_printf(&yaml, "  s%d: {command: [run, %d], ready: notify}\n", i, i);
    const struct spec *spec = load(yaml.bytes);
    assert_in_range(spec->arena.total - spec->arena.room, 0, COUNT * BYTES_EACH);
}

static void an_anchor_may_be_defined_again(void **state)
{
    (void)state;
    enum { COUNT = 500 };
    AUTO_TEXT struct text yaml = {0};
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < COUNT; i++)
            text_printf(&yaml, "x-%d-%d: &a%d run-%d-%d\n", round, i, i, round, i);
    text_add_string(&yaml, "services:\n");
    for (int i = 0; i < COUNT; i++)
        text_printf(&yaml, "  s%d: {command: *a%d}\n", i, i);
    const struct spec *spec = load(yaml.bytes);
    for (int i = 0; i < COUNT; i++)
        assert_string_equal(spec->entries[i].service->command.script,
                            arena_printf(&fixture.arena, "run-1-%d", i));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(has_the_documented_defaults),
        TEST(reads_each_key_by_its_type),
        TEST(reads_probes),
        TEST(merges_anchors_and_ignores_extensions),
        TEST(an_anchor_may_be_defined_again),
        TEST(overlays_merge_maps_and_replace_the_rest),
        TEST(applies_only_the_defaults_that_fit),
        TEST(layers_the_environment),
        TEST(substitutes_a_shared_value_for_each_service),
        TEST(makes_instances_without_the_disk),
        TEST(names_peers),
        TEST(reports_a_change_of_each_key_of_a_service),
        TEST(reports_a_change_of_each_key_of_a_group),
        TEST(compares_what_results),
        TEST(loads_the_same_from_a_record),
        TEST(stays_small),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
