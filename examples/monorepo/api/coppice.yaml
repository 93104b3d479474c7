services:
  seed:
    description: Fills a database with a few people
    command: [python3, seed.py]
    ready: exit
    creates: data/people.db

  api:
    command: [python3, server.py]
    depends_on:
      seed: {}
      generate: {restart: false}    # a run that fails takes nothing down
    ports: {http: auto}
    ready: {http: "http://127.0.0.1:${COPPICE_PORT_API}/people"}
    health: {http: "http://127.0.0.1:${COPPICE_PORT_API}/people", interval: 2s}
    watch:
      paths: [., generated]    # what git ignores counts only if it is named
      ignore: [tests, coppice.yaml]
    stdin_open: true    # for breakpoint() and `coppice attach api`
    tty: true

  tests:
    description: For `coppice run tests`
    command: [python3, -m, unittest, discover, tests]
    depends_on: api
    ready: exit
    autostart: false
    env: {API_URL: "http://127.0.0.1:${COPPICE_PORT_API}"}
