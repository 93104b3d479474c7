#include "spec/keys.h"

#include <limits.h>
#include <signal.h>

const char *const restart_names[] = {
    [RESTART_PERMANENT] = "permanent",
    [RESTART_TRANSIENT] = "transient",
    [RESTART_TEMPORARY] = "temporary",
    [RESTART_INTRINSIC] = "intrinsic",
};
const char *const strategy_names[] = {
    [ONE_FOR_ONE] = "one_for_one",
    [REST_FOR_ONE] = "rest_for_one",
    [ONE_FOR_ALL] = "one_for_all",
};
static const char *const on_limit_names[] = {
    [ON_LIMIT_BACKOFF] = "backoff", [ON_LIMIT_ESCALATE] = "escalate"};
const char *const scope_names[] = {[SCOPE_REST] = "rest", [SCOPE_DEPENDENTS] = "dependents"};

static const char *const order_names[] = {
    [UPDATE_STOP_FIRST] = "stop_first", [UPDATE_START_FIRST] = "start_first"};
static const char *const start_names[] = {[false] = "parallel", [true] = "serial"};
static const char *const ready_names[] = {
    [PROBE_NONE] = "started", [PROBE_NOTIFY] = "notify", [PROBE_EXIT] = "exit"};
static const char *const shutdown_names[] = {"brutal_kill", "infinity"};
static const int64_t shutdown_values[] = {BRUTAL_KILL, FOREVER};
static const char *const none[] = {"none"}, *const unlimited[] = {"unlimited"};
static const int64_t largest[] = {INT64_MAX}, yes[] = {true};

/* The tables are laid out by hand: a key's first line says how it is read, and `on_change` what a
 * reload does about it. */
/* clang-format off */
#define KEY(key_name, key_type, fields, member) \
    .name = (key_name), .type = KEY_##key_type, .offset = offsetof(struct fields, member), \
    .size = sizeof((struct fields *)0)->member
#define WORDS(names, values) .words = {names, values, COUNT_OF(names)}
#define TABLE_REFUSING(what, keys, initial, foreign_names, advice) \
    {what, keys, COUNT_OF(keys), initial, foreign_names, advice}
#define TABLE(what, keys, initial) TABLE_REFUSING(what, keys, initial, NULL, NULL)
#define USE_IMPORT "; 'coppice import' converts a Compose file"

static const struct key backoff_keys[] = {
    {KEY("initial", DURATION, backoff, initial), .min = 1,
     .help = "The first wait of a child that is past the limit; it doubles each time"},
    {KEY("max", DURATION, backoff, max), .min = 1,
     .help = "The longest wait"},
    {KEY("reset_after", DURATION, backoff, reset_after),
     .help = "A child that stays ready this long starts afresh"},
};
static const struct table backoff_table = TABLE("'backoff'", backoff_keys, NULL);

/* NOLINTBEGIN(bugprone-macro-parentheses): offsetof takes none around a member. */
#define INTENSITY_KEYS(fields, intensity) \
    {KEY("max_restarts", INTEGER, fields, intensity.max_restarts), .max = INT_MAX, \
     .foreign_names = " intensity retries startretries ", \
     .on_change = CHANGE_APPLIES, \
     .help = "More restarts than this within max_seconds are past the limit"}, \
    {KEY("max_seconds", SECONDS, fields, intensity.window), .min = 1, .foreign_names = " period ", \
     .on_change = CHANGE_APPLIES, \
     .help = "The sliding window in which max_restarts is counted"}

#define POLICY_KEYS(fields, policy) \
    INTENSITY_KEYS(fields, policy.intensity), \
    {KEY("on_limit", WORD, fields, policy.on_limit), WORDS(on_limit_names, NULL), \
     .on_change = CHANGE_APPLIES, \
     .help = "Past the limit: wait longer before each restart, or give up and leave it to the parent"}
/* NOLINTEND(bugprone-macro-parentheses) */

static const struct key supervisor_keys[] = {
    POLICY_KEYS(supervisor_fields, policy),
    {KEY("backoff", MAP, supervisor_fields, policy.backoff), .table = &backoff_table,
     .help = "How long a child that is past the limit waits"},
    {KEY("restart_scope", WORD, supervisor_fields, scope), WORDS(scope_names, NULL),
     .help = "Whom a crash restarts: the rest of its chain, or only its true dependents"},
};
static const struct table supervisor_table = TABLE("'supervisor'", supervisor_keys, NULL);

