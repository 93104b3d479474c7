# A Python API, a Node front end, and code for both that is generated from one schema. See README.md.
include: [api/coppice.yaml, web/coppice.yaml]

supervisor:
  restart_scope: dependents

services:
  generate:
    description: Writes api/generated and web/generated from the schema
    command: [python3, schema/generate.py]
    ready: exit
    restart: temporary    # after a failure, wait for the next save
    watch: schema
