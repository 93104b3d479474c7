#include "spec/variables.h"

#include <string.h>

#include "base/containers.h"

int variable_compare(const char *a, const char *b)
{
    for (; *a == *b && *a && *a != '='; a++)
        b++;
    return (*a == '=' ? 0 : (unsigned char)*a) - (*b == '=' ? 0 : (unsigned char)*b);
}

struct numbered {
    const char *variable;
    ptrdiff_t number;
};

static int compare_numbered(const void *first, const void *second)
{
    const struct numbered *a = first, *b = second;
    int order = variable_compare(a->variable, b->variable);
    return order ? order : (a->number > b->number) - (a->number < b->number);
}

struct strings variables_sort(const char **array)
{
    size_t count = arrlenu(array);
    if (count < 2)
        return strings_view(array);
    AUTO_FREE struct numbered *sorted = xcalloc(count, sizeof *sorted);
    EACH (variable, array)
        sorted[variable_index] = (struct numbered){variable, variable_index};
    qsort(sorted, count, sizeof *sorted, compare_numbered);

    struct strings set = {.items = array};
    for (size_t i = 0; i < count; i++)
        if (i + 1 == count || variable_compare(sorted[i].variable, sorted[i + 1].variable) != 0)
            set.items[set.count++] = sorted[i].variable;
    return set;
}

/* Where the name is, or would go. */
static size_t place_of(struct strings set, const char *name, bool *is_there)
{
    size_t low = 0, high = set.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (variable_compare(set.items[middle], name) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    *is_there = low < set.count && variable_compare(set.items[low], name) == 0;
    return low;
}

const char *variables_find(struct strings set, const char *name)
{
    bool is_there;
    size_t place = place_of(set, name, &is_there);
    return is_there ? set.items[place] : NULL;
}

const char *variables_get(struct strings set, const char *name)
{
    const char *variable = variables_find(set, name);
    return variable ? strchr(variable, '=') + 1 : NULL;
}

static void append(const char ***array, struct strings set, size_t from, size_t to)
{
    if (from < to)
        memcpy(arraddnptr(*array, to - from), set.items + from, (to - from) * sizeof *set.items);
}

void variables_overlay(const char ***array, struct strings upper)
{
    struct strings lower = strings_view(*array);
    if (!lower.count || !upper.count) {
        append(array, upper, 0, upper.count);
        return;
    }
    const char **merged = NULL;
    arrsetcap(merged, lower.count + upper.count);
    size_t done = 0;
    for (size_t i = 0; i < upper.count; i++) {
        bool replaces;
        size_t place = place_of(lower, upper.items[i], &replaces);
        append(&merged, lower, done, place);
        arrput(merged, upper.items[i]);
        done = place + replaces;
    }
    append(&merged, lower, done, lower.count);
    arrfree(*array);
    *array = merged;
}

struct strings strings_view(const char **array)
{
    return (struct strings){array, arrlenu(array)};
}

struct strings strings_keep(struct strings strings, struct arena *arena)
{
    if (!strings.count)
        return (struct strings){0};
    const char **items = ARENA_NEW(arena, const char *, strings.count + 1);
    return (struct strings){memcpy(items, strings.items, strings.count * sizeof *items), strings.count};
}

const struct service *service_with_variables(const struct service *service, struct strings variables,
                                             struct arena *arena)
{
    AUTO_ARRAY const char **env = NULL;
    variables_overlay(&env, service->env);
    variables_overlay(&env, variables);
    struct service *copy = arena_copy(arena, service, sizeof *service);
    copy->env = strings_keep(strings_view(env), arena);
    return copy;
}