static const struct key logs_keys[] = {
    {KEY("max_size", SIZE, log_settings, max_size), .min = 1,
     .help = "A service's log is rotated at this size"},
    {KEY("keep", INTEGER, log_settings, keep), .max = 10000,
     .help = "How many rotated files are kept for each service"},
    {KEY("max_age", DURATION, log_settings, max_age), .min = 1000, WORDS(none, NULL),
     .help = "A log is rotated when its first line is this old, and deleted when its last line is"},
};
static const struct table logs_table = TABLE("'logs'", logs_keys, NULL);

#define PROBE_KEYS \
    {.name = "tcp", .type = KEY_ADDRESS, .probe = PROBE_TCP, .foreign_names = " port ", \
     .help = "PORT or HOST:PORT accepts a connection"}, \
    {.name = "http", .type = KEY_URL, .probe = PROBE_HTTP, .foreign_names = " url http_get ", \
     .help = "This http:// URL answers with a status of 2xx or 3xx"}, \
    {KEY("exec", COMMAND, probe_spec, command), .probe = PROBE_EXEC, .foreign_names = " command cmd test ", \
     .help = "This command exits 0"}, \
    {KEY("interval", DURATION, probe_spec, interval), .min = 1, \
     .help = "The time between tries"}, \
    {KEY("timeout", DURATION, probe_spec, timeout), .min = 1, \
     .help = "The time that one try may take"}

static const struct key ready_keys[] = {
    PROBE_KEYS,
    {KEY("log", PATTERN, probe_spec, target), .probe = PROBE_LOG,
     .help = "A line of output matches this POSIX extended regular expression"},
    {KEY("file", PATH, probe_spec, target), .probe = PROBE_FILE,
     .help = "This file has been written since the start"},
};
static const struct table ready_table = TABLE("'ready'", ready_keys, NULL);

static const struct key health_keys[] = {
    PROBE_KEYS,
    {KEY("failures", INTEGER, probe_spec, failures), .min = 1, .max = INT_MAX,
     .foreign_names = " retries failure_threshold ",
     .help = "This many failures in a row are a crash"},
    {KEY("watchdog", DURATION, probe_spec, watchdog), .min = 1, .probe = PROBE_WATCHDOG,
     .on_change = CHANGE_RESTARTS_DESPITE_MAP, .foreign_names = " watchdog_sec ",
     .help = "It sends WATCHDOG=1 to $NOTIFY_SOCKET at least this often"},
};
static const struct table health_table = TABLE("'health'", health_keys, NULL);

static const struct key limits_keys[] = {
    {KEY("memory", SIZE, limits, memory), .min = 1 << 20, WORDS(unlimited, NULL),
     .foreign_names = " mem_limit memory_max max_memory_restart ",
     .help = "The memory of all its processes; past this, it has crashed"},
    {KEY("cpu", CORES, limits, millicores), .min = 10, .max = 10000 * 1000, WORDS(unlimited, NULL),
     .foreign_names = " cpus cores cpu_quota ",
     .help = "How many cores' time all its processes may use"},
    {KEY("tasks", INTEGER, limits, tasks), .min = 1, .max = 4000000, WORDS(unlimited, NULL),
     .foreign_names = " pids pids_limit tasks_max threads ",
     .help = "How many processes and threads it may have"},
    {KEY("open_files", INTEGER, limits, values[LIMIT_OPEN_FILES]), .max = INT_MAX, WORDS(unlimited, largest),
     .on_change = CHANGE_RESTARTS_DESPITE_MAP, .foreign_names = " nofile ",
     .help = "Open file descriptors (RLIMIT_NOFILE)"},
    {KEY("processes", INTEGER, limits, values[LIMIT_PROCESSES]), .max = INT_MAX, WORDS(unlimited, largest),
     .on_change = CHANGE_RESTARTS_DESPITE_MAP, .foreign_names = " nproc ",
     .help = "Processes and threads of the service's user (RLIMIT_NPROC)"},
    {KEY("address_space", SIZE, limits, values[LIMIT_ADDRESS_SPACE]), WORDS(unlimited, largest),
     .on_change = CHANGE_RESTARTS_DESPITE_MAP,
     .help = "Virtual memory of each process (RLIMIT_AS)"},
    {KEY("core", SIZE, limits, values[LIMIT_CORE]), WORDS(unlimited, largest),
     .on_change = CHANGE_RESTARTS_DESPITE_MAP,
     .help = "The size of a core dump (RLIMIT_CORE)"},
};
static const struct table limits_table = TABLE("'limits'", limits_keys, NULL);

