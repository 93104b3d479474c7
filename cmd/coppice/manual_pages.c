/* The same pages in two notations: roff for man, and Markdown for docs/commands.md. */
#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "escape.h"
#include "help.h"
#include "manual.h"

struct term {
    const char *name, *meaning;
};

static const char introduction[] =
    "Coppice runs the services in coppice.yaml, which it looks for in the current folder and then in its "
    "parents. It starts each as soon as its dependencies are ready, and restarts what a crash affects, as an "
    "Erlang/OTP supervisor would.\n\n"
    "A stack is known by the path of its first file, or by --name, which then works from any folder. Of "
    "the commands on a stack only 'up', 'reload' and, while none is up, 'run' need the file, so the rest "
    "work while it is broken. A "
    "command that changes something returns when the change is complete or has failed.";

static const struct term exit_codes[] = {
    {"0", "Done"},
    {"1", "The operation failed"},
    {"2", "A bad file or bad usage"},
    {"3", "The root supervisor gave up"},
    {"4", "No stack is running"},
    {0},
};

static const struct term variables[] = {
    {"COPPICE_FILE", "The stack's files, separated by colons, where no --file is given"},
    {"COPPICE_STATE_DIR", "The folder for the stack's lock, socket, state, events and logs; it overrides "
                          "--file and --name in finding a stack"},
    {"XDG_STATE_HOME", "By default that folder is under coppice/ in this one, or in ~/.local/state"},
    {"COPPICE_CONTAINMENT", "If it is 'subreaper', 'up' uses no cgroups"},
    {"COPPICE_WEB_TOKEN", "The token that 'web' asks for, in place of a random one"},
    {"COPPICE_WEB_READ_TOKEN", "A second token for 'web', which can change nothing"},
    {"NO_COLOR", "If it is not empty, no output has colours"},
    {0},
};

static const struct escape roff_escapes[] = {
    {'\\', "\\e"},  {'-', "\\-"},   {'\'', "\\(aq"}, {'"', "\\(dq"},
    {'`', "\\(ga"}, {'~', "\\(ti"}, {'^', "\\(ha"},  {0},
};
static const struct escape markdown_escapes[] = {
    {'\\', "\\\\"}, {'<', "\\<"}, {'*', "\\*"}, {'|', "\\|"}, {'$', "\\$"}, {'~', "\\~"}, {0},
};
static const struct escape code_in_table_escapes[] = {{'|', "\\|"}, {0}};

static char *format_flag(const struct flag *flag)
{
    AUTO_FREE char *letter = flag->letter ? xasprintf("-%c, ", flag->letter) : xstrdup("");
    return xasprintf("%s--%s%s%s", letter, flag->name, flag->value ? " " : "",
                     flag->value ? flag->value : "");
}

static char *format_usage(const struct command *command)
{
    return xasprintf("coppice %s [OPTION...]%s%s", command->name, command->usage ? " " : "",
                     command->usage ? command->usage : "");
}

/* As in --help, a paragraph's line breaks are kept; one that has an indented line is a table or an example.
 */
static void add_paragraphs(struct text *out, const char *text,
                           void (*add)(struct text *, char *paragraph, bool is_preformatted))
{
    while (text && *text) {
        const char *end = strstr(text, "\n\n");
        AUTO_FREE char *paragraph = xasprintf("%.*s", (int)(end ? (size_t)(end - text) : strlen(text)), text);
        add(out, paragraph, paragraph[0] == ' ' || strstr(paragraph, "\n "));
        text = end ? end + 2 : NULL;
    }
}

static void roff_line(struct text *out, const char *line)
{
    text_add_string(out, line[0] == '.' ? "\\&" : "");
    add_escaped(out, line, roff_escapes);
    text_add_string(out, "\n");
}

static void roff_paragraph(struct text *out, char *paragraph, bool is_preformatted)
{
    text_add_string(out, is_preformatted ? ".PP\n.nf\n" : ".PP\n");
    for (const char *line; (line = strsep(&paragraph, "\n"));) {
        roff_line(out, line);
        text_add_string(out, paragraph && !is_preformatted ? ".br\n" : "");
    }
    text_add_string(out, is_preformatted ? ".fi\n" : "");
}

static void roff_terms(struct text *out, const struct term *terms)
{
    for (; terms->name; terms++) {
        text_add_string(out, ".TP\n.B ");
        roff_line(out, terms->name);
        roff_line(out, terms->meaning);
    }
}

