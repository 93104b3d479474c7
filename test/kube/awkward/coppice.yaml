# Names and values that are legal here and not, as they stand, in Kubernetes or systemd.
name: 9_Lives.v2
x-run: &run {command: [sleep, infinity]}
defaults:
  env: {ANSWER: no, VERSION: 1.10, EMPTY: "", "NULL": "null", x-kept: 1}
services:
  my_db: {<<: *run, ports: [5432, 5433], env_file: "it's.env"}
  my-db: {<<: *run, ports: 5432, limits: {memory: 1.5GB, cpu: 0.25}, env: {TOKEN: "${AWKWARD_TOKEN}"}}
  MY.DB: {<<: *run, ports: 5432, after: [my_db, "no"]}
  "no": {command: "true", ready: exit}
  "1e3": {<<: *run, ports: "900${COPPICE_REPLICA}", replicas: 2, update: {monitor: 1d}}
  _: {<<: *run, ports: {Main_DB: 1, "9": 2}, shutdown: brutal_kill}
  a_name_that_is_much_longer_than_the_sixty_three_characters_of_a_label_1: {<<: *run, ports: 80}
  a_name_that_is_much_longer_than_the_sixty_three_characters_of_a_label_2:
    command: [printf, '%s 100% $(HOME) $${HOME} "a" ''b'' \', "two\nlines\n", "é 🌳 \L \t", " ", "~", "<<", "#", "- a: b"]
    ports: 80
    after: a_name_that_is_much_longer_than_the_sixty_three_characters_of_a_label_1
