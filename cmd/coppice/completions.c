/* Each script knows the commands and their flags. For service names it passes the line to `coppice __names`.
 */
#include <string.h>

#include "base/containers.h"
#include "escape.h"
#include "manual.h"

static const struct escape choices_as_words[] = {{'|', " "}, {0}};

static const char bash_engine[] =
    "_coppice() {\n"
    "    local line=${COMP_LINE:0:COMP_POINT} words word command='' expected='' options_ended='' count=0\n"
    "    local flags='--file --name --help --version' verbs='' arguments=''\n"
    "    local -A values=([-f]=file [--file]=file [--name]=nothing)\n"
    "    # Bash splits words at = : and @ too, so the line is split again here, at spaces alone.\n"
    "    # shellcheck disable=SC2162 # A backslash does escape a space.\n"
    "    read -a words <<<\"${line}_\"\n"
    "    local current=${words[-1]%_}\n"
    "    for word in \"${words[@]:1:${#words[@]}-2}\"; do\n"
    "        if [[ $expected ]]; then expected=''\n"
    "        elif [[ $word == -- ]]; then options_ended=yes\n"
    "        elif [[ $word == -?* && ! $options_ended ]]; then expected=${values[$word]-}\n"
    "        elif [[ $command ]]; then count=$((count + 1))\n"
    "        else command=$word; _coppice_learn \"$command\"\n"
    "        fi\n"
    "    done\n"
    "    if [[ $expected ]]; then :\n"
    "    elif [[ $current == --?*=* ]]; then expected=${values[${current%%=*}]-} current=${current#*=}\n"
    "    elif [[ $current == -* && ! $options_ended ]]; then expected=\"words $flags\"\n"
    "    elif [[ ! $command || $command == help ]]; then expected=\"words $_coppice_commands\"\n"
    "    elif [[ $verbs ]] && ((count == 0)); then expected=\"words $verbs\"\n"
    "    else expected=$arguments\n"
    "    fi\n"
    "\n"
    "    COMPREPLY=()\n"
    "    case $expected in\n"
    "    file) compopt -o default ;;\n"
    "    folder) compopt -o dirnames ;;\n"
    "    service) expected=\"words $(xargs coppice __names -- <<<\"$COMP_LINE\" 2>/dev/null)\" ;;&\n"
    "    service | words*)\n"
    "        read -rd '' -a words <<<\"${expected#words }\"\n"
    "        local kept=${current%\"$2\"}\n"
    "        for word in \"${words[@]}\"; do\n"
    "            if [[ $word == \"$current\"* ]]; then COMPREPLY+=(\"${word#\"$kept\"}\"); fi\n"
    "        done\n"
    "        ;;\n"
    "    esac\n"
    "}\n"
    "\n"
    "complete -F _coppice coppice\n";

static void add_bash_kind(struct text *out, enum completion completion, const char *choices)
{
    static const char *const kinds[] = {[COMPLETE_NOTHING] = "nothing",
                                        [COMPLETE_SERVICE] = "service",
                                        [COMPLETE_FILE] = "file",
                                        [COMPLETE_FOLDER] = "folder",
                                        [COMPLETE_CHOICE] = "words "};
    text_printf(out, "'%s", kinds[completion]);
    add_escaped(out, completion == COMPLETE_CHOICE && choices ? choices : "", choices_as_words);
    text_add_string(out, "'");
}

static void add_bash_command(struct text *out, const struct command *command)
{
    AUTO_ARRAY struct flag *flags = command_flags(command);
    text_printf(out, "    %s)\n        flags='", command->name);
    EACH (flag, flags)
        text_printf(out, "%s--%s", flag_index ? " " : "", flag.name);
    text_add_string(out, "' verbs='");
    add_escaped(out, command->verbs ? command->verbs : "", choices_as_words);
    text_add_string(out, "' arguments=");
    add_bash_kind(out, command->completion, NULL);
    text_add_string(out, "\n        values=(");
    EACH (flag, flags) {
        if (flag.value) {
            text_printf(out, " [--%s]=", flag.name);
            add_bash_kind(out, flag.completion, flag.value);
        }
        if (flag.value && flag.letter) {
            text_printf(out, " [-%c]=", flag.letter);
            add_bash_kind(out, flag.completion, flag.value);
        }
    }
    text_add_string(out, " )\n        ;;\n");
}

