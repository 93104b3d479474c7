/* Growing arrays and string maps from stb_ds (arrput, shget…), and intrusive lists from utlist. */
#pragma once

#include <stdlib.h>

#include "base/memory.h"

#define STBDS_REALLOC(context, memory, size) xrealloc(memory, size)
#define STBDS_FREE(context, memory) free(memory)
#include <stb_ds.h>
#include <utlist.h>

/* For hmdel and shdel, stb_ds finds the key's offset through the map's pointer. That is NULL for an empty
 * map, which is undefined behaviour, and clang's sanitizer reports it. */
#undef STBDS_OFFSETOF
#define STBDS_OFFSETOF(map, field) offsetof(__typeof__(*(map)), field)

/* When shputs replaces an item, stb_ds can store the key of another item in it (134 of 500 in a test with its
 * 2022 release). This version keeps the key that the map already has. */
#undef shputs
#define shputs(map, item)                                                                                    \
    do {                                                                                                     \
        __typeof__(*(map)) put_item = (item);                                                                \
        (map) = stbds_hmput_key(map, sizeof put_item, (void *)put_item.key, sizeof put_item.key,             \
                                STBDS_HM_STRING);                                                            \
        put_item.key = (map)[stbds_temp((map)-1)].key;                                                       \
        (map)[stbds_temp((map)-1)] = put_item;                                                               \
    } while (0)

/* Visits a copy of each item of a growing array, which may grow meanwhile. */
#define EACH(item, array)                                                                                    \
    for (ptrdiff_t item##_index = 0, item##_go = 1; item##_go && item##_index < arrlen(array);               \
         item##_go = !item##_go, item##_index++)                                                             \
        for (__typeof__((array)[0])(item) = (array)[item##_index]; item##_go; item##_go = 0)

#define AUTO_ARRAY AUTO(free_array)
void free_array(void *address_of_array);
/* Empties a growing array and keeps its memory. */
#define ARRAY_CLEAR(array) ((array) ? (void)(stbds_header(array)->length = 0) : (void)0)
