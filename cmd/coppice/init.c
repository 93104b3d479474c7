#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/file.h"
#include "command.h"
#include "schema.h"

#define SCHEMA_FILE "coppice.schema.json"

static const char starter[] =
    "# yaml-language-server: $schema=" SCHEMA_FILE "\n"
    "#\n"
    "#   coppice check           find mistakes in this file\n"
    "#   coppice plan            show its supervision tree\n"
    "#   coppice up              run it; Ctrl-C stops it\n"
    "#   coppice signal db KILL  from another terminal: crash db, and watch app restart with it\n"
    "\n"
    "supervisor:\n"
    "  # A crash restarts only what depends on it. The default, rest, can restart other services too.\n"
    "  restart_scope: dependents\n"
    "\n"
    "services:\n"
    "  db:\n"
    "    # A string is run by /bin/sh. A list, such as [postgres, -D, data], is executed directly.\n"
    "    command: echo accepting connections; while sleep 60; do :; done\n"
    "    # Or: notify, {tcp: 5432}, {http: URL}, {exec: COMMAND}, {file: PATH}\n"
    "    ready: {log: accepting connections}\n"
    "\n"
    "  migrate:\n"
    "    command: echo the schema is up to date\n"
    "    depends_on: [db]\n"
    "    ready: exit # a job: ready once it has exited normally\n"
    "\n"
    "  app:\n"
    "    command: while echo \"$GREETING\"; do sleep 5; done\n"
    "    depends_on: [migrate]\n"
    "    env:\n"
    "      GREETING: hello, ${USER:-world}\n";

/* Never replaces a file, and leaves none behind that is half written. */
static int create(const char *path, const char *contents)
{
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0)
        return -errno;
    int error = file_write_all(fd, contents, strlen(contents));
    if (error)
        unlink(path);
    return error;
}

static int init_run(const struct cli_args *cli)
{
    const char *path = flag_value(cli, "file");
    if (!path) /* coppice.yaml would hide a coppice.yml */
        path = access("coppice.yml", F_OK) == 0 ? "coppice.yml" : "coppice.yaml";
    int error = create(path, starter);
    if (error == -EEXIST)
        return fail(EXIT_FAILED, "%s already exists, and is left as it is", path);
    if (error)
        return fail(EXIT_FAILED, "cannot write %s: %s", path, strerror(-error));
    printf("wrote %s\n", path);

    AUTO_FREE char *schema_path = xasprintf("%.*s" SCHEMA_FILE, (int)(basename(path) - path), path);
    AUTO_TEXT struct text schema = {0};
    schema_write(&schema);
    error = create(schema_path, schema.bytes);
    if (error && error != -EEXIST)
        return fail(EXIT_FAILED, "cannot write %s: %s", schema_path, strerror(-error));
    if (!error)
        printf("wrote %s, for your editor\n", schema_path);
    return EXIT_DONE;
}

static const struct flag init_flags[] = {
    {"file", 'f', "FILE", COMPLETE_FILE, "Write this file in place of coppice.yaml"},
    {0},
};

const struct command command_init = {
    .name = "init",
    .summary = "Write a starter file that runs as it is",
    .details = "Writes coppice.yaml, and beside it " SCHEMA_FILE ", from which editors complete and check "
               "keys. No file is ever overwritten.",
    .section = SECTION_FILE,
    .flags = init_flags,
    .run = init_run,
};
