#include "base/pattern.h"

#include <ctype.h>
#include <regex.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "base/containers.h"
#include "base/memory.h"

enum { MAX_PATTERN_SIZE = 2000, MAX_DEPTH = 64, MAX_STACKED = 10 };

struct pattern {
    regex_t compiled;
    char **needles; /* a match contains one of these, which strstr finds far faster; or NULL */
};

/* From a "[" to its "]", or to the last character. */
static const char *end_of_brackets(const char *at)
{
    at += at[1] == '^';
    at += at[1] == ']';
    for (; at[1] && at[1] != ']'; at++) {
        const char *end = at[1] == '[' && at[2] && strchr(":.=", at[2])
                              ? strstr(at + 3, (const char[]){at[2], ']', '\0'})
                              : NULL;
        at = end ? end : at;
    }
    return at + (at[1] == ']');
}

/* From a "{" to its "}"; the most copies that it asks for go to `copies`. */
static const char *end_of_bounds(const char *at, size_t *copies)
{
    *copies = 1;
    while (isdigit((unsigned char)at[1]) || at[1] == ',') {
        char *end;
        size_t bound = strtoul(at + 1 + (at[1] == ','), &end, 10);
        *copies = bound > MAX_PATTERN_SIZE ? MAX_PATTERN_SIZE : bound >= *copies ? bound + 1 : *copies;
        at = end - 1;
    }
    return at + (at[1] == '}');
}

/* Finds what regcomp accepts but should not: repetitions that expand at exponential cost, and \d, which it
 * reads as d. */
static const char *pattern_problem(const char *pattern)
{
    size_t size = 0, atom_start = 0, depth = 0, stacked = 0, group_starts[MAX_DEPTH];
    for (const char *at = pattern; *at && size <= MAX_PATTERN_SIZE; at++, size++) {
        if (at[0] == '\\' && tolower((unsigned char)at[1]) == 'd')
            return "POSIX has no \\d; write [0-9]";
        if (at[0] == '(' && at[1] == '?')
            return "POSIX has no groups that start with (?";
        if (*at == '(' && depth == COUNT_OF(group_starts))
            return "it is nested too deeply";

        if (strchr("*?+{", *at)) {
            size_t copies = *at == '+' ? 2 : 1;
            at = *at == '{' ? end_of_bounds(at, &copies) : at;
            size += (size - atom_start) * (copies - 1);
            bool is_stacked = at[1] == '*' || (at[0] == '*' && at[1] && strchr("?+{", at[1]));
            if (is_stacked && ++stacked > MAX_STACKED)
                return "it repeats repetitions too often; write \\ before a *, ? or + that stands for itself";
        } else if (*at == '(') {
            atom_start = group_starts[depth++] = size;
        } else {
            atom_start = *at == ')' && depth ? group_starts[--depth] : size;
            at = *at == '[' ? end_of_brackets(at) : at + (at[0] == '\\' && at[1]);
        }
    }
    return size > MAX_PATTERN_SIZE ? "it is too long, once its repetitions are written out" : NULL;
}

/* glibc starts its automaton anew at each byte of a line, unless the pattern is anchored; so this writes
 * ^.*(SOURCE), which matches the same lines. False if it has a back-reference, whose number would change, or
 * if a match has a greatest length, so that each start is brief anyway. */
static bool write_anchored(const char *source, struct text *out)
{
    size_t depth = 0;
    bool is_unbounded = false;
    text_add_string(out, "^.*(");
    for (const char *at = source, *last; *at; at = last + 1) {
        if (at[0] == '\\' && at[1] >= '1' && at[1] <= '9')
            return false;
        is_unbounded |= *at == '*' || *at == '+' || (at[0] == ',' && at[1] == '}');
        if (*at == '(')
            depth++;
        else if (*at == ')' && depth)
            depth--;
        else if (*at == ')') /* it closes nothing, so it stands for itself */
            text_add_string(out, "\\");
        last = *at == '[' ? end_of_brackets(at) : at + (at[0] == '\\' && at[1]);
        text_add(out, at, (size_t)(last - at) + 1);
    }
    text_add_string(out, ")");
    return is_unbounded;
}

static void needles_free(char **needles)
{
    EACH (needle, needles)
        free(needle);
    arrfree(needles);
}

static size_t shortest(char **needles)
{
    size_t length = 0;
    EACH (needle, needles)
        length = length && length < strlen(needle) ? length : strlen(needle);
    return length;
}

static void keep_longer(char ***best, char **other)
{
    bool is_longer = shortest(other) > shortest(*best);
    needles_free(is_longer ? *best : other);
    *best = is_longer ? other : *best;
}

static void end_literal(struct text *literal, char ***best)
{
    char **needles = NULL;
    if (literal->length)
        arrput(needles, text_take(literal));
    keep_longer(best, needles);
}

