/* schedules FIRST COUNT plays that many seeds, and names the shortest schedule that breaks each rule.
 * schedules FIRST COUNT RULE ends as soon as that rule is broken.
 * schedules SEED tells one from beginning to end. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "world.h"

/* A schedule takes under a millisecond; this only ends a core that loops. */
enum { WATCHDOG_SECONDS = 60 };

struct breach {
    const char *rule;
    uint64_t count, seed, steps;
};

static char last_words[64];

static void tell_seed(int signum)
{
    _exit(write(STDERR_FILENO, last_words, strlen(last_words)) > 0 ? 1 : 128 + signum);
}

/* So that a sanitizer's report, too, ends in tell_seed. */
const char *__asan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "abort_on_error=1";
}

const char *__ubsan_default_options(void) /* NOLINT(bugprone-reserved-identifier) */
{
    return "abort_on_error=1";
}

static void note(struct breach **breaches, struct breach breach)
{
    EACH (known, *breaches)
        if (strcmp(known.rule, breach.rule) == 0) {
            breach = known.steps <= breach.steps ? known : breach;
            breach.count = known.count + 1;
            (*breaches)[known_index] = breach;
            return;
        }
    arrput(*breaches, breach);
}

int main(int argc, char **argv)
{
    if (argc < 2 || argc > 4) {
        fputs("usage: schedules FIRST COUNT [RULE]\n       schedules SEED\n", stderr);
        return 2;
    }
    uint64_t first = strtoull(argv[1], NULL, 10), count = argc > 2 ? strtoull(argv[2], NULL, 10) : 1;
    setvbuf(stdout, NULL, _IOLBF, 0);
    signal(SIGALRM, tell_seed);
    signal(SIGABRT, tell_seed);
#ifndef __SANITIZE_ADDRESS__
    signal(SIGSEGV, tell_seed);
#endif

    AUTO_ARRAY struct breach *breaches = NULL;
    struct tally tally = {0};
    for (uint64_t seed = first; seed < first + count; seed++) {
        snprintf(last_words, sizeof last_words, "crashed or hung at seed %" PRIu64 "\n", seed);
        alarm(WATCHDOG_SECONDS);
        uint64_t steps_before = tally.steps;
        const char *rule = play_schedule(seed, argc == 2, &tally);
        if (rule)
            note(&breaches, (struct breach){rule, 1, seed, tally.steps - steps_before});
        if (rule && argc == 4 && strcmp(rule, argv[3]) == 0)
            count = seed - first + 1;
    }
    EACH (breach, breaches)
        printf("broken in %" PRIu64 " schedules, such as seed %" PRIu64 ": %s\n", breach.count, breach.seed,
               breach.rule);
    printf("%" PRIu64 " schedules, %" PRIu64 " steps, %" PRIu64 " starts, %" PRIu64
           " exits and faults, %" PRIu64 " requests, %" PRIu64 " reloads, %" PRIu64 " adoptions, %" PRIu64
           " supervisors terminating, %" PRIu64 " forecasts, %" PRIu64 " updates, %" PRIu64 " rollbacks\n",
           count, tally.steps, tally.starts, tally.crashes, tally.requests, tally.reloads, tally.adoptions,
           tally.escalations, tally.forecasts, tally.updates, tally.rollbacks);
    return breaches ? 1 : 0;
}