static const struct key watch_keys[] = {
    {KEY("paths", PATHS, watch, paths), .is_required = true, .foreign_names = " include ",
     .help = "Files, folders or globs whose change restarts it"},
    {KEY("ignore", PATHS, watch, ignore), .matches_anywhere = true, .foreign_names = " exclude ",
     .help = "Paths or globs to leave out; one with no slash matches at any depth"},
    {KEY("gitignore", BOOLEAN, watch, gitignore),
     .help = "Also leave out what git ignores"},
};
static const struct table watch_table = TABLE("'watch'", watch_keys, NULL);
static const struct key plain_watch = {KEY("watch", PATHS, watch, paths)};

static const struct key env_file_keys[] = {
    {KEY("path", PATH, env_file_fields, path), .is_required = true, .foreign_names = " file ",
     .help = "A dotenv file"},
    {KEY("required", BOOLEAN, env_file_fields, is_required), .foreign_names = " optional ",
     .help = "If false, the file may be missing"},
    {KEY("expand", BOOLEAN, env_file_fields, expands), .foreign_names = " interpolate ",
     .help = "Fill in $NAME and ${NAME} in its values"},
};
static const struct env_file_fields initial_env_file = {.is_required = true};
static const struct table env_file_table = TABLE("'env_file'", env_file_keys, &initial_env_file);

static const struct foreign_word foreign_restarts[] = {
    {"no", "temporary"}, {"never", "temporary"}, {"false", "temporary"}, {"off", "temporary"}, {"none", "temporary"},
    {"always", "permanent"}, {"unless-stopped", "permanent"}, {"true", "permanent"}, {"yes", "permanent"},
    {"on-failure", "transient"}, {"on_failure", "transient"}, {"OnFailure", "transient"},
    {"on-abnormal", "transient"}, {"unexpected", "transient"}, {0}};
static const struct foreign_word foreign_readiness[] = {
    {"oneshot", "exit"}, {"completed", "exit"}, {"simple", "started"}, {"sd_notify", "notify"}, {0}};

static const struct key update_keys[] = {
    {KEY("order", WORD, update_spec, order), WORDS(order_names, NULL),
     .help = "With start_first, the old process is stopped only when the new one has passed"},
    {KEY("monitor", DURATION, update_spec, monitor), .foreign_names = " min_ready_seconds min_uptime ",
     .help = "The new process must be ready, and then stay up and healthy for this long, to pass"},
};
static const struct table update_table = TABLE("'update'", update_keys, NULL);

static const struct key dependency_keys[] = {
    {KEY("restart", BOOLEAN, dependency_fields, restart),
     .help = "If false, the service is not restarted or stopped with this dependency"},
};
static const struct dependency_fields initial_dependency = {.restart = true};
static const struct table dependency_table =
    TABLE_REFUSING("a dependency", dependency_keys, &initial_dependency, " condition ",
                   "; a service always waits until its dependency is 'ready'");

#define RESTART_KEY(fields) \
    {KEY("restart", WORD, fields, entry.restart), WORDS(restart_names, NULL), .foreign_words = foreign_restarts, \
     .foreign_names = " autorestart restart_policy availability ", \
     .on_change = CHANGE_APPLIES, \
     .help = "Restarted always (permanent), after a crash (transient; the default for a job) or never " \
             "(temporary); intrinsic is transient, but a normal exit ends its supervisor"}

#define COOLDOWN_KEY(fields) \
    {KEY("cooldown", DURATION, fields, entry.cooldown), .foreign_names = " restart_delay ", \
     .on_change = CHANGE_APPLIES, \
     .help = "Past the limit, wait this long and try again, in place of giving up or backing off"}

#define EDGE_KEYS(fields) \
    {KEY("depends_on", NAMES, fields, entry.depends_on), .never_default = true, .table = &dependency_table, \
     .foreign_names = " needs requires depends deps dependencies links ", \
     .on_change = CHANGE_APPLIES, \
     .help = "Start when these are ready, stop before them, and restart whenever they restart"}, \
    {KEY("after", NAMES, fields, entry.after), .never_default = true, \
     .on_change = CHANGE_APPLIES, \
     .help = "Start when these are ready and stop before them, but do not restart with them"}