static void roff_begin(struct text *out, const char *name, const char *summary, const char *usage)
{
    text_add_string(out, ".TH ");
    for (const char *at = name; *at; at++)
        text_printf(out, "%c", toupper(*at));
    text_printf(out,
                " 1 \"\" \"coppice " COPPICE_VERSION "\" \"Coppice Manual\"\n.nh\n.ad l\n.SH NAME\n%s \\- ",
                name);
    roff_line(out, summary);
    text_add_string(out, ".SH SYNOPSIS\n.B ");
    roff_line(out, usage);
    text_add_string(out, ".SH DESCRIPTION\n");
    AUTO_FREE char *sentence = xasprintf("%s.", summary);
    roff_line(out, sentence);
}

void manual_roff_overview(struct text *out)
{
    roff_begin(out, "coppice", "Run and supervise services that depend on each other",
               "coppice COMMAND [OPTION...] [ARGUMENT...]");
    add_paragraphs(out, introduction, roff_paragraph);
    text_add_string(out, ".SH COMMANDS\n");
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        text_printf(out, ".SS %s\n", section_titles[section]);
        for (const struct command *const *command = commands; *command; command++) {
            if ((*command)->section != section)
                continue;
            text_printf(out, ".TP\n.BR coppice\\-%s (1)\n", (*command)->name);
            roff_line(out, (*command)->summary);
        }
    }
    text_add_string(out, ".SH EXIT STATUS\n");
    roff_terms(out, exit_codes);
    text_add_string(out, ".SH ENVIRONMENT\n");
    roff_terms(out, variables);
    text_add_string(out, ".SH SEE ALSO\nUnder the prefix where coppice is installed: the whole manual in\n"
                         ".IR share/doc/coppice ,\nand stacks that run in\n.IR share/coppice/examples .\n");
}

void manual_roff_command(const struct command *command, struct text *out)
{
    AUTO_FREE char *name = xasprintf("coppice-%s", command->name), *usage = format_usage(command);
    roff_begin(out, name, command->summary, usage);
    add_paragraphs(out, command->details, roff_paragraph);
    text_add_string(out, ".SH OPTIONS\n");
    AUTO_ARRAY struct flag *flags = command_flags(command);
    EACH (flag, flags) {
        AUTO_FREE char *spelling = format_flag(&flag);
        roff_terms(out, (struct term[]){{spelling, flag.help}, {0}});
    }
    text_add_string(out, ".SH SEE ALSO\n.BR coppice (1)\n");
}

static void markdown_paragraph(struct text *out, char *paragraph, bool is_preformatted)
{
    if (is_preformatted) {
        text_printf(out, "\n```\n%s\n```\n", paragraph);
        return;
    }
    for (const char *line; (line = strsep(&paragraph, "\n"));) {
        text_add_string(out, "\n");
        add_escaped(out, line, markdown_escapes);
        text_add_string(out, "\n");
    }
}

static void markdown_terms(struct text *out, const struct term *terms)
{
    for (; terms->name; terms++) {
        text_add_string(out, "| `");
        add_escaped(out, terms->name, code_in_table_escapes);
        text_add_string(out, "` | ");
        add_escaped(out, terms->meaning, markdown_escapes);
        text_add_string(out, " |\n");
    }
}

static void markdown_command(const struct command *command, struct text *out)
{
    AUTO_FREE char *usage = format_usage(command), *summary = xasprintf("%s.", command->summary);
    text_printf(out, "\n## %s\n\n    %s\n", command->name, usage);
    add_paragraphs(out, summary, markdown_paragraph);
    add_paragraphs(out, command->details, markdown_paragraph);
    AUTO_ARRAY struct flag *flags = command_flags(command);
    (void)arrpop(flags); /* --help */
    text_add_string(out, arrlen(flags) ? "\n| Option | |\n| --- | --- |\n" : "");
    EACH (flag, flags) {
        AUTO_FREE char *spelling = format_flag(&flag);
        markdown_terms(out, (struct term[]){{spelling, flag.help}, {0}});
    }
}

void manual_markdown(struct text *out)
{
    text_add_string(
        out, "<!-- Written from the records in cmd/coppice. To refresh it: ./dev docs -->\n# Commands\n");
    add_paragraphs(out, introduction, markdown_paragraph);
    text_add_string(out, "\nEvery command has `--help`, and a manual page such as `man coppice-up`.\n");
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        text_printf(out, "\n| %s | |\n| --- | --- |\n", section_titles[section]);
        for (const struct command *const *command = commands; *command; command++) {
            if ((*command)->section != section)
                continue;
            text_printf(out, "| [`%s`](#%s) | ", (*command)->name, (*command)->name);
            add_escaped(out, (*command)->summary, markdown_escapes);
            text_add_string(out, " |\n");
        }
    }
    text_add_string(out, "\n| Exit code | |\n| --- | --- |\n");
    markdown_terms(out, exit_codes);
    text_add_string(out, "\n| Variable | |\n| --- | --- |\n");
    markdown_terms(out, variables);
    for (const struct command *const *command = commands; *command; command++)
        markdown_command(*command, out);
}
