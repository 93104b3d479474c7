#pragma once

#include "convert/import/model.h"
#include "convert/import/yaml_writer.h"

/* A linked model under coppice's keys, less what is at its default, and with what most services agree on
 * moved to `defaults`. */
struct item *model_lay_out(struct model *model, const char *format);
