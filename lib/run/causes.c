#include "run/causes.h"

#include "control/event.h"
#include "control/protocol.h"
#include "log/reader.h"

#include <pwd.h>

enum { CHAINS_REMEMBERED = 1024, LINES_SEARCHED = 8 };

struct chain {
    cause_id key;
    bool has_actor, is_kept;
    struct actor actor;
    long long first_event; /* 0 until it has one */
};

struct causes {
    struct chain *chains; /* a hash map */
    cause_id last_cause;
    long long last_event;
    char *own_user; /* looked up when it is first needed */
};

/* Ids go on from those of earlier supervisors. The last line may be damaged. */
static long long last_recorded_id(const char *state_folder)
{
    AUTO_FREE char *path = xasprintf("%s/" EVENTS_FILE, state_folder);
    struct log_reader *reader = log_reader_open(path, LINES_SEARCHED, LOG_UNTIL_NOW);
    long long last = 0;
    for (struct log_line line; log_reader_next(reader, &line) > 0;) {
        AUTO_JSON json_t *event = json_loadb(line.text, line.length, JSON_ALLOW_NUL, NULL);
        last = json_get_integer(event, "id") > last ? json_get_integer(event, "id") : last;
    }
    log_reader_close(reader);
    return last;
}

static struct causes *causes_of(struct supervisor *supervisor)
{
    if (!supervisor->causes) {
        supervisor->causes = xcalloc(1, sizeof *supervisor->causes);
        supervisor->causes->last_event = last_recorded_id(supervisor->options->state_folder);
    }
    return supervisor->causes;
}

static struct chain *find(struct causes *causes, cause_id cause)
{
    return cause && causes->chains ? hmgetp_null(causes->chains, cause) : NULL;
}

cause_id causes_begin(struct supervisor *supervisor, const struct actor *actor, long long first_event)
{
    struct causes *causes = causes_of(supervisor);
    causes->last_cause = causes->last_cause % UINT32_MAX + 1;
    cause_id oldest = causes->last_cause - CHAINS_REMEMBERED;
    if (find(causes, oldest) && !find(causes, oldest)->is_kept)
        (void)hmdel(causes->chains, oldest);
    struct chain chain = {.key = causes->last_cause, .has_actor = actor, .first_event = first_event};
    if (actor)
        chain.actor = *actor;
    hmputs(causes->chains, chain);
    return chain.key;
}

void causes_follow(struct supervisor *supervisor, cause_id cause)
{
    supervisor->cause = cause;
    core_set_cause(supervisor->core, cause);
}

long long causes_keep(struct supervisor *supervisor, cause_id cause)
{
    struct chain *chain = find(supervisor->causes, cause);
    chain->is_kept = true;
    return chain->first_event;
}

void causes_release(struct supervisor *supervisor, cause_id cause)
{
    (void)hmdel(supervisor->causes->chains, cause);
}

/* The socket admits only root and the supervisor's own user. */
static const char *user_name(struct causes *causes, uid_t uid)
{
    if (uid != 0 && !causes->own_user) {
        const struct passwd *entry = getpwuid(uid);
        causes->own_user = entry ? xstrdup(entry->pw_name) : xasprintf("%u", uid);
    }
    return uid == 0 ? "root" : causes->own_user;
}

void causes_mark(struct supervisor *supervisor, cause_id cause, json_t *event)
{
    struct causes *causes = causes_of(supervisor);
    struct chain *chain = find(causes, cause);
    json_object_set_new(event, "id", json_integer(++causes->last_event));
    if (!chain)
        return;
    if (chain->first_event)
        json_object_set_new(event, "cause", json_integer(chain->first_event));
    else
        chain->first_event = causes->last_event;
    if (chain->has_actor)
        json_object_set_new(
            event, "actor",
            json_pack("{so si ss*}", "user", json_text(user_name(causes, chain->actor.peer.uid)), "pid",
                      chain->actor.peer.pid, "via", chain->actor.is_dashboard ? "dashboard" : NULL));
}

void causes_close(struct supervisor *supervisor)
{
    if (!supervisor->causes)
        return;
    hmfree(supervisor->causes->chains);
    free(supervisor->causes->own_user);
    free(supervisor->causes);
}