static const struct key service_keys[] = {
    [SERVICE_COMMAND] =
    {KEY("command", COMMAND, service_fields, service.command), .is_required = true, .never_default = true,
     .foreign_names = " cmd run exec script entrypoint args ExecStart ",
     .help = "A list is executed directly; a string is run by /bin/sh -c"},
    [SERVICE_DOTENV] =
    {KEY("dotenv", BOOLEAN, service_fields, service.dotenv),
     .on_change = CHANGE_BY_ENVIRONMENT,
     .help = "Whether it gets the variables of the .env file beside this file"},
    [SERVICE_ENV_FILE] =
    {KEY("env_file", ENV_FILES, service_fields, env_files), .table = &env_file_table,
     .on_change = CHANGE_BY_ENVIRONMENT,
     .help = "Dotenv files; a later one overrides an earlier"},
    [SERVICE_ENV] =
    {KEY("env", ENV, service_fields, service.env), .foreign_names = " environment ",
     .on_change = CHANGE_BY_ENVIRONMENT,
     .help = "Variables, as a map or a list of NAME=VALUE"},
    [SERVICE_READY] =
    {KEY("ready", MAP, service_fields, ready), .table = &ready_table, WORDS(ready_names, NULL),
     .foreign_words = foreign_readiness,
     .foreign_names = " readiness readiness_probe readinessProbe startupProbe ready_log_line healthcheck health_check ",
     .foreign_advice = " Dependents wait for that; 'health' repeats a check once it is ready",
     .help = "When it counts as ready; exit makes it a job"},
    [SERVICE_READY_TIMEOUT] =
    {KEY("ready_timeout", DURATION, service_fields, service.ready_timeout), .min = 1, WORDS(none, largest),
     .foreign_names = " timeout start_timeout ",
     .on_change = CHANGE_APPLIES,
     .help = "Not being ready by then is a failed start"},
    [SERVICE_HEALTH] =
    {KEY("health", MAP, service_fields, health), .table = &health_table,
     .foreign_names = " liveness liveness_probe livenessProbe ",
     .on_change = CHANGE_APPLIES,
     .help = "A check that is repeated while it runs"},
    [SERVICE_RESTART] = RESTART_KEY(service_fields),
    [SERVICE_COOLDOWN] = COOLDOWN_KEY(service_fields),
    [SERVICE_CREATES] =
    {KEY("creates", PATH, service_fields, service.creates),
     .help = "A job is done without running if this path exists"},
    [SERVICE_ALLOW_FAILURE] =
    {KEY("allow_failure", BOOLEAN, service_fields, service.allow_failure),
     .on_change = CHANGE_APPLIES,
     .help = "A job is done even if it fails"},
    [SERVICE_REPLICAS] =
    {KEY("replicas", INTEGER, service_fields, service.replicas), .max = SPEC_MAX_SERVICES,
     .foreign_names = " numprocs scale instances ",
     .on_change = CHANGE_RESTARTS_IF_TOGGLED,
     .help = "Run this many instances, NAME@1 and so on, each with COPPICE_REPLICA"},
    [SERVICE_TEMPLATE] =
    {KEY("template", BOOLEAN, service_fields, service.is_template),
     .help = "There is no instance until 'coppice child start' adds one"},
    [SERVICE_EVERY] =
    {KEY("every", DURATION, service_fields, periodic.every), .min = 1, .foreign_names = " interval ",
     .on_change = CHANGE_RESTARTS_IF_TOGGLED,
     .help = "Periodic work: the next run is this long after the last one ends"},
    [SERVICE_FIRST_AFTER] =
    {KEY("first_after", DURATION, service_fields, periodic.first_after),
     .on_change = CHANGE_APPLIES,
     .help = "With 'every', the wait before the first run"},
    [SERVICE_SCHEDULE] =
    {KEY("schedule", TEXT, service_fields, periodic.schedule), .min = 1,
     .foreign_names = " cron crontab cron_restart OnCalendar ",
     .on_change = CHANGE_RESTARTS_IF_TOGGLED,
     .help = "Periodic work by the calendar: cron's five fields, or a name such as @daily"},
    [SERVICE_TIMEZONE] =
    {KEY("timezone", TEXT, service_fields, periodic.timezone), .min = 1, .foreign_names = " tz zone ",
     .on_change = CHANGE_APPLIES,
     .help = "The IANA time zone of its schedule; by default, the machine's"},
    [SERVICE_CATCH_UP] =
    {KEY("catch_up", BOOLEAN, service_fields, periodic.catches_up), .foreign_names = " persistent Persistent ",
     .on_change = CHANGE_APPLIES,
     .help = "Make up, once, a run that was missed while the stack was down or the machine asleep"},
    [SERVICE_RUN_TIMEOUT] =
    {KEY("run_timeout", DURATION, service_fields, service.run_timeout), .min = 1, WORDS(none, largest),
     .foreign_names = " activeDeadlineSeconds RuntimeMaxSec ",
     .on_change = CHANGE_APPLIES,
     .help = "A job or a periodic run that takes longer is stopped, and has failed"},
    [SERVICE_PID_FILE] =
    {KEY("pid_file", PATH, service_fields, service.pid_file), .foreign_names = " pidfile is_daemon ",
     .help = "It puts itself in the background, and this file names its main process"},
    [SERVICE_UPDATE] =
    {KEY("update", MAP, service_fields, service.update), .table = &update_table,
     .foreign_names = " update_config rolling_update ",
     .on_change = CHANGE_APPLIES,
     .help = "Replace its instances one at a time while its dependents run on, and roll a failed reload back"},
    [SERVICE_LIMITS] =
    {KEY("limits", MAP, service_fields, limits), .table = &limits_table, .foreign_names = " ulimits ",
     .on_change = CHANGE_APPLIES,
     .help = "Resource limits; otherwise, those that 'up' was started with"},
    [SERVICE_PORTS] =
    {KEY("ports", PORTS, service_fields, service.declared_ports), .min = 1, .max = LAST_PORT,
     .foreign_names = " expose ",
     .on_change = CHANGE_APPLIES,
     .help = "The TCP ports that it serves, as a list or by name; auto is a free one"},
    [SERVICE_LISTEN] =
    {KEY("listen", LISTEN, service_fields, service.listen), .never_default = true,
     .foreign_names = " socket sockets bind ",
     .help = "Sockets that coppice holds open and passes to it, as a list or by name"},
    [SERVICE_LOGS] =
    {KEY("logs", MAP, service_fields, logs), .table = &logs_table, WORDS(none, yes), .foreign_names = " logging ",
     .on_change = CHANGE_APPLIES,
     .help = "How its output is kept, where that differs from the file's 'logs'"},
    EDGE_KEYS(service_fields),
    {KEY("shares_state_with", NAMES, service_fields, entry.shares_state_with), .never_default = true,
     .on_change = CHANGE_APPLIES,
     .help = "These services start together, and when one restarts, all do"},
    INTENSITY_KEYS(service_fields, service.intensity),
    {KEY("dir", PATH, service_fields, service.dir), .foreign_names = " cwd directory workdir working_dir ",
     .help = "The folder it runs in; by default, that of this file"},
    {KEY("user", TEXT, service_fields, attributes.user), .min = 1,
     .help = "The user it runs as, with that user's groups, HOME and USER"},
    {KEY("group", TEXT, service_fields, attributes.group), .min = 1,
     .help = "The Unix group it runs as, in place of its user's primary group"},
    {KEY("umask", OCTAL, service_fields, attributes.umask),
     .help = "The permissions that its new files lack, in octal"},
    {KEY("nice", INTEGER, service_fields, attributes.nice), .min = -20, .max = 19,
     .help = "Its niceness: the higher, the smaller its share of a busy processor"},
    {KEY("oom_score_adj", INTEGER, service_fields, attributes.oom_score_adj), .min = -1000, .max = 1000,
     .help = "The higher, the sooner the kernel kills it when memory runs out"},
    {KEY("shutdown", DURATION, service_fields, stop.timeout), WORDS(shutdown_names, shutdown_values),
     .foreign_names = " stop_grace_period stop_timeout stopwaitsecs ",
     .on_change = CHANGE_APPLIES,
     .help = "The time from the stop signal to SIGKILL"},
    {KEY("stop_signal", SIGNAL, service_fields, stop.signal), .foreign_names = " signal stopsignal kill_signal ",
     .on_change = CHANGE_APPLIES,
     .help = "The signal that asks it to stop"},
    {KEY("stop_command", COMMAND, service_fields, stop.command), .foreign_names = " stop ",
     .on_change = CHANGE_APPLIES,
     .help = "A command that asks it to stop; for a finished job, its teardown"},
    {KEY("success_codes", INTEGERS, service_fields, service.success_codes), .max = 255,
     .foreign_names = " exitcodes exit_codes ",
     .on_change = CHANGE_APPLIES,
     .help = "The exit codes that mean a normal exit; by default, 0"},
    {KEY("profiles", LABELS, service_fields, service.profiles), .min = 1,
     .on_change = CHANGE_APPLIES,
     .help = "It starts only with 'up --profile' of one of these, or when it is named or needed"},
    {KEY("autostart", BOOLEAN, service_fields, service.autostart),
     .on_change = CHANGE_APPLIES,
     .help = "If false, it starts only when it is named, or needed by one that starts"},
    {KEY("watch", MAP, service_fields, watch), .table = &watch_table, .plain = &plain_watch,
     .on_change = CHANGE_APPLIES,
     .help = "Files, folders or globs whose change restarts it"},
    {KEY("tty", BOOLEAN, service_fields, service.tty),
     .help = "Take its output through a pseudo-terminal, so that it keeps colour and line buffering"},
    {KEY("stdin_open", BOOLEAN, service_fields, service.stdin_open), .foreign_names = " stdin interactive ",
     .help = "Its standard input never ends, and 'coppice attach' writes to it: a pipe or, with tty, the terminal"},
    {KEY("description", TEXT, service_fields, service.description),
     .on_change = CHANGE_APPLIES,
     .help = "A line about it"},
};

