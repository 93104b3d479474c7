#include <strings.h>
#include <sys/stat.h>

#include "base/containers.h"
#include "diff_print.h"
#include "load.h"
#include "review/crashes.h"

enum { FIRST_PLACEHOLDER = 1024 };

/* A reload keeps each automatic port, so both files must get the same number for it. */
struct placeholder {
    char *key; /* the port's owner */
    int value;
};

static int choose_placeholder(void *context, const char *owner, int recorded)
{
    (void)recorded;
    struct placeholder **chosen = context;
    int next = LAST_PORT - (int)(shlen(*chosen) % (LAST_PORT - FIRST_PLACEHOLDER));
    if (shgeti(*chosen, owner) < 0)
        shput(*chosen, owner, next);
    return shget(*chosen, owner);
}

static void placeholders_release(struct placeholder **chosen)
{
    shfree(*chosen);
}

static bool is_regular_file(const char *path)
{
    struct stat about;
    return stat(path, &about) == 0 && S_ISREG(about.st_mode);
}

/* Only NEW must have the profiles that are asked for: it may be what adds them. */
static int load_one(const struct cli_args *cli, bool is_new, struct placeholder **ports, struct stack *out)
{
    const char *old = cli->args[0], *new = cli->args[1];
    struct inputs *inputs = load_inputs_of(cli, (const char *[]){is_new ? new : old, NULL});
    inputs_stand_in(inputs, is_regular_file(new) ? new : is_regular_file(old) ? old : "coppice.yaml");
    inputs_set_port_source(inputs, (struct port_source){choose_placeholder, ports});
    AUTO(diag_release) struct diag diag = {0};
    bool is_valid =
        is_new ? load_from_inputs(cli, inputs, out, &diag) == EXIT_DONE : stack_load(inputs, out, &diag) == 0;
    inputs_free(inputs);
    if (!is_valid) {
        print_findings(&diag);
        return EXIT_USAGE;
    }
    return crashes_fit(out->plan, CRASHES_MAX_SERVICES)
               ? EXIT_DONE
               : fail(EXIT_USAGE, "'diff' takes files of " CRASHES_LIMIT);
}

static int run(const struct cli_args *cli)
{
    const char *format = flag_value(cli, "format");
    bool is_markdown = format && strcasecmp(format, "markdown") == 0;
    if (format && flag_given(cli, "json"))
        return fail(EXIT_USAGE, "give either --format or --json");
    if (format && !is_markdown && strcasecmp(format, "text") != 0)
        return fail(EXIT_USAGE, "unknown format '%s'; use text or markdown", format);

    AUTO(placeholders_release) struct placeholder *ports = NULL;
    sh_new_strdup(ports);
    AUTO(stack_release) struct stack old = {0}, new = {0};
    int code = load_one(cli, false, &ports, &old);
    code = code ? code : load_one(cli, true, &ports, &new);
    if (code)
        return code;
    AUTO(diff_release) struct diff diff = diff_plans(old.plan, new.plan);
    if (flag_given(cli, "json"))
        diff_print_json(&diff, old.spec, new.spec);
    else
        diff_print(&diff, is_markdown);
    return EXIT_DONE;
}

const struct command command_diff = {
    .name = "diff",
    .usage = "OLD NEW",
    .summary = "Compare two files: what a reload, and each crash, would restart",
    .details =
        "Lists the services and edges that come and go, the settings and keys that change, what a reload "
        "from OLD to NEW "
        "would do, and whose crash would now restart more or less, or leave more down. Nothing is run, and "
        "no value is shown. "
        "Exits 0 whether or not they differ.\n\n"
        "OLD is read as if it stood in the place of NEW. What it includes, and its dotenv files, are taken "
        "from beside OLD if they are there, and otherwise from beside NEW.",
    .section = SECTION_FILE,
    .common_flags = WITH_PROFILE | WITH_JSON,
    .flags = (const struct flag[]){{.name = "format",
                                    .value = "text|markdown",
                                    .completion = COMPLETE_CHOICE,
                                    .help = "Markdown suits a pull request"},
                                   {0}},
    .min_args = 2,
    .max_args = 2,
    .completion = COMPLETE_FILE,
    .run = run,
};
