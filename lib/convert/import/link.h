#pragma once

#include "convert/import/model.h"

/* Finds each edge's target and keeps one edge for each, makes jobs of the services whose end is awaited, and
 * gives every service and group a legal name of its own. */
void model_link(struct model *model);
