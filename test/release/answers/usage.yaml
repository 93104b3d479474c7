# Written by record.py from coppice 0.1.0.
check --help:
  exit: 0
  out:
    including: [--file=, --help, --host, --json, --strict, -f=, -h]
plan --help:
  exit: 0
  out:
    including: [--file=, --help, --json, -f=, -h]
impact --help:
  exit: 0
  out:
    including: [--file=, --help, --json, -f=, -h]
why --help:
  exit: 0
  out:
    including: [--file=, --help, --json, -f=, -h]
graph --help:
  exit: 0
  out:
    including: [--all-edges, --file=, --format=, --help, --json, --tree, -f=, -h]
simulate --help:
  exit: 0
  out:
    including: [--crash=, --exit=, --file=, --help, --json, -f=, -h]
init --help:
  exit: 0
  out:
    including: [--file=, --help, -f=, -h]
schema --help:
  exit: 0
  out:
    including: [--help, --json, -h]
import --help:
  exit: 0
  out:
    including: [--containers, --help, -h]
export --help:
  exit: 0
  out:
    including: [--file=, --help, --image=, --name=, --namespace=, --output=, --replicas=, --run-as=, --user, --workdir=, -f=, -h, -o=]
up --help:
  exit: 0
  out:
    including: [--detach, --exit-with=, --file=, --help, --keep-going, --name=, --quiet, --timeout=, -d, -f=, -h, -q]
down --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, -f=, -h]
status --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, -f=, -h]
ls --help:
  exit: 0
  out:
    including: [--help, --json, -h]
logs --help:
  exit: 0
  out:
    including: [--file=, --follow, --help, --json, --lines=, --name=, --raw, -f, -h, -n=]
events --help:
  exit: 0
  out:
    including: [--file=, --follow, --help, --json, --lines=, --name=, --raw, -f, -h, -n=]
start --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, --timeout=, -f=, -h]
stop --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, --timeout=, -f=, -h]
restart --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, --timeout=, -f=, -h]
scale --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, -f=, -h]
signal --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, -f=, -h]
wait --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --timeout=, -f=, -h]
reload --help:
  exit: 0
  out:
    including: [--dry-run, --file=, --help, --json, --name=, --no-wait, -f=, -h]
child --help:
  exit: 0
  out:
    including: [--file=, --help, --json, --name=, --no-wait, --restart=, -f=, -h]
top --help:
  exit: 0
  out:
    including: [--file=, --help, --name=, -f=, -h]
web --help:
  exit: 0
  out:
    including: [--allow-host=, --file=, --help, --listen=, --name=, -f=, -h]