static int only_zero[] = {0};
static const struct service_fields initial_service = {
    .entry = {.cooldown = UNSET},
    .service = {
        .ready_timeout = FOREVER, .run_timeout = FOREVER, .intensity = {UNSET, UNSET},
        .success_codes = {only_zero, 1}, .replicas = UNSET, .dotenv = true, .autostart = true,
    },
    .stop = {.timeout = 5000, .signal = SIGTERM},
    .attributes = {.nice = INHERITED, .oom_score_adj = INHERITED, .umask = INHERITED},
    .ready = {.interval = 250, .timeout = 2000},
    .health = {.interval = 5000, .timeout = 2000, .failures = 3},
    .watch = {.gitignore = true},
    .limits = {.values = {UNSET, UNSET, UNSET, UNSET}},
    .logs = {.keep = UNSET, .max_size = UNSET, .max_age = UNSET},
};
const struct table service_table =
    TABLE_REFUSING("a service", service_keys, &initial_service, " image build volumes networks container_name ", USE_IMPORT);

static const struct key group_keys[] = {
    {KEY("children", NAMES, group_fields, group.children), .is_required = true, .is_ordered = true,
     .foreign_names = " members services ",
     .on_change = CHANGE_APPLIES,
     .help = "Its services and groups, in order"},
    {KEY("strategy", WORD, group_fields, group.strategy), WORDS(strategy_names, NULL),
     .on_change = CHANGE_APPLIES,
     .help = "Who restarts with a child: nobody, those listed after it, or all"},
    {KEY("start", WORD, group_fields, group.serial), WORDS(start_names, NULL),
     .on_change = CHANGE_APPLIES,
     .help = "Start the children at once, or in order, each ready before the next"},
    POLICY_KEYS(group_fields, group.policy),
    RESTART_KEY(group_fields),
    COOLDOWN_KEY(group_fields),
    EDGE_KEYS(group_fields),
};
static const struct group_fields initial_group = {
    .entry = {.cooldown = UNSET},
    .group = {.serial = true, .policy = {.intensity = {3, 5000}, .on_limit = ON_LIMIT_ESCALATE}},
};
const struct table group_table = TABLE("a group", group_keys, &initial_group);

