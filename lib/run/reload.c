#include "run/reload.h"

#include "plan/host.h"
#include "review/rules.h"
#include "run/auto_ports.h"
#include "run/forecast_json.h"
#include "run/release.h"
#include "run/replies.h"
#include "run/report.h"
#include "run/sockets.h"
#include "spec/compare.h"

#include <string.h>
#include <unistd.h>

/* A service that runs is not given up for one that surely cannot. */
static bool can_start_changes(const struct spec *spec, const struct forecast *forecast, struct diag *diag)
{
    AUTO_FREE bool *is_checked = xcalloc(spec->count + 1, sizeof *is_checked);
    bool can_start = true;
    EACH (effect, forecast->effects) {
        const struct entry *entry = spec_entry_of(spec, effect.name);
        if (effect.kind == EFFECT_STOP || effect.why != WHY_NAMED || !entry ||
            is_checked[entry - spec->entries])
            continue;
        is_checked[entry - spec->entries] = true;
        can_start &= host_check_service(spec, entry, diag);
    }
    return can_start;
}

static json_t *list_warnings(const struct plan *plan)
{
    const struct spec *spec = plan->spec;
    AUTO(diag_release) struct diag diag = {0};
    for (size_t index = 0; index < spec->count; index++)
        host_check_watch(&spec->entries[index], &diag);
    json_t *warnings = json_array();
    EACH (finding, diag.findings)
        json_array_append_new(warnings, json_text(finding.message));

    AUTO(diag_release) struct diag broken = {0};
    rules_check(plan, SEVERITY_WARNING, &broken);
    EACH (finding, broken.findings) {
        AUTO_FREE char *warning = xasprintf("%s:%u: %s", finding.at.file, finding.at.line, finding.message);
        json_array_append_new(warnings, json_text(warning));
    }
    return warnings;
}

/* What it would change, or NULL if it is invalid. */
static json_t *read_config(struct supervisor *supervisor, struct strings new_profiles, struct config **config,
                           struct diag *diag)
{
    struct inputs *inputs = inputs_new(supervisor->files, (const char *const *)environ);
    inputs_set_folder(inputs, supervisor->folder);
    inputs_refuse_pipes(inputs);
    auto_ports_serve(supervisor, inputs);
    struct strings profiles = supervisor_spec(supervisor)->profiles;
    for (size_t i = 0; i < profiles.count; i++)
        inputs_add_profile(inputs, profiles.items[i]);
    for (size_t i = 0; i < new_profiles.count; i++)
        inputs_add_profile(inputs, new_profiles.items[i]);
    *config = config_load(inputs, diag);
    inputs_free(inputs);
    if (!*config || !spec_check_profiles((*config)->stack.spec, new_profiles, diag))
        return NULL;
    const struct stack *stack = &(*config)->stack;
    AUTO_FORECAST struct forecast forecast = forecast_reload(core_now(supervisor), stack->plan);
    if (!release_can_move(supervisor, stack->spec, diag) || !can_start_changes(stack->spec, &forecast, diag))
        return NULL;
    return reload_forecast_json(&forecast, supervisor_spec(supervisor), stack->spec);
}

void reload_warn_of_changes(struct supervisor *supervisor, const struct plan *plan)
{
    AUTO_FORECAST struct forecast forecast = forecast_reload(core_now(supervisor), plan);
    EACH (effect, forecast.effects)
        if (effect.kind != EFFECT_START && effect.why == WHY_NAMED)
            report_warning(supervisor, effect.name,
                           "is to %s: compared with the files that it was started from, it %s",
                           effect_names[effect.kind], effect.reason);
}

/* The list lets a client pick the deploy's events from among the others. */
static void report_deploy(struct supervisor *supervisor, const json_t *steps)
{
    AUTO_JSON json_t *seen = json_object(), *services = json_array();
    const json_t *step;
    size_t index;
    json_array_foreach (steps, index, step) {
        const char *name = json_get_string(step, "name");
        if (!json_object_get(seen, name))
            json_array_append_new(services, json_string(name));
        json_object_set_new(seen, name, json_true());
    }
    report_event(supervisor,
                 (struct event){.kind = EVENT_DEPLOYING, .details = json_pack("{sO}", "services", services)},
                 "a reload begins, and goes step by step");
}

/* The request of the deploy that is under way, if that is of the very same files; or NULL. */
static struct open_request *same_deploy(const struct supervisor *supervisor, const struct config *config)
{
    struct open_request *request = open_request_of(core_deploy_request(supervisor->core));
    const struct text *record = request ? &supervisor->proposed->record : NULL;
    bool is_same = record && record->length == config->record.length &&
                   memcmp(record->bytes, config->record.bytes, record->length) == 0;
    return is_same ? request : NULL;
}

void reload_serve(struct supervisor *supervisor, struct call *call, struct strings new_profiles,
                  bool is_dry_run, bool is_cast)
{
    /* Before the files are read: `down`, when it stops orphans, has none. */
    if (core_is_stopping(supervisor->core)) {
        call_fail(call, "superseded", "the stack is stopping");
        return;
    }
    AUTO_CONFIG struct config *config = NULL;
    AUTO(diag_release) struct diag diag = {0};
    json_t *result = read_config(supervisor, new_profiles, &config, &diag);
    if (!result) {
        AUTO_TEXT struct text errors = {0};
        diag_render(&diag, false, &errors);
        call_fail(call, "bad_file", "nothing has changed, because the file is invalid:\n%s",
                  text_string(&errors));
        return;
    }
    struct open_request *joined = same_deploy(supervisor, config);
    if (joined) {
        json_decref(result);
        if (is_dry_run || is_cast)
            call_succeed(call, json_incref(joined->result));
        else
            arrput(joined->calls, call);
        return;
    }
    json_object_set_new(result, "warnings", list_warnings(config->stack.plan));
    if (is_dry_run) {
        call_succeed(call, result);
        return;
    }

    AUTO_TEXT struct text problem = {0};
    if (!sockets_bind_for_reload(supervisor, config->stack.plan, &problem)) {
        json_decref(result);
        call_fail(call, "refused", "nothing has changed: %s", problem.bytes);
        return;
    }

    struct open_request *request = open_request_new(call, is_cast);
    request->result = result;
    request->is_reload = true;
    refusal refused = core_reload(core_now(supervisor), open_request_id(request), config->stack.plan);
    if (!refused) {
        struct config **place =
            core_deploy_state(supervisor->core) ? &supervisor->queued : &supervisor->proposed;
        struct config *superseded = *place;
        config->is_reload = true;
        *place = config;
        config = superseded;
        if (json_object_get(result, "steps"))
            report_deploy(supervisor, json_object_get(result, "steps"));
    }
    open_request_submitted(supervisor, request, refused);
}
