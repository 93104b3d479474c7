# Stand-ins for a small web application. ./show plays this by itself; or try:
#
#   coppice impact db        what would a crash of db restart?
#   coppice signal db KILL   find out
name: demo

defaults:
  ready: {log: ^ready$}

services:
  db:
    command: [./pretend, recovering the journal]
  migrate:
    command: echo the schema is up to date
    depends_on: db
    ready: exit
  api:
    command: [./pretend, connecting to db]
    env: {VERSION: 1}
    update: {order: start_first, monitor: 10s}
    depends_on: migrate
  worker:
    command: [./pretend, subscribing to the queue]
    depends_on: migrate
  proxy:
    command: [./pretend, resolving api]
    depends_on: api
  mailer:
    command: [./pretend, loading templates]
