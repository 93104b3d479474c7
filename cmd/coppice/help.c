#include "help.h"

#include <string.h>

#include "base/containers.h"
#include "base/text.h"

enum { WIDTH = 80, FLAG_COLUMN = 26 };

const char *const section_titles[SECTION_COUNT] = {
    [SECTION_FILE] = "Without running anything",
    [SECTION_STACK] = "On a stack",
};

/* Prints from column `indent` on, breaking lines between words. */
static void print_wrapped(const char *text, int indent, FILE *out)
{
    while (*text) {
        int length = (int)strcspn(text, "\n");
        const char *space = length > WIDTH - indent ? memrchr(text, ' ', WIDTH - indent + 1) : NULL;
        length = space ? (int)(space - text) : length;
        fprintf(out, "%.*s\n", length, text);
        text += length + (text[length] != '\0');
        fprintf(out, "%*s", *text ? indent : 0, "");
    }
}

void help_overview(FILE *out)
{
    fputs("Usage: coppice COMMAND [OPTION...] [ARGUMENT...]\n\n"
          "Runs the services in coppice.yaml, supervised as Erlang/OTP would.\n",
          out);
    for (enum section section = 0; section < SECTION_COUNT; section++) {
        fprintf(out, "\n%s:\n", section_titles[section]);
        for (const struct command *const *command = commands; *command; command++)
            if ((*command)->section == section)
                fprintf(out, "  %-11s%s\n", (*command)->name, (*command)->summary);
    }
    fputs("\n'coppice COMMAND --help' explains one; 'coppice --version' prints the version.\n"
          "Exit codes: 0 done, 1 failed, 2 a bad file or usage, 3 the root gave up,\n"
          "4 no stack is running.\n",
          out);
}

void help_command(const struct command *command, FILE *out)
{
    fprintf(out, "Usage: coppice %s [OPTION...]%s%s\n\n%s.\n", command->name, command->usage ? " " : "",
            command->usage ? command->usage : "", command->summary);
    if (command->details) {
        fputc('\n', out);
        print_wrapped(command->details, 0, out);
    }
    fputs("\nOptions:\n", out);
    AUTO_ARRAY struct flag *flags = command_flags(command);
    EACH (flag, flags) {
        int width = flag.letter ? fprintf(out, "  -%c, ", flag.letter) : fprintf(out, "      ");
        width += fprintf(out, "--%s %s", flag.name, flag.value ? flag.value : "");
        if (width >= FLAG_COLUMN - 1)
            fprintf(out, "\n%*s", FLAG_COLUMN, "");
        else
            fprintf(out, "%*s", FLAG_COLUMN - width, "");
        print_wrapped(flag.help, FLAG_COLUMN, out);
    }
}
