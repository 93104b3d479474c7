/* Who waits for whom, as a graph no larger than the file.
 *
 * A service is one point, numbered as its entry. A group is two: its start, numbered as its entry, for which
 * its members wait, and its end, which waits for its members. An edge leads from a start to an end. */
#pragma once

#include "plan/digraph.h"
#include "spec/spec.h"

enum link_kind {
    LINK_DEPENDS_ON,
    LINK_NO_RESTART, /* depends_on with `restart: false` */
    LINK_AFTER,
    LINK_LISTED_ORDER,
    LINK_MEMBER_OF,
    LINK_CONTAINS,
    LINK_ITSELF,       /* from a group's end to its start */
    LINK_SHARES_STATE, /* never in the graph: nobody waits by it */
    LINK_COUNT,
};
extern const char *const link_names[LINK_COUNT];

enum {
    ONLY_RESTARTING = 1 << LINK_DEPENDS_ON,
    ONLY_DEPENDS_ON = ONLY_RESTARTING | 1 << LINK_NO_RESTART,
    EVERY_EDGE = ONLY_DEPENDS_ON | 1 << LINK_AFTER | 1 << LINK_LISTED_ORDER,
};

/* Why there is an arc. */
struct link {
    enum link_kind kind;
    int from, to; /* entries */
    const struct position *at;
};

struct waits {
    struct digraph *graph;
    int point_count;
    int *end_of_entry;
    struct arc *arcs;
    struct link *links; /* one for each arc, in file order */
};

#define AUTO_WAITS AUTO(waits_release)

/* Has the kinds of edge whose bits are in `kinds`, and the links within groups. */
struct waits waits_build(const struct spec *spec, unsigned kinds);
void waits_release(struct waits *waits);

/* A shortest chain by which one entry waits for another, as a growing array; NULL if there is none. */
struct link *waits_chain(const struct waits *waits, int from, int to);

static inline bool link_is_edge(struct link link)
{
    return EVERY_EDGE & 1 << link.kind;
}

/* As a clause. The caller frees it. */
char *link_describe(const struct spec *spec, struct link link);