--version: {exit: 0, out: 'coppice N.N.N

    '}
-V: {exit: 0, out: 'coppice N.N.N

    '}
version: {exit: 0, out: 'coppice N.N.N

    '}
schema:
  exit: 0
  out:
    .:
      including: [object]
    .services:
      including: ['null', object]
    .groups:
      including: ['null', object]
    .name:
      including: [boolean, 'null', number, string]
    .services.*:
      including: [object]
    .services.*.command:
      including: [array, boolean, number, string]
    .services.*.dotenv:
      including: [boolean, default True, 'null', string]
    .services.*.env_file:
      including: [array, boolean, 'null', number, string]
    .services.*.env:
      including: [array, 'null', object, string]
    .services.*.env.*:
      including: [boolean, 'null', number, string]
    .services.*.ready:
      including: ['null', object, string, word exit, word notify, word started]
    .services.*.ready.tcp:
      including: [integer, 'null', string]
    .services.*.ready.http:
      including: ['null', string]
    .services.*.ready.exec:
      including: [array, boolean, 'null', number, string]
    .services.*.ready.interval:
      including: [default 250ms, 'null', string]
    .services.*.ready.timeout:
      including: [default 2s, 'null', string]
    .services.*.ready.log:
      including: [boolean, 'null', number, string]
    .services.*.ready.file:
      including: [boolean, 'null', number, string]
    .services.*.ready_timeout:
      including: [default none, 'null', string, word none]
    .services.*.health:
      including: ['null', object]
    .services.*.health.tcp:
      including: [integer, 'null', string]
    .services.*.health.http:
      including: ['null', string]
    .services.*.health.exec:
      including: [array, boolean, 'null', number, string]
    .services.*.health.interval:
      including: [default 5s, 'null', string]
    .services.*.health.timeout:
      including: [default 2s, 'null', string]
    .services.*.health.failures:
      including: [default 3, integer, 'null', string]
    .services.*.restart:
      including: [default permanent, 'null', string, word intrinsic, word permanent, word temporary, word transient]
    .services.*.cooldown:
      including: ['null', string, word 0]
    .services.*.creates:
      including: [boolean, 'null', number, string]
    .services.*.allow_failure:
      including: [boolean, default False, 'null', string]
    .services.*.replicas:
      including: [integer, 'null', string]
    .services.*.template:
      including: [boolean, default False, 'null', string]
    .services.*.every:
      including: ['null', string]
    .services.*.first_after:
      including: [default 0s, 'null', string, word 0]
    .services.*.limits:
      including: ['null', object]
    .services.*.limits.open_files:
      including: [integer, 'null', string, word unlimited]
    .services.*.limits.processes:
      including: [integer, 'null', string, word unlimited]
    .services.*.limits.address_space:
      including: [integer, 'null', string, word unlimited]
    .services.*.limits.core:
      including: [integer, 'null', string, word unlimited]
    .services.*.depends_on:
      including: [array, boolean, 'null', number, string]
    .services.*.after:
      including: [array, boolean, 'null', number, string]
    .services.*.shares_state_with:
      including: [array, boolean, 'null', number, string]
    .services.*.max_restarts:
      including: [integer, 'null', string]
    .services.*.max_seconds:
      including: ['null', number, string]
    .services.*.dir:
      including: [boolean, 'null', number, string]
    .services.*.user:
      including: [boolean, 'null', number, string]
    .services.*.shutdown:
      including: [default 5s, 'null', string, word 0, word brutal_kill, word infinity]
    .services.*.stop_signal:
      including: [default TERM, integer, 'null', string]
    .services.*.stop_command:
      including: [array, boolean, 'null', number, string]
    .services.*.success_codes:
      including: [array, integer, 'null', string]
    .services.*.autostart:
      including: [boolean, default True, 'null', string]
    .services.*.watch:
      including: [array, boolean, 'null', number, string]
    .services.*.tty:
      including: [boolean, default False, 'null', string]
    .services.*.ports:
      including: [array, integer, 'null', string]
    .services.*.description:
      including: [boolean, 'null', number, string]
    .defaults:
      including: ['null', object]
    .defaults.dotenv:
      including: []
    .defaults.env_file:
      including: []
    .defaults.env:
      including: []
    .defaults.ready:
      including: []
    .defaults.ready_timeout:
      including: []
    .defaults.health:
      including: []
    .defaults.restart:
      including: []
    .defaults.cooldown:
      including: []
    .defaults.creates:
      including: []
    .defaults.allow_failure:
      including: []
    .defaults.replicas:
      including: []
    .defaults.template:
      including: []
    .defaults.every:
      including: []
    .defaults.first_after:
      including: []
    .defaults.limits:
      including: []
    .defaults.max_restarts:
      including: []
    .defaults.max_seconds:
      including: []
    .defaults.dir:
      including: []
    .defaults.user:
      including: []
    .defaults.shutdown:
      including: []
    .defaults.stop_signal:
      including: []
    .defaults.stop_command:
      including: []
    .defaults.success_codes:
      including: []
    .defaults.autostart:
      including: []
    .defaults.watch:
      including: []
    .defaults.tty:
      including: []
    .defaults.ports:
      including: []
    .defaults.description:
      including: []
    .groups.*:
      including: [object]
    .groups.*.children:
      including: [array, boolean, number, string]
    .groups.*.strategy:
      including: [default one_for_one, 'null', string, word one_for_all, word one_for_one, word rest_for_one]
    .groups.*.start:
      including: [default serial, 'null', string, word parallel, word serial]
    .groups.*.max_restarts:
      including: [default 3, integer, 'null', string]
    .groups.*.max_seconds:
      including: [default 5, 'null', number, string]
    .groups.*.on_limit:
      including: [default escalate, 'null', string, word backoff, word escalate]
    .groups.*.restart:
      including: [default permanent, 'null', string, word intrinsic, word permanent, word temporary, word transient]
    .groups.*.cooldown:
      including: ['null', string, word 0]
    .groups.*.depends_on:
      including: [array, boolean, 'null', number, string]
    .groups.*.after:
      including: [array, boolean, 'null', number, string]
    .supervisor:
      including: ['null', object]
    .supervisor.max_restarts:
      including: [default 3, integer, 'null', string]
    .supervisor.max_seconds:
      including: [default 5, 'null', number, string]
    .supervisor.on_limit:
      including: [default backoff, 'null', string, word backoff, word escalate]
    .supervisor.backoff:
      including: ['null', object]
    .supervisor.backoff.initial:
      including: [default 1s, 'null', string]
    .supervisor.backoff.max:
      including: [default 30s, 'null', string]
    .supervisor.backoff.reset_after:
      including: [default 10s, 'null', string, word 0]
    .supervisor.restart_scope:
      including: [default rest, 'null', string, word dependents, word rest]
    .logs:
      including: ['null', object, string, word none]
    .logs.max_size:
      including: [default 10MiB, integer, 'null', string]
    .logs.keep:
      including: [default 3, integer, 'null', string]
    .on_failure:
      including: [array, boolean, 'null', number, string]
nonsense: {exit: 2}
status --nonsense: {exit: 2}
status: {exit: 4}
init: {exit: 0}
init, again: {exit: 1}
status, again: {exit: 4}
down: {exit: 4}
