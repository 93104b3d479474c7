# A stack with every kind of state that a supervisor leaves for the next.
logs: {max_size: 1KiB, keep: 9}
services:
  seed: {command: echo seeded >>journal, ready: exit, stop_command: echo torn down >>journal}
  db: {command: [sleep, infinity], depends_on: seed}
  api: {command: exec sleep infinity, depends_on: db, env: {MODE: "${KEPT_MODE:-plain}"}}
  worker: {command: [sleep, infinity], replicas: 2}
  session: {command: [sleep], template: true}
  held: {command: [sleep, infinity]}
  taken: {command: [sleep, infinity], depends_on: held}
  unselected: {command: [sleep, infinity], autostart: false}
  member: {command: [sleep, infinity]}
  talk:
    command: |
      trap 'echo again' USR1
      seq -f 'line %g' 40; printf 'caf\303\251\t"quoted"\n\nlast\n'
      while :; do sleep infinity & wait; done
  terminal:
    command: |
      trap 'echo again' USR1
      test -t 1 && echo on a terminal
      while :; do sleep infinity & wait; done
    tty: true
groups:
  pool: {children: member}
