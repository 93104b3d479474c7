#include "run/forecast_json.h"

#include "base/containers.h"
#include "spec/compare.h"

static void append(json_t *object, const char *key, const char *word)
{
    json_array_append_new(json_object_get(object, key), json_string(word));
}

static json_t *words_json(const char **words)
{
    json_t *list = json_array();
    EACH (word, words)
        json_array_append_new(list, json_text(word));
    return list;
}

static json_t *with_steps(json_t *result, const struct forecast *forecast)
{
    if (forecast->steps)
        json_object_set_new(result, "steps", json_array());
    EACH (step, forecast->steps)
        json_array_append_new(json_object_get(result, "steps"),
                              json_pack("{ss ss so*}", "action", step.verb, "name", step.name, "duration_ms",
                                        step.duration ? json_integer(step.duration) : NULL));
    return result;
}

json_t *forecast_json(const struct forecast *forecast)
{
    static const char *const lists[EFFECT_COUNT] = {
        [EFFECT_RESTART] = "restarts", [EFFECT_STOP] = "stops", [EFFECT_START] = "starts"};
    json_t *result = json_pack("{s[] s[] s[] s[] so s{}}", "restarts", "collateral", "stops", "starts",
                               "affected", words_json(forecast->affected), "reasons");
    EACH (effect, forecast->effects) {
        append(result, lists[effect.kind], effect.name);
        if (effect.kind == EFFECT_RESTART && effect.is_collateral)
            append(result, "collateral", effect.name);
        json_object_set_new(json_object_get(result, "reasons"), effect.name, json_string(effect.reason));
    }
    return with_steps(result, forecast);
}

/* By name, the keys and variables of each entry that differs. */
static json_t *differences(const struct spec *old, const struct spec *new)
{
    json_t *by_name = json_object();
    for (const struct entry *entry = new->entries; entry < new->entries + new->count; entry++) {
        const struct entry *before = spec_entry_of(old, entry->name);
        if (!before)
            continue;
        AUTO(spec_change_release) struct spec_change change = spec_compare(old, before, new, entry);
        if (change.keys)
            json_object_set_new(by_name, entry->name,
                                json_pack("{so so sb}", "keys", words_json(change.keys), "variables",
                                          words_json(change.variables), "needs_restart",
                                          change.needs_restart));
    }
    return by_name;
}

static json_t *change_json(struct effect effect, const char *name, const json_t *difference)
{
    json_t *change = json_pack("{ss ss ss s[] s[]}", "name", name, "action", effect_names[effect.kind],
                               "reason", effect.reason, "keys", "variables");
    if (difference)
        json_object_update_existing(change, (json_t *)difference);
    return change;
}

/* The instances that come or go with their pool are one change, under its name. */
static json_t *changes_json(const struct forecast *forecast, const struct spec *new,
                            const json_t *differences)
{
    json_t *changes = json_array();
    AUTO_JSON json_t *pools = json_object();
    EACH (effect, forecast->effects) {
        const struct entry *entry = spec_entry_of(new, effect.name);
        json_t *change = effect.pool ? json_object_get(pools, effect.pool) : NULL;
        if (!change) {
            change = change_json(effect, effect.pool ? effect.pool : effect.name,
                                 entry ? json_object_get(differences, entry->name) : NULL);
            json_array_append_new(changes, change);
        }
        if (effect.pool && !json_object_get(pools, effect.pool)) {
            json_object_set(pools, effect.pool, change);
            json_object_set_new(change, "instances", json_array());
        }
        if (effect.pool)
            append(change, "instances", effect.name);
    }
    return changes;
}

json_t *reload_forecast_json(const struct forecast *forecast, const struct spec *old, const struct spec *new)
{
    AUTO_JSON json_t *by_name = differences(old, new);
    json_t *changes = changes_json(forecast, new, by_name), *updated = json_array(), *starts = json_array();
    EACH (effect, forecast->effects) {
        const struct entry *entry = spec_entry_of(new, effect.name);
        if (entry)
            json_object_del(by_name, entry->name);
        if (effect.kind == EFFECT_START)
            json_array_append_new(starts, json_string(effect.name));
    }
    const char *name;
    json_t *difference;
    json_object_foreach (by_name, name, difference)
        json_array_append_new(updated, json_pack("{ss sO sO}", "name", name, "keys",
                                                 json_object_get(difference, "keys"), "variables",
                                                 json_object_get(difference, "variables")));
    return with_steps(json_pack("{so so so so}", "changes", changes, "updated", updated, "starts", starts,
                                "affected", words_json(forecast->affected)),
                      forecast);
}
