#include "question.h"

#include <stdlib.h>

#include "base/containers.h"

json_t *effects_on_others(const json_t *impact, const char *name)
{
    /* The later lists override `restarts`, which for a stop repeats `stops`. */
    static const char *const lists[] = {"affected", "restarts", "collateral", "stops", "starts"};
    json_t *effects = json_object();
    for (size_t list = 0; list < COUNT_OF(lists); list++) {
        size_t i;
        const json_t *item;
        json_array_foreach (json_object_get(impact, lists[list]), i, item)
            json_object_set_new(effects, json_string_value(item), json_string(lists[list]));
    }
    json_object_del(effects, name);
    return effects;
}

bool effects_change(const json_t *effects, const char *name)
{
    return json_object_get(effects, name) && strcmp(json_get_string(effects, name), "affected") != 0;
}

json_int_t effects_hash(json_t *effects)
{
    if (!json_object_size(effects))
        return 0;
    AUTO_FREE char *text = json_dumps(effects, JSON_SORT_KEYS);
    return (json_int_t)(stbds_hash_string(text, 0) | 1);
}

void question_release(struct question *question)
{
    free(question->action);
    free(question->name);
    json_decref(question->effects);
    *question = (struct question){0};
}
