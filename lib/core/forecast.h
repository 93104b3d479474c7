/* What a crash, a request or a reload would do, if every start that follows succeeds. A forecast copies the
 * core, feeds the copy the event, runs it until it is at rest, and compares. The core itself does not change.
 */
#pragma once

#include "base/memory.h"
#include "core/core.h"

enum effect_kind {
    EFFECT_RESTART,
    EFFECT_STOP,  /* it stays down */
    EFFECT_START, /* it was down */
    EFFECT_COUNT,
};

extern const char *const effect_names[EFFECT_COUNT];

struct effect {
    enum effect_kind kind;
    const char *name; /* of a service or an instance */
    const char
        *pool; /* set if a reload adds or removes the instance, as its pool is new or has another size */
    enum why_kind why;
    const char *reason; /* in words: "depends on db" */
    const char *via;    /* the service or supervisor that brings it in, or NULL */
    bool is_collateral; /* it goes down although it does not depend on what was named */
};

/* One thing that an update does, such as "start" "api@1". */
struct forecast_step {
    const char *verb; /* start, monitor, stop, run or teardown */
    const char *name;
    millis duration; /* of `monitor` */
};

struct forecast {
    struct effect *effects; /* a growing array, in the order in which the core reached them */
    const char **affected;  /* those that run on, while a service that they follow by `after` or `restart:
                               false` goes down */
    struct forecast_step *steps; /* in order; NULL unless a service with `update` is concerned */
    refusal refused;             /* if the request would be */
    struct arena arena;
};

#define AUTO_FORECAST AUTO(forecast_release)

/* Why a transaction covers a service: "depends on db". NULL if it was named. */
const char *why_in_words(struct why why, struct arena *arena);

/* A pool's crash is that of its first instance. NULL if it has none. */
struct node *forecast_victim(struct node *node);

struct forecast forecast_crash(const struct core *core, struct node *node);
struct forecast forecast_exit(const struct core *core, struct node *service); /* a normal one */
struct forecast forecast_start(const struct core *core, struct node *node);
struct forecast forecast_start_all(const struct core *core, struct node **nodes); /* at least one */
struct forecast forecast_stop(const struct core *core, struct node *node);
struct forecast forecast_restart(const struct core *core, struct node *node);
struct forecast forecast_reload(const struct core *core, const struct plan *plan);
void forecast_release(struct forecast *forecast);

/* What forecast_crash would give, without the reasons, in a stack that has just booted. It mostly costs no
 * more than the crash does. */
struct crash_outcome forecast_outcome(const struct core *core, struct node *node);

struct impact_count {
    size_t restarts, collateral; /* the second is part of the first */
};

/* Of those that restart. */
struct impact_count forecast_count(const struct core *core, struct node *node);
