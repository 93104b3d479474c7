# Written by record.py from coppice 0.1.0.
plan --json:
  exit: 0
  out:
    order: [seed, db, cache, api, worker@1, worker@2, left, right, tick, once, fragile, watcher, member, leader, doomed, slow, patient, broken, sick]
    waves:
    - [seed, cache, right, tick, once, fragile, watcher, member, leader, doomed, slow, broken, sick]
    - [db, left, patient]
    - [api, worker@1, worker@2]
    tree:
      name: root
      strategy: one_for_one
      max_restarts: 9
      max_seconds: 3600
      children:
      - name: domain:seed
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: seed, restart: transient}
        - {name: db, restart: permanent}
        - name: branches:db
          strategy: one_for_one
          max_restarts: 9
          max_seconds: 3600
          children:
          - name: chain:cache
            strategy: rest_for_one
            max_restarts: 9
            max_seconds: 3600
            children:
            - {name: cache, restart: permanent}
            - {name: api, restart: permanent}
          - name: worker
            strategy: one_for_one
            max_restarts: 9
            max_seconds: 3600
            children:
            - {name: worker@1, restart: permanent}
            - {name: worker@2, restart: permanent}
      - name: domain:shared:left
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - name: shared:left
          strategy: one_for_all
          max_restarts: 9
          max_seconds: 3600
          children:
          - {name: left, restart: permanent}
          - {name: right, restart: permanent}
      - name: domain:session
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - name: session
          strategy: simple_one_for_one
          max_restarts: 9
          max_seconds: 3600
          children: []
      - name: domain:tick
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: tick, restart: permanent}
      - name: domain:once
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: once, restart: temporary}
      - name: domain:fragile
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: fragile, restart: permanent}
      - name: domain:watcher
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: watcher, restart: permanent}
      - name: domain:pool
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - name: pool
          strategy: rest_for_one
          max_restarts: 3
          max_seconds: 5
          children:
          - {name: member, restart: permanent}
      - name: domain:team
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - name: team
          strategy: one_for_one
          max_restarts: 3
          max_seconds: 5
          children:
          - {name: leader, restart: intrinsic}
      - name: domain:brittle
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - name: brittle
          strategy: one_for_one
          max_restarts: 0
          max_seconds: 5
          children:
          - {name: doomed, restart: permanent}
      - name: domain:slow
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: slow, restart: permanent}
        - {name: patient, restart: permanent}
      - name: domain:broken
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: broken, restart: temporary}
      - name: domain:sick
        strategy: rest_for_one
        max_restarts: 9
        max_seconds: 3600
        children:
        - {name: sick, restart: temporary}
impact --json:
  exit: 0
  out:
    ranking:
    - {name: seed, restarts: 6, collateral: 1}
    - {name: db, restarts: 5, collateral: 1}
    - {name: cache, restarts: 2, collateral: 0}
    - {name: left, restarts: 2, collateral: 1}
    - {name: right, restarts: 2, collateral: 1}
    - {name: slow, restarts: 2, collateral: 0}
    - {name: api, restarts: 1, collateral: 0}
    - {name: worker, restarts: 1, collateral: 0}
    - {name: fragile, restarts: 1, collateral: 0}
    - {name: watcher, restarts: 1, collateral: 0}
    - {name: member, restarts: 1, collateral: 0}
    - {name: leader, restarts: 1, collateral: 0}
    - {name: patient, restarts: 1, collateral: 0}
    - {name: session, restarts: 0, collateral: 0}
    - {name: tick, restarts: 0, collateral: 0}
    - {name: once, restarts: 0, collateral: 0}
    - {name: doomed, restarts: 0, collateral: 0}
    - {name: broken, restarts: 0, collateral: 0}
    - {name: sick, restarts: 0, collateral: 0}
    restarts: 26
    collateral: 4
impact db --json:
  exit: 0
  out:
    restarts: [db, api, worker@1, worker@2, cache]
    collateral: [cache]
    stops: []
    reasons: {db: <str>, api: <str>, worker@1: <str>, worker@2: <str>, cache: <str>}
impact left --json:
  exit: 0
  out:
    restarts: [left, right]
    collateral: [right]
    stops: []
    reasons: {left: <str>, right: <str>}
impact doomed --json:
  exit: 0
  out:
    restarts: []
    collateral: []
    stops: [doomed]
    reasons: {doomed: <str>}