static const struct key forbid_keys[] = {
    {KEY("from", LABELS, forbidden_edge, from), .min = 1, .is_required = true,
     .help = "The names or patterns of those that may not have the edge"},
    {KEY("to", LABELS, forbidden_edge, to), .min = 1, .is_required = true,
     .help = "The names or patterns of those that it may not lead to"},
};
static const struct table forbid_table = TABLE("'forbid'", forbid_keys, NULL);

static const struct key rule_keys[] = {
    [RULE_PROTECT] =
    {KEY("protect", LABELS, rule, protect), .min = 1,
     .help = "These restart only when they, or what they depend on, fail"},
    [RULE_MAX_IMPACT] =
    {KEY("max_impact", INTEGER, rule, max_impact), .max = SPEC_MAX_SERVICES,
     .help = "A crash restarts at most this many services, counting the one that crashes"},
    [RULE_FORBID] =
    {KEY("forbid", MAP, rule, forbid), .table = &forbid_table, .foreign_names = " deny ",
     .help = "There is no direct edge from these to those"},
    [RULE_COUNT] =
    {KEY("of", LABELS, rule, of), .min = 1,
     .help = "The names or patterns of those whose crash max_impact limits; by default, all"},
};
static const struct rule initial_rule = {.max_impact = UNSET};
const struct table rule_table = TABLE("a rule", rule_keys, &initial_rule);

