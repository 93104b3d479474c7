#pragma once

#include "top.h"

/* Handles every key that has been pressed, without waiting for more. */
void keys_read(struct top *top);
