#include <errno.h>
#include <getopt.h>
#include <string.h>
#include <unistd.h>

#include "base/containers.h"
#include "base/suggest.h"
#include "base/text.h"
#include "help.h"
#include "proc/replace.h"
#include "run/run.h"

enum { FIRST_LONG_OPTION = 256 };

extern const struct command command_manual, command_names, command_check_handover;
/* For the build, the completions and `upgrade`. No help lists them. Some read the table of commands, so they
 * are not in it. */
static const struct command *const hidden_commands[] = {&command_manual, &command_names,
                                                        &command_check_handover, NULL};

static const struct command *find_command(const char *name)
{
    for (const struct command *const *command = hidden_commands; *command; command++)
        if (strcmp((*command)->name, name) == 0)
            return *command;

    struct suggestion nearest = {.typed = name};
    for (const struct command *const *command = commands; *command; command++) {
        if (strcmp((*command)->name, name) == 0)
            return *command;
        suggestion_offer(&nearest, (*command)->name);
    }
    if (strcmp(name, "ps") == 0)
        nearest.best = "status";
    else if (strcmp(name, "exec") == 0)
        nearest.best = "run";
    if (nearest.best)
        fail(EXIT_USAGE, "unknown command '%s'; did you mean '%s'?", name, nearest.best);
    else
        fail(EXIT_USAGE, "unknown command '%s'; see 'coppice --help'", name);
    return NULL;
}

static bool parse_flags(int argc, char **argv, struct flag *flags, struct cli_args *cli)
{
    AUTO_ARRAY struct option *options = NULL;
    AUTO_TEXT struct text letters = {0};
    EACH (flag, flags) {
        arrput(options,
               ((struct option){flag.name, flag.value != NULL, NULL, FIRST_LONG_OPTION + flag_index}));
        if (flag.letter)
            text_printf(&letters, "%c%s", flag.letter, flag.value ? ":" : "");
    }
    arrput(options, (struct option){0});

    opterr = !fail_is_in_json();
    int after_dashes = 0;
    for (int index = argc - 1; index > 0; index--)
        if (strcmp(argv[index], "--") == 0)
            after_dashes = argc - 1 - index;
    for (int found; (found = getopt_long(argc, argv, text_string(&letters), options, NULL)) != -1;) {
        if (found == '?' && fail_is_in_json())
            fail(EXIT_USAGE,
                 "the option '%s' is unknown, or its value is missing or not wanted; see 'coppice %s --help'",
                 optopt && optopt < FIRST_LONG_OPTION ? (char[]){'-', (char)optopt, 0} : argv[optind - 1],
                 cli->command->name);
        else if (found == '?')
            fail(EXIT_USAGE, "see 'coppice %s --help'", cli->command->name);
        if (found == '?')
            return false;
        EACH (flag, flags)
            if (found == flag.letter || found == FIRST_LONG_OPTION + flag_index)
                arrput(cli->flags, ((struct given_flag){&flags[flag_index], optarg}));
    }
    cli->args = argv + optind;
    cli->arg_count = argc - optind;
    cli->args_before_dashes = cli->arg_count - after_dashes;
    return true;
}

static int run_command(const struct command *command, int argc, char **argv)
{
    AUTO_ARRAY struct flag *flags = command_flags(command);
    struct cli_args cli = {.command = command};
    bool parsed = parse_flags(argc, argv, flags, &cli);
    AUTO_ARRAY __attribute__((unused)) struct given_flag *given = cli.flags;

    if (!parsed)
        return EXIT_USAGE;
    if (flag_given(&cli, "json")) /* perhaps abbreviated */
        fail_in_json();
    if (flag_given(&cli, "help")) {
        help_command(command, stdout);
        return EXIT_DONE;
    }
    if (cli.arg_count && !command->max_args)
        return fail(EXIT_USAGE, "'%s' takes no arguments%s", command->name,
                    access(cli.args[0], F_OK) == 0 ? "; name a file with -f" : "");
    if (cli.arg_count < command->min_args ||
        (command->max_args != ANY_NUMBER && cli.arg_count > command->max_args))
        return fail(EXIT_USAGE, "usage: coppice %s [OPTION...] %s", command->name,
                    command->usage ? command->usage : "");
    return command->run(&cli);
}

/* --file and --name may come before the command as well as after it. */
static int find_command_word(int argc, char **argv)
{
    int at = 1;
    while (at < argc && argv[at][0] == '-') {
        bool has_value =
            !strcmp(argv[at], "-f") || !strcmp(argv[at], "--file") || !strcmp(argv[at], "--name");
        at += has_value ? 2 : 1;
    }
    return at;
}

static int dispatch(int argc, char **argv)
{
    const char *first = argc > 1 ? argv[1] : "";
    if (!strcmp(first, "--version") || !strcmp(first, "-V") || !strcmp(first, "version")) {
        puts("coppice " COPPICE_VERSION);
        return EXIT_DONE;
    }
    if (!strcmp(first, "--help") || !strcmp(first, "-h") || !strcmp(first, "help")) {
        const struct command *command = argc > 2 ? find_command(argv[2]) : NULL;
        if (command)
            help_command(command, stdout);
        else if (argc <= 2)
            help_overview(stdout);
        return command || argc <= 2 ? EXIT_DONE : EXIT_USAGE;
    }

    int at = find_command_word(argc, argv);
    if (at >= argc) {
        help_overview(stderr);
        return EXIT_USAGE;
    }
    const struct command *command = find_command(argv[at]);
    if (!command)
        return EXIT_USAGE;
    AUTO_ARRAY char **words = NULL;
    arrput(words, "coppice");
    for (int i = 1; i <= argc; i++)
        if (i != at)
            arrput(words, argv[i]);
    return run_command(command, argc - 1, words);
}

int main(int argc, char **argv)
{
    int state_fd = replace_state_fd();
    if (state_fd >= 0)
        return run_take_over(state_fd);
    /* Before parsing, whose errors are JSON too. */
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++)
        if (strcmp(argv[i], "--json") == 0)
            fail_in_json();
    int code = dispatch(argc, argv);
    if ((fflush(stdout) == EOF || ferror(stdout)) && code == EXIT_DONE)
        return fail(EXIT_FAILED, "cannot write the output: %s", strerror(errno));
    return code;
}
