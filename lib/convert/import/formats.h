/* The readers. Each adds all of the request's files to the model, and reports its errors there. */
#pragma once

#include "convert/import/model.h"

void compose_read(struct model *model);
void process_compose_read(struct model *model);

bool procfile_recognise(const char *path, const struct text *contents);
/* Of the first line that is not `name: command`, or else of the file's start. */
struct position procfile_first_stray(const char *path, const struct text *contents);
void procfile_read(struct model *model);

bool supervisord_recognise(const struct text *contents);
void supervisord_read(struct model *model);
