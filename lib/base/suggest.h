/* The nearest of several words to one that was mistyped. Start with {.typed = word}, and offer each. */
#pragma once

#include <stddef.h>

struct suggestion {
    const char *typed;
    const char *best; /* NULL while nothing is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *candidate);
/* "; did you mean 'WORD'?", or "" for NULL. The caller frees it. */
char *did_you_mean(const char *word);
