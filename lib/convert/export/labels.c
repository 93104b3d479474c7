#include "convert/export/labels.h"

#include <ctype.h>
#include <string.h>

#include "base/containers.h"
#include "base/hash.h"

enum { LONGEST_LABEL = 63, HASH_DIGITS = 6 };

struct taken_label {
    const char *key;
    bool value; /* false while it is only reserved */
};

static char *to_label(const char *name, struct arena *arena)
{
    char *label = arena_alloc(arena, strlen(name) + sizeof "x-"), *end = label;
    bool after_gap = false;
    for (const unsigned char *at = (const unsigned char *)name; *at; at++) {
        if (end == label && isdigit(*at))
            end = stpcpy(end, "x-");
        else if (end > label && after_gap && isalnum(*at))
            *end++ = '-';
        if (isalnum(*at))
            *end++ = (char)tolower(*at);
        after_gap = !isalnum(*at);
    }
    if (end == label)
        *end = 'x';
    return label;
}

static const char *with_hash(const char *label, uint64_t hash, struct arena *arena)
{
    return arena_printf(arena, "%.*s-%0*x", LONGEST_LABEL - HASH_DIGITS - 1, label, HASH_DIGITS,
                        (unsigned)((hash ^ hash >> 32) % (1 << 4 * HASH_DIGITS)));
}

const char *label_legalise(const char *name, struct arena *arena)
{
    const char *label = to_label(name, arena);
    return strlen(label) <= LONGEST_LABEL ? label : with_hash(label, hash_string(HASH_START, name), arena);
}

const char *label_with_hash(const char *name, uint64_t hash, struct arena *arena)
{
    return with_hash(to_label(name, arena), hash, arena);
}

void labeller_reserve(struct labeller *labeller, const char *name, struct arena *arena)
{
    const char *label = label_legalise(name, arena);
    if (strcmp(label, name) == 0)
        shput(labeller->taken, label, false);
}

const char *labeller_take(struct labeller *labeller, const char *name, struct arena *arena)
{
    const char *nearest = label_legalise(name, arena), *label = nearest;
    for (uint64_t hash = HASH_START;;) {
        ptrdiff_t index = shgeti(labeller->taken, label);
        if (index < 0 || (!labeller->taken[index].value && strcmp(label, name) == 0))
            break;
        hash = hash_string(hash, name);
        label = with_hash(nearest, hash, arena);
    }
    shput(labeller->taken, label, true);
    return label;
}

void labeller_release(struct labeller *labeller)
{
    shfree(labeller->taken);
}
