/* Named values and descriptors, which a supervisor gives to the program that replaces it; see specs/state.md.
 *
 * Each function serves both programs, so a value is named once. In the one that gives, it stores the value
 * and leaves it as it is. In the one that takes, it sets the value: to zero, if none was given. */
#pragma once

#include "base/arena.h"
#include "base/quantity.h"
#include "control/protocol.h"

/* A hash map of those that have been given and not yet taken. */
struct handed_descriptor {
    int key;
    bool value;
};

struct handover {
    bool is_taking;
    json_t *object; /* NULL in a part that was not given */
    struct handed_descriptor **descriptors;
};

#define HANDOVER_NUMBER(handover, key, place)                                                                \
    ((place) = (__typeof__(place))handover_number(handover, key, (long long)(place)))
#define HANDOVER_FLAG(handover, key, place) ((place) = handover_flag(handover, key, place))
#define HANDOVER_WORD(handover, key, place, words)                                                           \
    ((place) = handover_word(handover, key, place, words, COUNT_OF(words)))

/* The object under a key, and an object in the list under a key. Items are given in order. */
struct handover handover_part(struct handover handover, const char *key);
struct handover handover_item(struct handover handover, const char *key, size_t index);
bool handover_has(struct handover handover, const char *key);
size_t handover_count(struct handover handover, const char *key);

long long handover_number(struct handover handover, const char *key, long long number);
bool handover_flag(struct handover handover, const char *key, bool flag);
/* The value of an enumeration, by its name. */
int handover_word(struct handover handover, const char *key, int value, const char *const *words, int count);
/* -1 stands for none. */
int handover_descriptor(struct handover handover, const char *key, int fd);
/* A growing array. */
void handover_times(struct handover handover, const char *key, millis **times);

/* A JSON array, to which what is taken is appended. */
void handover_list(struct handover handover, const char *key, json_t *list);

/* These take any bytes. What is taken is appended to the text, allocated, or put in the arena. */
void handover_text(struct handover handover, const char *key, struct text *text);
void handover_string(struct handover handover, const char *key, char **string);
void handover_constant(struct handover handover, const char *key, const char **string, struct arena *arena);
/* The list ends with NULL. Returns its length. */
size_t handover_constants(struct handover handover, const char *key, const char ***strings, size_t count,
                          struct arena *arena);
