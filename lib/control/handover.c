#include "control/handover.h"

#include <string.h>

#include "base/containers.h"

static json_t *find_or_add(struct handover handover, const char *key, json_t *(*make)(void))
{
    json_t *value = json_object_get(handover.object, key);
    if (!value && !handover.is_taking)
        json_object_set_new_nocheck(handover.object, key, value = make());
    return value;
}

struct handover handover_part(struct handover handover, const char *key)
{
    handover.object = find_or_add(handover, key, json_object);
    return handover;
}

struct handover handover_item(struct handover handover, const char *key, size_t index)
{
    json_t *list = find_or_add(handover, key, json_array);
    if (!handover.is_taking)
        json_array_append_new(list, json_object());
    handover.object = json_array_get(list, index);
    return handover;
}

bool handover_has(struct handover handover, const char *key)
{
    return json_object_get(handover.object, key);
}

size_t handover_count(struct handover handover, const char *key)
{
    return json_array_size(json_object_get(handover.object, key));
}

long long handover_number(struct handover handover, const char *key, long long number)
{
    if (handover.is_taking)
        return json_get_integer(handover.object, key);
    if (number)
        json_object_set_new_nocheck(handover.object, key, json_integer(number));
    return number;
}

bool handover_flag(struct handover handover, const char *key, bool flag)
{
    if (handover.is_taking)
        return json_is_true(json_object_get(handover.object, key));
    if (flag)
        json_object_set_new_nocheck(handover.object, key, json_true());
    return flag;
}

int handover_word(struct handover handover, const char *key, int value, const char *const *words, int count)
{
    if (!handover.is_taking) {
        if (value)
            json_object_set_new_nocheck(handover.object, key, json_string(words[value]));
        return value;
    }
    const char *word = json_get_string(handover.object, key);
    for (int index = 1; index < count; index++)
        if (strcmp(word, words[index]) == 0)
            return index;
    return 0;
}

int handover_descriptor(struct handover handover, const char *key, int fd)
{
    if (handover.is_taking) {
        fd = (int)json_get_integer(handover.object, key);
        return hmdel(*handover.descriptors, fd) ? fd : -1;
    }
    if (fd >= 0) {
        hmput(*handover.descriptors, fd, true);
        handover_number(handover, key, fd);
    }
    return fd;
}

void handover_times(struct handover handover, const char *key, millis **times)
{
    json_t *list = handover.is_taking || arrlen(*times) ? find_or_add(handover, key, json_array) : NULL;
    if (handover.is_taking)
        for (size_t index = 0; index < json_array_size(list); index++)
            arrput(*times, json_integer_value(json_array_get(list, index)));
    else
        EACH (time, *times)
            json_array_append_new(list, json_integer(time));
}

void handover_list(struct handover handover, const char *key, json_t *list)
{
    if (handover.is_taking)
        json_array_extend(list, json_object_get(handover.object, key));
    else
        json_object_set_nocheck(handover.object, key, list);
}

static char *copy_octets(const json_t *string, struct arena *arena)
{
    AUTO_TEXT struct text text = {0};
    json_add_octets(&text, string);
    return arena ? arena_strdup(arena, text_string(&text)) : xstrdup(text_string(&text));
}

void handover_text(struct handover handover, const char *key, struct text *text)
{
    if (handover.is_taking)
        json_add_octets(text, json_object_get(handover.object, key));
    else if (text->length)
        json_object_set_new_nocheck(handover.object, key, json_octets(text->bytes, text->length));
}

void handover_constant(struct handover handover, const char *key, const char **string, struct arena *arena)
{
    const json_t *given = json_object_get(handover.object, key);
    if (handover.is_taking)
        *string = given ? copy_octets(given, arena) : NULL;
    else if (*string)
        json_object_set_new_nocheck(handover.object, key, json_octets(*string, strlen(*string)));
}

void handover_string(struct handover handover, const char *key, char **string)
{
    handover_constant(handover, key, (const char **)string, NULL);
}

size_t handover_constants(struct handover handover, const char *key, const char ***strings, size_t count,
                          struct arena *arena)
{
    json_t *list = find_or_add(handover, key, json_array);
    if (handover.is_taking) {
        count = json_array_size(list);
        *strings = ARENA_NEW(arena, const char *, count + 1);
    }
    for (size_t index = 0; index < count; index++) {
        if (handover.is_taking)
            (*strings)[index] = copy_octets(json_array_get(list, index), arena);
        else
            json_array_append_new(list, json_octets((*strings)[index], strlen((*strings)[index])));
    }
    return count;
}
