#include "base/suggest.h"

#include "base/memory.h"

#include <ctype.h>
#include <string.h>

enum { LONGEST = 120 };

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

/* Edits between two words, where swapping two neighbours is one and letter case is ignored. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    size_t rows[3][LONGEST + 1];
    for (size_t j = 0; j <= b_length; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t *row = rows[i % 3], *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= b_length; j++) {
            size_t differs = tolower((unsigned char)a[i - 1]) != tolower((unsigned char)b[j - 1]);
            row[j] = least(least(above[j], row[j - 1]) + 1, above[j - 1] + differs);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], two_above[j - 2] + 1);
        }
    }
    return rows[a_length % 3][b_length];
}

void suggestion_offer(struct suggestion *suggestion, const char *candidate)
{
    size_t typed = strnlen(suggestion->typed, LONGEST), offered = strnlen(candidate, LONGEST);
    size_t allowed = least(typed / 4 + 1, 3);
    if (typed > offered + allowed || offered > typed + allowed)
        return;
    size_t distance = edit_distance(suggestion->typed, typed, candidate, offered);
    if (distance <= allowed && distance < typed && (!suggestion->best || distance < suggestion->distance)) {
        suggestion->best = candidate;
        suggestion->distance = distance;
    }
}

char *did_you_mean(const char *word)
{
    return word ? xasprintf("; did you mean '%s'?", word) : xstrdup("");
}
