#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "base/containers.h"
#include "base/hash.h"
#include "base/utf8.h"
#include "convert/export/definitions.h"
#include "convert/export/labels.h"
#include "convert/export/stop_time.h"

enum { LONGEST_STEM = 200, LONGEST_DESCRIPTION = 200 };

/* With systemd's own escapes, so that no two names become one. */
static char *unit_stem(const char *name)
{
    struct text stem = {0};
    for (const unsigned char *at = (const unsigned char *)name; *at; at++)
        text_printf(&stem, isalnum(*at) || strchr("_.-", *at) ? "%c" : "\\x%02x", *at);
    if (stem.length > LONGEST_STEM) {
        text_resize(&stem, LONGEST_STEM);
        text_printf(&stem, "-%016" PRIx64, hash_string(HASH_START, name));
    }
    return text_take(&stem);
}

/* A setting that takes no quotes, but knows specifiers. */
static void add_bare(struct text *unit, const char *text, size_t length)
{
    AUTO_TEXT struct text valid = {0};
    utf8_add_valid(&valid, text, length);
    for (const char *at = text_string(&valid); *at; at++)
        text_printf(unit, *at == '%' ? "%%%%" : "%c", iscntrl((unsigned char)*at) ? ' ' : *at);
}

/* `doubled` has the characters that the setting would otherwise expand. */
static void add_quoted(struct text *unit, const char *word, const char *doubled)
{
    bool is_plain = true;
    for (const char *at = word; *at; at++)
        is_plain &= isalnum((unsigned char)*at) || strchr("/_.-+", *at);
    text_add_string(unit, is_plain ? "" : "\"");
    for (const unsigned char *at = (const unsigned char *)word; *at; at++) {
        if (strchr(doubled, *at))
            text_printf(unit, "%c%c", *at, *at);
        else if (*at == '"' || *at == '\\')
            text_printf(unit, "\\%c", *at);
        else
            text_printf(unit, isprint(*at) ? "%c" : "\\x%02x", *at);
    }
    text_add_string(unit, is_plain ? "" : "\"");
}

static void add_word(struct text *unit, const char *word)
{
    add_quoted(unit, word, "%$");
}

static void add_command(struct text *unit, const char *setting, const char *verb, struct strings profiles,
                        const struct systemd_options *options)
{
    text_add_string(unit, setting);
    add_word(unit, options->program);
    text_printf(unit, " %s", verb);
    EACH (file, options->files) {
        text_add_string(unit, " -f ");
        add_word(unit, file);
    }
    if (options->name) {
        text_add_string(unit, " --name ");
        add_word(unit, options->name);
    }
    for (size_t i = 0; i < profiles.count; i++) {
        text_add_string(unit, " --profile ");
        add_word(unit, profiles.items[i]);
    }
    text_add_string(unit, "\n");
}

static void add_stop_timeout(struct text *unit, const struct spec *spec)
{
    AUTO_FREE int64_t *seconds = stop_seconds(spec, NULL);
    int64_t longest = 1;
    for (size_t i = 0; i < spec->count; i++)
        longest = seconds[i] > longest ? seconds[i] : longest;
    text_add_string(unit, "# The longest that the ordered stop can take.\n");
    if (longest > INT32_MAX)
        text_add_string(unit, "TimeoutStopSec=infinity\n");
    else
        text_printf(unit, "TimeoutStopSec=%" PRId64 "\n", longest);
}

static void add_environment(struct text *unit, const struct export_source *source, const char *name,
                            bool is_system)
{
    AUTO(arena_release) struct arena arena = {0};
    struct definitions definitions = definitions_index(source, &arena);
    struct variable *variables = NULL;
    for (int entry = UNSET; entry < (int)source->plan->spec->count; entry++)
        definitions_add_variables(&definitions, entry, &variables);

    const char *label = label_legalise(name, &arena);
    bool is_required = false;
    text_add_string(
        unit, "# Variables that the stack would get from your shell go here, a NAME=value on each line.\n");
    for (ptrdiff_t i = 0; i < shlen(variables); i++) {
        if (!variables[i].is_set || variable_is_builtin(variables[i].key))
            continue;
        is_required |= variables[i].is_required;
        text_printf(unit, "#   %s\n", variables[i].key);
        diag_warning(
            source->diag, variables[i].at,
            "%s comes from this environment, which the unit will not have; set it in %s/coppice/%s.env",
            variables[i].key, is_system ? "/etc" : "~/.config", label);
    }
    text_printf(unit, "EnvironmentFile=%s%%E/coppice/%s.env\n", is_required ? "" : "-", label);
    shfree(variables);
}

struct export_file *export_systemd(const struct export_source *source, const struct systemd_options *options)
{
    if (strpbrk(options->program, "$\"'\\\n\t"))
        diag_error(source->diag, (struct position){0},
                   "systemd cannot run a program whose path is %s; install coppice elsewhere",
                   options->program);

    const char *name = options->name ? options->name : export_name(source);
    AUTO_FREE char *stem = unit_stem(name);
    struct text unit = {0};
    text_printf(&unit, "# Save as %s/coppice-%s.service\n",
                options->run_as ? "/etc/systemd/system" : "~/.config/systemd/user", stem);
    text_add_string(&unit, "[Unit]\nDescription=The ");
    add_bare(&unit, name, strnlen(name, LONGEST_DESCRIPTION));
    text_add_string(&unit, " stack, run by coppice\n");
    if (options->run_as)
        text_add_string(&unit, "After=network.target\n");
    text_add_string(&unit, "StartLimitIntervalSec=0\n\n[Service]\nType=notify\n");
    if (options->run_as)
        text_printf(&unit, "User=%s\n", options->run_as);
    add_environment(&unit, source, name, options->run_as != NULL);
    if (options->state_variable) {
        text_add_string(&unit, "# So that your commands find the stack.\nEnvironment=");
        add_quoted(&unit, options->state_variable, "%");
        text_add_string(&unit, "\n");
    }
    text_add_string(&unit, "# Neither a service that cannot start nor a broken file takes the rest down.\n");
    add_command(&unit, "ExecStart=", "up --keep-going --last-good", options->profiles, options);
    add_command(&unit, "ExecReload=", "reload", (struct strings){0}, options);
    text_add_string(&unit, "# To limit the start, give services a ready_timeout.\n"
                           "TimeoutStartSec=infinity\n");
    add_stop_timeout(&unit, source->plan->spec);
    text_add_string(
        &unit, "# Exit code 2 is a file that has never been good, which a restart cannot mend.\n"
               "Restart=on-failure\n"
               "RestartPreventExitStatus=2\n"
               "RestartSec=1\n"
               "# Coppice stops its services itself, in order. If it is killed they run on, and the restart\n"
               "# adopts them; after any other end, whatever is left is stopped.\n"
               "KillMode=process\n");
    add_command(&unit,
                "ExecStopPost=-/bin/sh -c 'case $$SERVICE_RESULT in signal|core-dump) "
                "exec \"$$@\" --keep-services ;; *) exec \"$$@\" ;; esac' sh ",
                "down", (struct strings){0}, options);
    text_printf(&unit,
                "# A cgroup for each service, and one that runs out of memory is coppice's to restart.\n"
                "Delegate=yes\nOOMPolicy=continue\nTasksMax=infinity\n\n[Install]\nWantedBy=%s\n",
                options->run_as ? "multi-user.target" : "default.target");

    struct export_file *files = NULL;
    arrput(files, ((struct export_file){xasprintf("coppice-%s.service", stem), unit}));
    return files;
}
