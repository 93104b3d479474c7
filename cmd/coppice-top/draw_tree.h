#pragma once

#include "screen.h"
#include "top.h"

/* A heading on row `y`, and `height` rows below it. */
void draw_tree(struct top *top, int y, int height);

/* The text of the row's note. The caller frees it. */
char *describe_row(const struct row *row);