graph --json:
  exit: 0
  out:
    nodes:
    - {name: 'domain:seed', kind: domain}
    - {name: seed, kind: service, in: 'domain:seed'}
    - {name: db, kind: service, in: 'domain:seed'}
    - {name: cache, kind: service, in: 'domain:seed'}
    - {name: api, kind: service, in: 'domain:seed'}
    - {name: worker, kind: pool, in: 'domain:seed'}
    - {name: 'domain:shared:left', kind: domain}
    - {name: 'shared:left', kind: shared, in: 'domain:shared:left'}
    - {name: left, kind: service, in: 'shared:left'}
    - {name: right, kind: service, in: 'shared:left'}
    - {name: 'domain:session', kind: domain}
    - {name: session, kind: pool, in: 'domain:session'}
    - {name: 'domain:tick', kind: domain}
    - {name: tick, kind: service, in: 'domain:tick'}
    - {name: 'domain:once', kind: domain}
    - {name: once, kind: service, in: 'domain:once'}
    - {name: 'domain:fragile', kind: domain}
    - {name: fragile, kind: service, in: 'domain:fragile'}
    - {name: 'domain:watcher', kind: domain}
    - {name: watcher, kind: service, in: 'domain:watcher'}
    - {name: 'domain:pool', kind: domain}
    - {name: pool, kind: group, in: 'domain:pool'}
    - {name: member, kind: service, in: pool}
    - {name: 'domain:team', kind: domain}
    - {name: team, kind: group, in: 'domain:team'}
    - {name: leader, kind: service, in: team}
    - {name: 'domain:brittle', kind: domain}
    - {name: brittle, kind: group, in: 'domain:brittle'}
    - {name: doomed, kind: service, in: brittle}
    - {name: 'domain:slow', kind: domain}
    - {name: slow, kind: service, in: 'domain:slow'}
    - {name: patient, kind: service, in: 'domain:slow'}
    - {name: 'domain:broken', kind: domain}
    - {name: broken, kind: service, in: 'domain:broken'}
    - {name: 'domain:sick', kind: domain}
    - {name: sick, kind: service, in: 'domain:sick'}
    edges:
    - {from: db, to: seed, kind: depends_on}
    - {from: api, to: db, kind: depends_on}
    - {from: api, to: cache, kind: depends_on}
    - {from: worker, to: db, kind: depends_on}
    - {from: left, to: cache, kind: after}
    - {from: patient, to: slow, kind: depends_on}
    - {from: left, to: right, kind: shares_state_with}
graph --tree --json:
  exit: 0
  out:
    nodes:
    - {name: root, kind: root}
    - {name: 'domain:seed', kind: domain}
    - {name: seed, kind: service}
    - {name: db, kind: service}
    - {name: 'branches:db', kind: branches}
    - {name: 'chain:cache', kind: chain}
    - {name: cache, kind: service}
    - {name: api, kind: service}
    - {name: worker, kind: pool}
    - {name: 'domain:shared:left', kind: domain}
    - {name: 'shared:left', kind: shared}
    - {name: left, kind: service}
    - {name: right, kind: service}
    - {name: 'domain:session', kind: domain}
    - {name: session, kind: pool}
    - {name: 'domain:tick', kind: domain}
    - {name: tick, kind: service}
    - {name: 'domain:once', kind: domain}
    - {name: once, kind: service}
    - {name: 'domain:fragile', kind: domain}
    - {name: fragile, kind: service}
    - {name: 'domain:watcher', kind: domain}
    - {name: watcher, kind: service}
    - {name: 'domain:pool', kind: domain}
    - {name: pool, kind: group}
    - {name: member, kind: service}
    - {name: 'domain:team', kind: domain}
    - {name: team, kind: group}
    - {name: leader, kind: service}
    - {name: 'domain:brittle', kind: domain}
    - {name: brittle, kind: group}
    - {name: doomed, kind: service}
    - {name: 'domain:slow', kind: domain}
    - {name: slow, kind: service}
    - {name: patient, kind: service}
    - {name: 'domain:broken', kind: domain}
    - {name: broken, kind: service}
    - {name: 'domain:sick', kind: domain}
    - {name: sick, kind: service}
    edges:
    - {from: root, to: 'domain:seed', kind: contains}
    - {from: root, to: 'domain:shared:left', kind: contains}
    - {from: root, to: 'domain:session', kind: contains}
    - {from: root, to: 'domain:tick', kind: contains}
    - {from: root, to: 'domain:once', kind: contains}
    - {from: root, to: 'domain:fragile', kind: contains}
    - {from: root, to: 'domain:watcher', kind: contains}
    - {from: root, to: 'domain:pool', kind: contains}
    - {from: root, to: 'domain:team', kind: contains}
    - {from: root, to: 'domain:brittle', kind: contains}
    - {from: root, to: 'domain:slow', kind: contains}
    - {from: root, to: 'domain:broken', kind: contains}
    - {from: root, to: 'domain:sick', kind: contains}
    - {from: 'domain:seed', to: seed, kind: contains}
    - {from: 'domain:seed', to: db, kind: contains}
    - {from: 'domain:seed', to: 'branches:db', kind: contains}
    - {from: 'branches:db', to: 'chain:cache', kind: contains}
    - {from: 'branches:db', to: worker, kind: contains}
    - {from: 'chain:cache', to: cache, kind: contains}
    - {from: 'chain:cache', to: api, kind: contains}
    - {from: 'domain:shared:left', to: 'shared:left', kind: contains}
    - {from: 'shared:left', to: left, kind: contains}
    - {from: 'shared:left', to: right, kind: contains}
    - {from: 'domain:session', to: session, kind: contains}
    - {from: 'domain:tick', to: tick, kind: contains}
    - {from: 'domain:once', to: once, kind: contains}
    - {from: 'domain:fragile', to: fragile, kind: contains}
    - {from: 'domain:watcher', to: watcher, kind: contains}
    - {from: 'domain:pool', to: pool, kind: contains}
    - {from: pool, to: member, kind: contains}
    - {from: 'domain:team', to: team, kind: contains}
    - {from: team, to: leader, kind: contains}
    - {from: 'domain:brittle', to: brittle, kind: contains}
    - {from: brittle, to: doomed, kind: contains}
    - {from: 'domain:slow', to: slow, kind: contains}
    - {from: 'domain:slow', to: patient, kind: contains}
    - {from: 'domain:broken', to: broken, kind: contains}
    - {from: 'domain:sick', to: sick, kind: contains}
