#include "review/chain.h"

#include "base/containers.h"

enum { MAX_STEPS = 10 };

/* The first steps and the last say the most. */
static void add_steps(struct text *out, const struct effect **steps)
{
    ptrdiff_t omitted = arrlen(steps) - MAX_STEPS, gap = MAX_STEPS / 2;
    EACH (step, steps) {
        if (step_index < gap || step_index >= gap + omitted)
            text_printf(out, "%s%s %s", step_index ? "; " : "", step->name, step->reason);
        else if (step_index == gap)
            text_printf(out, "; (%td more)", omitted);
    }
}

struct named_effect {
    const char *key;
    const struct effect *value;
};

/* A supervisor stands for the first service below it that the crash reaches. */
static struct named_effect *index_effects(struct core *core, const struct forecast *forecast)
{
    struct named_effect *by_name = NULL;
    EACH (effect, forecast->effects)
        for (const struct node *level = core_find(core, effect.name);
             level && shgeti(by_name, level->name) < 0; level = level->parent)
            shput(by_name, level->name, &forecast->effects[effect_index]);
    return by_name;
}

void chain_add_to(struct text *out, struct crash crash, const char *service)
{
    AUTO_FORECAST struct forecast forecast = forecast_crash(crash.core, crash.node);
    struct named_effect *by_name = index_effects(crash.core, &forecast);
    AUTO_ARRAY const struct effect **backwards = NULL, **steps = NULL;
    AUTO_FREE bool *is_taken = xcalloc(arrlenu(forecast.effects), sizeof *is_taken);
    /* In a group, the reasons of two members can name each other. */
    for (const struct effect *step = shget(by_name, service); step && !is_taken[step - forecast.effects];
         step = step->via ? shget(by_name, step->via) : NULL) {
        is_taken[step - forecast.effects] = true;
        arrput(backwards, step);
    }
    shfree(by_name);
    while (arrlen(backwards))
        arrput(steps, arrpop(backwards));
    add_steps(out, steps);
}

void chain_add_all(struct text *out, struct crash crash)
{
    AUTO_FORECAST struct forecast forecast = forecast_crash(crash.core, crash.node);
    AUTO_ARRAY const struct effect **steps = NULL;
    EACH (effect, forecast.effects)
        if (effect.kind == EFFECT_RESTART)
            arrput(steps, &forecast.effects[effect_index]);
    add_steps(out, steps);
}
