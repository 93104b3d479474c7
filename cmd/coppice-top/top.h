/* The state of the view. connection.c and keys.c change it; draw.c shows it. */
#pragma once

#include "control/client.h"
#include "pager.h"
#include "question.h"
#include "table.h"

enum mode {
    MODE_TREE,
    MODE_LOG,     /* the log has the whole screen */
    MODE_SEARCH,  /* as MODE_LOG, while the pattern is typed */
    MODE_FIND,    /* as MODE_TREE, while a name is typed */
    MODE_CONFIRM, /* of a change */
    MODE_HELP,
};

struct top {
    const char *state_folder;
    millis now;

    struct client client; /* closed while no supervisor listens */
    millis asked_at;      /* for the status, most recently */
    bool awaits_status, status_is_stale;

    struct table table;
    struct pager pager;
    enum mode mode, mode_before_help;
    struct question question;
    wchar_t typed[PATTERN_SIZE];
    struct text notice;
    bool notice_is_bad;
    millis notice_until;
    bool has_chosen_view; /* between the tree and the flat view */
    bool quit;
};

/* Shows a message above the key hints for a few seconds. */
void notify(struct top *top, bool is_bad, const char *format, ...) PRINTF(3);
