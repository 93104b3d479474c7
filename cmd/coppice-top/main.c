#include <curses.h>
#include <locale.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/exit_code.h"
#include "connection.h"
#include "draw.h"
#include "keys.h"
#include "loop/clock.h"
#include "screen.h"

enum { TICK_MS = 200, ESCAPE_DELAY_MS = 50 };

static void run(struct top *top)
{
    for (;;) {
        top->now = monotonic_clock_now();
        connection_update(top);
        keys_read(top);
        if (top->quit)
            return;
        draw(top);

        /* After one event, the rest wait in the socket until the next tick, so that a burst causes one
         * redraw. */
        struct pollfd waits[] = {{.fd = STDIN_FILENO, .events = POLLIN},
                                 {.fd = top->status_is_stale ? -1 : top->client.fd, .events = POLLIN}};
        if (poll(waits, COUNT_OF(waits), TICK_MS) > 0 && (waits[0].revents & (POLLHUP | POLLERR | POLLNVAL)))
            return;
    }
}

int main(void)
{
    struct top top = {.state_folder = getenv("COPPICE_STATE_DIR"), .client = CLIENT_CLOSED};
    if (!top.state_folder) {
        fputs("coppice-top is a part of coppice: run 'coppice top'\n", stderr);
        return EXIT_USAGE;
    }
    setlocale(LC_CTYPE, "C.UTF-8");
    SCREEN *screen = newterm(NULL, stdout, stdin);
    if (!screen || !tigetstr("cup")) {
        endwin();
        fputs("coppice: top cannot draw on this kind of terminal; set TERM, for example to xterm\n", stderr);
        return EXIT_FAILED;
    }
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    curs_set(0);
    screen_init_styles();

    run(&top);

    endwin();
    delscreen(screen);
    client_close(&top.client);
    table_release(&top.table);
    pager_release(&top.pager);
    question_release(&top.question);
    text_release(&top.notice);
    return EXIT_DONE;
}
