#pragma once

/* Returns the heap's free pages to the system. */
void memory_trim(void);