/* Reads valid alternatives, up to the end or the ")" of their group. Each gives its longest literal text, or
 * the needles of a group within it. NULL if one has neither. */
static char **find_needles(const char **source, bool is_group)
{
    char **all = NULL, **best = NULL;
    AUTO_TEXT struct text literal = {0};
    bool is_complete = true;
    for (const char *at = *source;;) {
        if (!*at || *at == '|' || (*at == ')' && is_group)) {
            end_literal(&literal, &best);
            is_complete &= best != NULL;
            EACH (needle, best)
                arrput(all, needle);
            arrfree(best);
            if (*at++ == '|')
                continue;
            *source = at - 1;
            break;
        }
        char **inner = NULL;
        /* Only ASCII, because a repetition applies to a whole character. */
        bool is_literal = *at == '\\' ? at[1] && strchr(".[]()*+?{}|^$\\/-", at[1])
                                      : !strchr(".[(^$", *at) && !(*at & 0x80);
        if (*at == '(') {
            at++;
            inner = find_needles(&at, true);
        } else {
            at = *at == '[' ? end_of_brackets(at) : at + (at[0] == '\\' && at[1]);
        }
        const char *character = at;
        at += *at != '\0';
        bool is_repeated = false;
        for (; *at && strchr("*+?{", *at); at++, is_repeated = true)
            at = *at == '{' ? end_of_bounds(at, &(size_t){0}) : at;
        if (is_literal && !is_repeated)
            text_add(&literal, character, 1);
        else
            end_literal(&literal, &best);
        if (is_repeated)
            needles_free(inner);
        else
            keep_longer(&best, inner);
    }
    if (is_complete)
        return all;
    needles_free(all);
    return NULL;
}

static struct pattern *compile(const char *source, struct text *problem)
{
    struct pattern *pattern = xcalloc(1, sizeof *pattern);
    int error = regcomp(&pattern->compiled, source, REG_EXTENDED | REG_NOSUB);
    if (!error)
        return pattern;
    char explanation[100];
    regerror(error, &pattern->compiled, explanation, sizeof explanation);
    text_add_string(problem, explanation);
    free(pattern);
    return NULL;
}

/* Stars in a row, as in a banner, mean the same as one, and cost regcomp exponential time. */
static void write_single_stars(const char *source, struct text *out)
{
    for (const char *at = source, *last; *at; at = last + 1) {
        at += *at == '*' ? strspn(at, "*") - 1 : 0;
        last = *at == '[' ? end_of_brackets(at) : at + (at[0] == '\\' && at[1]);
        text_add(out, at, (size_t)(last - at) + 1);
    }
}

struct pattern *pattern_compile(const char *source, struct text *problem)
{
    AUTO_TEXT struct text simpler = {0};
    write_single_stars(source, &simpler);
    const char *simple = text_string(&simpler);
    const char *reason = pattern_problem(simple);
    if (reason) {
        text_add_string(problem, reason);
        return NULL;
    }
    /* First as it was written, because the added parentheses could hide or change a mistake. */
    struct pattern *pattern = compile(simple, problem);
    AUTO_TEXT struct text anchored = {0};
    if (pattern && write_anchored(simple, &anchored)) {
        pattern_free(&pattern);
        pattern = compile(anchored.bytes, problem);
    }
    if (pattern)
        pattern->needles = find_needles(&simple, false);
    return pattern;
}

typedef char block __attribute__((vector_size(16)));

/* strstr goes a few bytes at a time. So first, blocks are passed over in which no place has both the needle's
 * first byte and its last. */
static bool contains(const char *text, size_t length, const char *needle)
{
    size_t at = 0;
    for (size_t last = strlen(needle) - 1; at + last + sizeof(block) <= length; at += sizeof(block)) {
        block starts, ends;
        memcpy(&starts, text + at, sizeof starts);
        memcpy(&ends, text + at + last, sizeof ends);
        block places = (block)((starts == needle[0]) & (ends == needle[last]));
        uint64_t halves[2];
        memcpy(halves, &places, sizeof halves);
        if (halves[0] | halves[1])
            break;
    }
    return strstr(text + at, needle);
}

bool pattern_may_match(const struct pattern *pattern, const char *lines)
{
    size_t length = strlen(lines);
    EACH (needle, pattern->needles)
        if (contains(lines, length, needle))
            return true;
    return !pattern->needles;
}

bool pattern_matches(const struct pattern *pattern, const char *line)
{
    return pattern_may_match(pattern, line) && regexec(&pattern->compiled, line, 0, NULL, 0) == 0;
}

void pattern_free(struct pattern **pattern)
{
    if (*pattern) {
        regfree(&(*pattern)->compiled);
        needles_free((*pattern)->needles);
    }
    free(*pattern);
    *pattern = NULL;
}
