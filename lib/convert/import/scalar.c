#include "convert/import/scalar.h"

#include <ctype.h>
#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

#include "convert/import/template_string.h"

enum { MAX_SECONDS = 365 * 24 * 3600, MAX_RESTARTS = 1000000 };

const char *scalar_text(struct model *model, struct scalar scalar)
{
    return scalar.template_string
               ? template_string_freeze(model, scalar.template_string, scalar.key, scalar.at)
               : NULL;
}

static void refuse(struct model *model, struct scalar scalar, const char *text, const char *wanted)
{
    diag_error(model->diag, scalar.at, "'%s' must be %s, not '%.80s'", scalar.key, wanted, text);
}

int scalar_number(struct model *model, struct scalar scalar, int lowest, int highest, int fallback)
{
    const char *text = scalar_text(model, scalar);
    if (!text)
        return fallback;
    char *end;
    long number = strtol(text, &end, 10);
    if (end > text && !end[strspn(end, " ")] && number >= lowest && number <= highest)
        return (int)number;
    AUTO_FREE char *wanted = xasprintf("a whole number from %d to %d", lowest, highest);
    refuse(model, scalar, text, wanted);
    return fallback;
}

static bool is_word(const char *text, const char *word)
{
    for (; *text && *word; text++, word++)
        if (tolower((unsigned char)*text) != *word && !(strchr("-_", *text) && strchr("-_", *word)))
            return false;
    return *text == *word;
}

static int find_word(const char *text, const char *const *words)
{
    for (int i = 0; words[i]; i++)
        if (is_word(text, words[i]))
            return i;
    return UNSET;
}

bool scalar_flag(struct model *model, struct scalar scalar, bool fallback)
{
    static const char *const no_then_yes[] = {"false", "true", "no", "yes", "off", "on", "0", "1", NULL};
    const char *text = scalar_text(model, scalar);
    int index = text ? find_word(text, no_then_yes) : UNSET;
    if (text && index == UNSET)
        refuse(model, scalar, text, "true or false");
    return index == UNSET ? fallback : index % 2;
}

millis scalar_seconds(struct model *model, struct scalar scalar, millis fallback)
{
    int seconds = scalar_number(model, scalar, 0, MAX_SECONDS, UNSET);
    return seconds == UNSET ? fallback : (millis)seconds * 1000;
}

millis scalar_duration(struct model *model, struct scalar scalar, millis fallback)
{
    const char *text = scalar_text(model, scalar);
    millis duration;
    if (text && duration_parse(text, &duration) == QUANTITY_OK && duration <= (millis)MAX_SECONDS * 1000)
        return duration;
    if (text)
        refuse(model, scalar, text, "a duration such as 30s or 1m30s, and no more than a year");
    return fallback;
}

int scalar_signal(struct model *model, struct scalar scalar)
{
    const char *text = scalar_text(model, scalar);
    int number = text ? signal_parse(text) : 0;
    if (text && !number && strcmp(text, "0") != 0)
        refuse(model, scalar, text, "a signal");
    return number;
}

int scalar_choice(struct model *model, struct scalar scalar, const char *const *choices, int fallback)
{
    const char *text = scalar_text(model, scalar);
    int index = text ? find_word(text, choices) : fallback;
    if (!text || index != UNSET)
        return index;
    AUTO_TEXT struct text wanted = {0};
    for (int i = 0; choices[i]; i++)
        text_printf(&wanted, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    refuse(model, scalar, text, wanted.bytes);
    return fallback;
}

void warn_left_out(struct model *model, const char *key, struct position at, const struct hint *hints)
{
    while (hints && hints->key && fnmatch(hints->key, key, 0) != 0)
        hints++;
    diag_warning(model->diag, at, "'%s' is left out: %s", key,
                 hints && hints->key ? hints->advice : "coppice has nothing like it");
}

void add_setting(struct model *model, struct model_settings *settings, struct model_setting setting)
{
    setting.name = template_string_freeze(model, setting.name, "the variable's name", setting.at);
    if (setting.name && (!*setting.name || strchr(setting.name, '=')))
        diag_warning(model->diag, setting.at, "'%s' is left out: no variable can have that name",
                     setting.name);
    else if (setting.name && model_count_work(model, sizeof setting))
        MODEL_ADD(model, *settings, setting);
}

void set_size(struct model *model, struct model_settings *settings, const char *name, struct scalar size)
{
    const char *text = scalar_text(model, size);
    if (!text)
        return;
    size_t digits = strspn(text, "0123456789.");
    int unit = toupper((unsigned char)text[digits + strspn(text + digits, " ")]);
    uint64_t bytes;
    AUTO_FREE char *binary = unit && unit != 'B' ? xasprintf("%.*s%ciB", (int)digits, text, unit)
                                                 : xasprintf("%.*sB", (int)digits, text);
    if (size_parse(binary, &bytes) != QUANTITY_OK)
        diag_warning(model->diag, size.at, "'%s' is left out: it is no size", size.key);
    else if (bytes)
        add_setting(model, settings,
                    (struct model_setting){name, arena_strdup(&model->arena, binary), size.at});
}

void set_number(struct model *model, struct model_settings *settings, const char *name, struct scalar number)
{
    int value = scalar_number(model, number, UNSET, INT32_MAX, UNSET);
    if (value != UNSET)
        add_setting(model, settings,
                    (struct model_setting){name, arena_printf(&model->arena, "%d", value), number.at});
}

millis probe_budget(millis delay, millis period, int failures)
{
    millis longest = (millis)MAX_SECONDS * 1000;
    return delay > longest || period > (longest - delay) / failures ? longest : delay + period * failures;
}

void set_restart_count(struct model *model, struct model_service *service, struct scalar count)
{
    int restarts = scalar_number(model, count, 0, MAX_RESTARTS, 0);
    if (!restarts || service->restart == RESTART_TEMPORARY)
        return;
    service->max_restarts = restarts;
    diag_warning(
        model->diag, count.at,
        "restarts now count only within 'max_seconds', and past %d coppice slows down but keeps trying",
        restarts);
}

void set_restart_delay(struct model *model, struct model_service *service, millis delay, struct position at)
{
    if (!delay || service->restart == RESTART_TEMPORARY)
        return;
    service->cooldown = delay;
    diag_warning(model->diag, at, "this delay becomes 'cooldown', which applies only past 'max_restarts'");
}
