/* Output of the supervisor. A thread writes it, in the order given, so that a reader that has stopped reading
 * holds up nothing else. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

struct console;

/* With `is_datagrams`, each text is written by itself. */
struct console *console_open(bool is_datagrams);
/* False if the text is dropped, because the reader is too far behind. Text that `is_vital` gets far more
 * room. */
bool console_add(struct console *console, int fd, const char *text, size_t length, bool is_vital);
/* Queues what has been added for writing. Call it before the loop sleeps. */
void console_flush(struct console *console);
/* True while text is being dropped. The loop is woken when the reader has caught up. */
bool console_is_behind(const struct console *console);
/* True if some text is not written yet. The loop is woken when it is. */
bool console_is_busy(struct console *console);
/* False if some text is still not written after this long. */
bool console_drain(struct console *console, int timeout_ms);
/* Waits until everything is written, unless the reader stops reading. */
void console_close(struct console *console);
