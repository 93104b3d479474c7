#pragma once

#include "top.h"

/* Redraws the whole screen. */
void draw(struct top *top);