why api seed --json:
  exit: 0
  out:
    chain: [api, db, seed]
    edges:
    - {from: api, to: db, kind: depends_on, file: coppice.yaml, line: 11}
    - {from: db, to: seed, kind: depends_on, file: coppice.yaml, line: 9}
why seed api: {exit: 1}
simulate --crash db --crash fragile@1s --crash doomed@2s --exit leader@3s --crash once@4s --json:
  exit: 0
  out:
    events:
    - {time_ms: 0, event: exited, name: db, message: <str>, reason: crash}
    - {time_ms: 0, event: restarting, name: db, message: <str>, supervisor: 'domain:seed'}
    - {time_ms: 0, event: stopped, name: api, message: <str>}
    - {time_ms: 0, event: stopped, name: worker@1, message: <str>}
    - {time_ms: 0, event: stopped, name: worker@2, message: <str>}
    - {time_ms: 0, event: stopped, name: cache, message: <str>}
    - {time_ms: 0, event: started, name: db, message: <str>}
    - {time_ms: 0, event: started, name: cache, message: <str>}
    - {time_ms: 0, event: started, name: api, message: <str>}
    - {time_ms: 0, event: started, name: worker@1, message: <str>}
    - {time_ms: 0, event: started, name: worker@2, message: <str>}
    - {time_ms: 1000, event: exited, name: fragile, message: <str>, reason: crash}
    - {time_ms: 1000, event: backoff, name: fragile, message: <str>, supervisor: 'domain:fragile', delay_ms: 3600000}
    - {time_ms: 2000, event: exited, name: doomed, message: <str>, reason: crash}
    - {time_ms: 2000, event: gave_up, name: brittle, message: <str>, child: doomed}
    - {time_ms: 3000, event: exited, name: leader, message: <str>, reason: normal}
    - {time_ms: 3000, event: ended, name: team, message: <str>, child: leader}
    - {time_ms: 4000, event: exited, name: once, message: <str>, reason: crash}
    - {time_ms: 3601000, event: started, name: fragile, message: <str>}
    services:
    - {name: seed, state: done, restarts: 0}
    - {name: db, state: running, restarts: 1}
    - {name: cache, state: running, restarts: 1}
    - {name: api, state: running, restarts: 1}
    - {name: worker@1, state: running, restarts: 1}
    - {name: worker@2, state: running, restarts: 1}
    - {name: left, state: running, restarts: 0}
    - {name: right, state: running, restarts: 0}
    - {name: tick, state: running, restarts: 0}
    - {name: once, state: failed, restarts: 0}
    - {name: fragile, state: running, restarts: 1}
    - {name: watcher, state: running, restarts: 0}
    - {name: member, state: running, restarts: 0}
    - {name: leader, state: done, restarts: 0}
    - {name: doomed, state: failed, restarts: 0}
    - {name: slow, state: stopped, restarts: 0}
    - {name: patient, state: stopped, restarts: 0}
    - {name: broken, state: stopped, restarts: 0}
    - {name: sick, state: stopped, restarts: 0}
    gave_up: false