void completions_bash(struct text *out)
{
    text_add_string(out, "# shellcheck shell=bash\n\n_coppice_commands='help");
    for (const struct command *const *command = commands; *command; command++)
        text_printf(out, " %s", (*command)->name);
    text_add_string(out, "'\n\n_coppice_learn() {\n    case $1 in\n");
    for (const struct command *const *command = commands; *command; command++)
        add_bash_command(out, *command);
    text_printf(out, "    esac\n}\n\n%s", bash_engine);
}

/* Inside single quotes, inside the brackets of a specification for _arguments. */
static const struct escape zsh_escapes[] = {{'\'', "'\\''"}, {'[', "\\["},   {']', "\\]"},
                                            {':', "\\:"},    {'\\', "\\\\"}, {0}};

static void add_zsh_action(struct text *out, enum completion completion, const char *label)
{
    static const char *const actions[] = {[COMPLETE_NOTHING] = " ",
                                          [COMPLETE_SERVICE] = "_coppice_names",
                                          [COMPLETE_FILE] = "_files",
                                          [COMPLETE_FOLDER] = "_files -/",
                                          [COMPLETE_CHOICE] = "("};
    text_add_string(out, ":");
    add_escaped(out, label, zsh_escapes);
    text_printf(out, ":%s", actions[completion]);
    if (completion == COMPLETE_CHOICE) {
        add_escaped(out, label, choices_as_words);
        text_add_string(out, ")");
    }
}

static void add_zsh_command(struct text *out, const struct command *command)
{
    AUTO_ARRAY struct flag *flags = command_flags(command);
    text_printf(out, "%s)\n    _arguments -s -S", command->name);
    EACH (flag, flags) {
        text_printf(out, " \\\n        %s", flag.value ? "\\*" : "");
        if (flag.letter)
            text_printf(out, "{-%c%s,", flag.letter, flag.value ? "+" : "");
        text_printf(out, "--%s%s%s'[", flag.name, flag.value ? "=" : "", flag.letter ? "}" : "");
        add_escaped(out, flag.help, zsh_escapes);
        text_add_string(out, "]");
        if (flag.value)
            add_zsh_action(out, flag.completion, flag.value);
        text_add_string(out, "'");
    }
    if (command->verbs) {
        text_add_string(out, " \\\n        '1");
        add_zsh_action(out, COMPLETE_CHOICE, command->verbs);
        text_add_string(out, "'");
    }
    if (command->completion != COMPLETE_NOTHING && command->completion != COMPLETE_CHOICE) {
        text_add_string(out, " \\\n        '*");
        add_zsh_action(out, command->completion, "argument");
        text_add_string(out, "'");
    }
    text_add_string(out, "\n    ;;\n");
}

void completions_zsh(struct text *out)
{
    text_add_string(out, "#compdef coppice\n\n"
                         "local curcontext=$curcontext state state_descr line\n"
                         "local -A opt_args\n"
                         "local -a whole_line=(${(Q)words}) subcommands=(\n");
    for (const struct command *const *command = commands; *command; command++) {
        text_printf(out, "    '%s:", (*command)->name);
        add_escaped(out, (*command)->summary, (struct escape[]){{'\'', "'\\''"}, {0}});
        text_add_string(out, "'\n");
    }
    text_add_string(
        out,
        ")\n\n"
        "_coppice_names() {\n"
        "    compadd \"$@\" -- ${(f)\"$(coppice __names -- $whole_line 2>/dev/null)\"}\n"
        "}\n\n"
        "_arguments -C '(- *)--help' '(- *)--version' \\*{-f+,--file=}':file:_files' '--name=:name: ' \\\n"
        "    '(-)1:command:{_describe command subcommands}' '(-)*::argument:->rest' && return\n"
        "[[ $state == rest ]] || return\n\n"
        "case $words[1] in\n"
        "help)\n    _describe command subcommands\n    ;;\n");
    for (const struct command *const *command = commands; *command; command++)
        add_zsh_command(out, *command);
    text_add_string(out, "esac\n");
}

