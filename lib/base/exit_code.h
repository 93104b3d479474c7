#pragma once

enum exit_code {
    EXIT_DONE = 0,
    EXIT_FAILED = 1,
    EXIT_USAGE = 2, /* or a bad file */
    EXIT_GAVE_UP = 3,
    EXIT_NO_STACK = 4,
    EXIT_KILLED_BY = 128, /* plus the signal's number, as in a shell */
};
