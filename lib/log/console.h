/* The supervisor's standard output and error. A thread writes them, in the order given, so that a reader that
 * has stopped reading holds up nothing else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct console;

struct console *console_open(void);
/* False if the text is dropped, because the reader is too far behind. */
bool console_add(struct console *console, int fd, const char *text, size_t length);
/* Queues what has been added for writing. Call it before the loop sleeps. False while text is being dropped.
 */
bool console_flush(struct console *console);
/* Waits until everything is written, unless the reader stops reading. */
void console_close(struct console *console);