static const struct key hook_keys[] = {
    {KEY("command", COMMAND, event_hook, command), .is_required = true, .foreign_names = " run exec cmd ",
     .help = "It gets the event as a line of JSON on standard input"},
    {KEY("events", LABELS, event_hook, events), .min = 1, .foreign_names = " on kinds ",
     .help = "The kinds of event; by default, failures and recoveries"},
    {KEY("services", LABELS, event_hook, services), .min = 1, .foreign_names = " names of ",
     .help = "Only the events of these services and groups, by name or pattern"},
};
static const struct event_hook initial_hook;
const struct table hook_table = TABLE("an item of 'on_event'", hook_keys, &initial_hook);

static const struct key file_keys[] = {
    {KEY("name", TEXT, file_fields, name), .min = 1,
     .help = "For display and export; by default, the folder's name"},
    {KEY("include", PATHS, file_fields, include), .foreign_names = " import imports extends ",
     .help = "Other stack files, each with its own folder, defaults and .env"},
    {.name = "services", .type = KEY_ENTRIES, .table = &service_table, .foreign_names = " processes programs apps ",
     .help = "The programs to run, by name"},
    {.name = "defaults", .type = KEY_DEFAULTS, .table = &service_table,
     .help = "Keys for every service that does not set them; env is merged"},
    {.name = "groups", .type = KEY_ENTRIES, .table = &group_table, .foreign_names = " supervisors ",
     .help = "Supervisors written by hand, by name"},
    {KEY("supervisor", MAP, file_fields, supervisor), .table = &supervisor_table,
     .help = "The policy of the root and of every generated supervisor"},
    {KEY("logs", MAP, file_fields, logs), .table = &logs_table, WORDS(none, yes), .foreign_names = " logging ",
     .help = "How output is kept"},
    {.name = "rules", .type = KEY_RULES, .table = &rule_table, .foreign_names = " policies constraints ",
     .help = "What must hold of the graph; 'check' fails if one is broken"},
    {KEY("on_failure", COMMAND, file_fields, on_failure),
     .help = "Run when a service goes past its limit or a supervisor gives up"},
    {.name = "on_event", .type = KEY_HOOKS, .table = &hook_table, .foreign_names = " hooks alerts notify on_events ",
     .help = "Commands to run for events, such as to send an alert"},
};
static const struct file_fields initial_file = {
    .supervisor.policy = {.intensity = {3, 5000}, .backoff = {1000, 30000, 10000}},
    .logs = {.keep = 3, .max_size = 10 << 20},
};
const struct table file_table =
    TABLE_REFUSING("the file", file_keys, &initial_file, " version volumes networks ", USE_IMPORT);
/* clang-format on */

void key_store(const struct key *key, void *field, int64_t number)
{
    if (key->type == KEY_MAP || key->size == sizeof(int))
        *(int *)field = (int)number;
    else if (key->size == sizeof(bool))
        *(bool *)field = number;
    else
        *(int64_t *)field = number;
}

int64_t key_fetch(const struct key *key, const void *field)
{
    if (key->type == KEY_MAP || key->size == sizeof(int))
        return *(const int *)field;
    return key->size == sizeof(bool) ? *(const bool *)field : *(const int64_t *)field;
}
