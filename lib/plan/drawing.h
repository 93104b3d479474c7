/* A diagram of a plan, independent of the output format. It holds no text from the file but names. */
#pragma once

#include <stdio.h>

#include "plan/plan.h"
#include "plan/waits.h"

enum shape_kind { SHAPE_BOX, SHAPE_OPEN_CLUSTER, SHAPE_CLOSE_CLUSTER };

/* A shape is known by its node; a box of several services, by its first. */
struct shape {
    enum shape_kind kind;
    int node;
};

struct arrow {
    enum link_kind kind; /* LINK_CONTAINS leads from a supervisor to a child */
    int from, to;        /* nodes */
    int place;           /* of a child whose place matters, from 1; otherwise 0 */
};

/* All are growing arrays. */
struct drawing {
    const struct plan *plan;
    bool is_tree;
    struct shape *shapes;
    int *next_in_box; /* by node, or UNSET */
    struct arrow *arrows;
    size_t implied; /* the number of edges left out because others imply them */
};

/* Unless it is to be `complete`, a crowded picture is simplified. */
struct drawing drawing_of_graph(const struct plan *plan, bool complete);
struct drawing drawing_of_tree(const struct plan *plan, bool complete);
void drawing_release(struct drawing *drawing);

void drawing_write_dot(const struct drawing *drawing, FILE *out);
void drawing_write_mermaid(const struct drawing *drawing, FILE *out);
/* Of a complete drawing. */
void drawing_write_json(const struct drawing *drawing, FILE *out);