static const char fish_engine[] =
    "# The words before the cursor, less the program and the flags that may come before the command.\n"
    "function __coppice_words\n"
    "    set -l words (commandline -opc)[2..]\n"
    "    while string match -q -- '-*' $words[1]\n"
    "        contains -- $words[1] -f --file --name; and set -e words[1]\n"
    "        set -e words[1]\n"
    "    end\n"
    "    string join \\n -- $words\n"
    "end\n\n"
    "function __coppice_in -a command\n"
    "    set -l words (__coppice_words)\n"
    "    test \"$words[1]\" = \"$command\"\n"
    "end\n\n"
    "function __coppice_names\n"
    "    coppice __names -- (commandline -op) 2>/dev/null\n"
    "end\n\n"
    "complete -c coppice -f\n"
    "complete -c coppice -n __coppice_in -l help\n"
    "complete -c coppice -n __coppice_in -l version\n"
    "complete -c coppice -n __coppice_in -l file -s f -rF\n"
    "complete -c coppice -n __coppice_in -l name -x\n";

static void add_fish_values(struct text *out, enum completion completion, const char *choices)
{
    static const char *const options[] = {[COMPLETE_NOTHING] = " -f",
                                          [COMPLETE_SERVICE] = " -fa '(__coppice_names)'",
                                          [COMPLETE_FILE] = " -F",
                                          [COMPLETE_FOLDER] = " -fa '(__fish_complete_directories)'",
                                          [COMPLETE_CHOICE] = " -fa '"};
    text_add_string(out, options[completion]);
    if (completion == COMPLETE_CHOICE) {
        add_escaped(out, choices ? choices : "", choices_as_words);
        text_add_string(out, "'");
    }
}

static void add_fish_description(struct text *out, const char *description)
{
    text_add_string(out, " -d '");
    add_escaped(out, description, (struct escape[]){{'\'', "\\'"}, {'\\', "\\\\"}, {0}});
    text_add_string(out, "'\n");
}

static void add_fish_command(struct text *out, const struct command *command)
{
    text_printf(out, "\ncomplete -c coppice -n '__coppice_in; or __coppice_in help' -a %s", command->name);
    add_fish_description(out, command->summary);
    AUTO_FREE char *within = xasprintf("complete -c coppice -n '__coppice_in %s", command->name);
    AUTO_ARRAY struct flag *flags = command_flags(command);
    EACH (flag, flags) {
        text_printf(out, "%s' -l %s%s", within, flag.name, flag.value ? " -r" : "");
        if (flag.letter)
            text_printf(out, " -s %c", flag.letter);
        add_fish_values(out, flag.completion, flag.value);
        add_fish_description(out, flag.help);
    }

    AUTO_TEXT struct text has_verb = {0};
    if (command->verbs) {
        text_add_string(&has_verb, "__fish_seen_subcommand_from ");
        add_escaped(&has_verb, command->verbs, choices_as_words);
        text_printf(out, "%s; and not %s'", within, has_verb.bytes);
        add_fish_values(out, COMPLETE_CHOICE, command->verbs);
        text_add_string(out, "\n");
    }
    text_printf(out, "%s%s%s'", within, command->verbs ? "; and " : "", text_string(&has_verb));
    add_fish_values(out, command->completion, NULL);
    text_add_string(out, "\n");
}

void completions_fish(struct text *out)
{
    text_add_string(out, fish_engine);
    for (const struct command *const *command = commands; *command; command++)
        add_fish_command(out, *command);
}