graph --format dot --all-edges: {exit: 0, out: digraph}
graph --format mermaid: {exit: 0}
export systemd --user: {exit: 0}
export systemd --run-as nobody: {exit: 0}
plan -f every-key.yaml --json:
  exit: 0
  out:
    order: [tick, tock, init, db, api, work@1, work@2, work@3]
    waves:
    - [tick, tock, work@1, work@2, work@3]
    - [init]
    - [db]
    - [api]
    tree:
      name: root
      strategy: one_for_one
      max_restarts: 3
      max_seconds: 0.5
      children:
      - name: domain:shared:tick
        strategy: rest_for_one
        max_restarts: 3
        max_seconds: 0.5
        children:
        - name: shared:tick
          strategy: one_for_all
          max_restarts: 3
          max_seconds: 0.5
          children:
          - {name: tick, restart: temporary}
          - {name: tock, restart: permanent}
        - name: outer
          strategy: one_for_one
          max_restarts: 3
          max_seconds: 5
          children:
          - name: inner
            strategy: rest_for_one
            max_restarts: 3
            max_seconds: 5
            children:
            - {name: init, restart: transient}
            - {name: db, restart: permanent}
      - name: domain:api
        strategy: rest_for_one
        max_restarts: 3
        max_seconds: 0.5
        children:
        - {name: api, restart: permanent}
      - name: domain:work
        strategy: rest_for_one
        max_restarts: 3
        max_seconds: 0.5
        children:
        - name: work
          strategy: one_for_one
          max_restarts: 3
          max_seconds: 0.5
          children:
          - {name: work@1, restart: permanent}
          - {name: work@2, restart: permanent}
          - {name: work@3, restart: permanent}
      - name: domain:pool
        strategy: rest_for_one
        max_restarts: 3
        max_seconds: 0.5
        children:
        - name: pool
          strategy: simple_one_for_one
          max_restarts: 3
          max_seconds: 0.5
          children: []
check --json:
  exit: 0
  out:
    ok: true
    errors: 0
    warnings: 2
    findings:
      including:
      - {severity: note, file: coppice.yaml, line: 9, column: 3, message: <str>}
      - {severity: warning, file: coppice.yaml, line: 10, column: 3, message: <str>}
      - {severity: warning, file: coppice.yaml, line: 9, column: 3, message: <str>}
check --json -f bad.yaml:
  exit: 2
  out:
    ok: false
    errors: 1
    warnings: 0
    findings:
      including:
      - {severity: error, file: bad.yaml, line: 1, column: 40, message: <str>}
check --json -f missing.yaml:
  exit: 2
  out:
    ok: false
    errors: 1
    warnings: 0
    findings:
      including:
      - {severity: error, file: missing.yaml, line: null, column: null, message: <str>}
check --json -f ok.yaml --host --strict:
  exit: 2
  out:
    ok: false
    errors: 2
    warnings: 0
    findings:
      including:
      - {severity: error, file: ok.yaml, line: 1, column: 12, message: <str>}
      - {severity: error, file: ok.yaml, line: 1, column: 57, message: <str>}
simulate -f ok.yaml -f overlay.yaml --crash a --json:
  exit: 0
  out:
    events:
    - {time_ms: 0, event: exited, name: a, message: <str>, reason: crash}
    - {time_ms: 0, event: gave_up, name: 'domain:a', message: <str>, child: a}
    - {time_ms: 0, event: gave_up, name: root, message: <str>, child: 'domain:a'}
    - {time_ms: 0, event: shutdown, message: <str>}
    - {time_ms: 0, event: stopped, name: b, message: <str>}
    services:
    - {name: a, state: stopped, restarts: 0}
    - {name: b, state: stopped, restarts: 0}
    gave_up: true
export kubernetes -f ok.yaml --image shop --namespace shop --replicas b=2 --workdir /srv:
  exit: 0
  out:
    including:
    - [ConfigMap, stack-a]
    - [ConfigMap, stack-b]
    - [Deployment, stack-a]
    - [Deployment, stack-b]
    - [Service, stack-a]
import Procfile:
  exit: 0
  out: [web]
import compose.yaml:
  exit: 0
  out: [web]
import process-compose.yaml:
  exit: 0
  out: [web]
import supervisord.conf:
  exit: 0
  out: [web]
