#pragma once

#include "base/text.h"

/* What the file is, and what to do about it, if it is that of a known tool that has no reader; or NULL. */
const char *other_format_refusal(const struct text *contents);
