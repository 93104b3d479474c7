#include <jansson.h>
#include <stdio.h>

#include "ask.h"
#include "base/containers.h"
#include "control/protocol.h"
#include "load.h"
#include "plan/lint.h"
#include "review/collateral.h"
#include "review/rules.h"

static void make_warnings_errors(struct diag *diag)
{
    for (ptrdiff_t i = 0; i < arrlen(diag->findings); i++)
        if (diag->findings[i].severity == SEVERITY_WARNING)
            diag->findings[i].severity = SEVERITY_ERROR;
    diag->errors += diag->warnings;
    diag->warnings = 0;
}

static json_t *number_or_null(uint32_t number)
{
    return number ? json_integer(number) : json_null();
}

static void print_json(const struct diag *diag)
{
    json_t *findings = json_array();
    EACH (finding, diag->findings) {
        json_t *item = json_pack("{s:s, s:o, s:o, s:o, s:s}", "severity", severity_names[finding.severity],
                                 "file", json_text(finding.at.file), "line", number_or_null(finding.at.line),
                                 "column", number_or_null(finding.at.column), "message", finding.message);
        json_array_append_new(findings, item);
    }
    AUTO_JSON json_t *report =
        json_pack("{s:b, s:I, s:I, s:o}", "ok", !diag->errors, "errors", (json_int_t)diag->errors, "warnings",
                  (json_int_t)diag->warnings, "findings", findings);
    ask_print_json(report);
}

static void print_count(const char *before, size_t count, const char *noun)
{
    if (count)
        printf("%s%zu %s%s", before, count, noun, count == 1 ? "" : "s");
}

static void print_summary(const struct plan *plan, const struct diag *diag)
{
    size_t services = 0, domains = 0;
    for (size_t i = 0; i < plan->spec->count; i++)
        services += plan->spec->entries[i].service != NULL;
    for (size_t i = 0; i < plan->count; i++)
        domains += plan->nodes[i].kind == NODE_DOMAIN;
    printf("ok: %zu service%s", services, services == 1 ? "" : "s");
    print_count(" and ", plan->spec->count - services, "group");
    print_count(" in ", domains, "domain");
    print_count(", with ", diag->warnings, "warning");
    putchar('\n');
}

static int check_run(const struct cli_args *cli)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO(stack_release) struct stack stack = {0};
    int code = load_stack_quietly(cli, &stack, &diag);
    if (code != EXIT_DONE && !diag.errors) /* there is no file */
        return code;
    if (code == EXIT_DONE) {
        plan_lint(stack.plan, &diag);
        rules_check(stack.plan, SEVERITY_ERROR, &diag);
        collateral_review(stack.plan, &diag);
    }
    if (code == EXIT_DONE && flag_given(cli, "host"))
        plan_lint_host(stack.plan, &diag);
    if (flag_given(cli, "strict"))
        make_warnings_errors(&diag);

    if (flag_given(cli, "json")) {
        print_json(&diag);
    } else {
        print_findings(&diag);
        if (!diag.errors)
            print_summary(stack.plan, &diag);
    }
    return diag.errors ? EXIT_USAGE : EXIT_DONE;
}

static const struct flag check_flags[] = {
    {.name = "strict", .help = "Treat warnings as errors"},
    {.name = "host", .help = "Also look on this machine for the programs, folders and users that it names"},
    {0},
};

const struct command command_check = {
    .name = "check",
    .summary = "Find every error in the file, and review its design",
    .details = "A broken item of the file's 'rules' is an error. Each finding goes to standard error as "
               "FILE:LINE:COLUMN, with the line quoted. Nothing is run, and without --host no program or "
               "path is looked for. Exits 0 if there is no error, and otherwise 2.",
    .section = SECTION_FILE,
    .common_flags = WITH_FILE | WITH_PROFILE | WITH_JSON,
    .flags = check_flags,
    .run = check_run,
};
