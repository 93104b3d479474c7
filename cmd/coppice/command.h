/* A command is a constant record beside its code. Dispatch, help, completions and the manual pages all read
 * the one table in commands.c. */
#pragma once

#include <stdbool.h>

#include "base/exit_code.h"
#include "base/memory.h"
#include "base/quantity.h"
#include "fail.h"

/* What a word on the command line can be completed to. */
enum completion { COMPLETE_NOTHING, COMPLETE_SERVICE, COMPLETE_FILE, COMPLETE_FOLDER, COMPLETE_CHOICE };

struct flag {
    const char *name;  /* without the dashes; NULL ends a list */
    char letter;       /* or 0; takes precedence over a common flag's */
    const char *value; /* what help calls its value; NULL if it takes none; for a choice, "a|b|c" */
    enum completion completion;
    const char *help;
};

enum common_flag {
    WITH_FILE = 1 << 0,    /* -f, --file */
    WITH_NAME = 1 << 1,    /* --name */
    WITH_JSON = 1 << 2,    /* --json */
    WITH_NO_WAIT = 1 << 3, /* --no-wait */
    WITH_PROFILE = 1 << 4, /* --profile */
    ON_STACK = WITH_FILE | WITH_NAME,
};

enum section { SECTION_FILE, SECTION_STACK, SECTION_COUNT };
enum { ANY_NUMBER = -1 };

struct given_flag {
    const struct flag *flag;
    const char *value;
};

struct cli_args {
    const struct command *command;
    struct given_flag *flags; /* a growing array, in the order given */
    char **args;              /* ends with NULL */
    int arg_count;
    int args_before_dashes; /* all of them, if there is no "--" */
};

struct command {
    const char *name;
    const char *usage;   /* its arguments */
    const char *summary; /* one line */
    const char *details; /* paragraphs for --help and the manual page, or NULL */
    enum section section;
    unsigned common_flags;
    const struct flag *flags;
    int min_args, max_args;
    const char *verbs;                      /* "a|b|c" if the first argument is one of these */
    enum completion completion;             /* of the other arguments */
    int (*run)(const struct cli_args *cli); /* returns the exit code */
};

extern const struct command *const commands[]; /* ends with NULL */

/* Every flag that the command takes, common ones and --help included, as a growing array. */
struct flag *command_flags(const struct command *command);

bool flag_given(const struct cli_args *cli, const char *name);
/* The last value given, or NULL. */
const char *flag_value(const struct cli_args *cli, const char *name);
/* Every value given, as a growing array. */
const char **flag_values(const struct cli_args *cli, const char *name);

/* False, after saying why, if the value of a flag is no duration. */
bool flag_duration(const char *name, const char *value, millis *out);
