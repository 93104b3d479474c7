/* Templates and scripts in a process-compose file. */
#include <string.h>

#include "convert/import/process_compose.h"
#include "convert/import/shell.h"
#include "convert/import/template_string.h"
#include "spec/substitute.h"

/* Of the template that opens here. One that holds only a string may have braces in it. */
static const char *template_end(const char *open)
{
    const char *start = open + 2 + strspn(open + 2, " ");
    if (*start != '"' && *start != '`')
        return strstr(start, "}}");
    const char *end = strchr(start + 1, *start);
    end = end ? end + 1 + strspn(end + 1, " ") : "";
    return strncmp(end, "}}", 2) == 0 ? end : NULL;
}

static const char *template_value(struct process *process, const char *action, struct position at)
{
    struct model *model = process->model;
    action += strspn(action, " ");
    if (*action == '"' || *action == '`')
        return arena_strndup(&model->arena, action + 1, strcspn(action + 1, *action == '"' ? "\"" : "`"));
    size_t length = *action == '.' ? variable_name_length(action + 1) : 0;
    if (!length || action[1 + length + strspn(action + 1 + length, " ")])
        return NULL;
    const char *name = arena_strndup(&model->arena, action + 1, length);
    if (strcmp(name, "PC_REPLICA_NUM") == 0)
        return template_string_variable(model, (struct variable_reference){.at = at});
    return field_scalar(field_peek(process->vars, name) ? process->vars : process->shared_vars, name)
        .template_string;
}

const char *process_expand_templates(struct process *process, struct scalar scalar)
{
    struct model *model = process->model;
    const char *text = scalar.template_string;
    if (!text || !strstr(text, "{{"))
        return text;
    AUTO_TEXT struct text rendered = {0};
    bool is_whole = true;
    for (const char *open, *close; (open = strstr(text, "{{")) && (close = template_end(open));
         text = close + 2) {
        AUTO_FREE char *action = xasprintf("%.*s", (int)(close - open - 2), open + 2);
        const char *value = template_value(process, action, scalar.at);
        text_add(&rendered, text, (size_t)((value ? open : close + 2) - text));
        if (value)
            text_add_string(&rendered, value);
        is_whole &= value != NULL;
    }
    if (!is_whole || strstr(text, "{{"))
        diag_warning(model->diag, scalar.at,
                     "a template here stays as text: only {{.NAME}} from 'vars' is filled in");
    text_add_string(&rendered, text);
    return arena_strdup(&model->arena, rendered.bytes);
}

const char *process_leave_bare_variables(struct model *model, const char *text)
{
    if (!text)
        return NULL;
    AUTO_TEXT struct text left = {0};
    for (const char *start = text; *text; start = text) {
        const struct variable_reference *variable = template_string_next_variable(model, &text);
        text += !variable;
        if (variable && variable->is_bare)
            text_printf(&left, "$%s", variable->name);
        else
            text_add(&left, start, (size_t)(text - start));
    }
    return arena_strdup(&model->arena, text_string(&left));
}

/* What process-compose put in the environment is set by the script that mentions it. */
static const char *with_own_variables(struct process *process, const char *script)
{
    struct model *model = process->model;
    if (strstr(script, "PC_PROC_NAME"))
        script = arena_printf(&model->arena, "export PC_PROC_NAME=%s\n%s",
                              shell_quote(model, process->service->name), script);
    if (strstr(script, "PC_REPLICA_NUM"))
        script = arena_printf(
            &model->arena, "export PC_REPLICA_NUM=%s\n%s",
            template_string_variable(model, (struct variable_reference){.at = process->service->at}), script);
    return script;
}

struct command_line process_script(struct process *process, const char *script)
{
    struct model *model = process->model;
    if (!script || !script[strspn(script, " \t\n")])
        return (struct command_line){0};
    script = with_own_variables(process, process_leave_bare_variables(model, script));
    const char *slash = strrchr(process->shell, '/'), *shell = slash ? slash + 1 : process->shell;
    bool sh_will_do =
        strcmp(shell, "sh") == 0 || (strcmp(shell, "bash") == 0 && !shell_needs_bash(model, script));
    if (sh_will_do && strcmp(process->shell_argument, "-c") == 0)
        return (struct command_line){.script = script};

    /* Not a list: the stop signal is to reach the whole process group. */
    return (struct command_line){.script = arena_printf(&model->arena, "exec %s %s %s",
                                                        shell_quote(model, process->shell),
                                                        shell_quote(model, process->shell_argument),
                                                        shell_quote_script(model, script))};
}
