/* The state file: refused, or else fit for adoption to act on. */
#include <errno.h>
#include <string.h>

#include "fuzz.h"
#include "run/journal.h"

static void check_entry(const struct journal_entry *entry)
{
    REQUIRE(entry->key[0] && entry->key[0] != '.' && !strchr(entry->key, '/'));
    REQUIRE(entry->process.pid >= 0 && entry->process.born >= 0 && entry->saved.number >= 0);
    REQUIRE(entry->saved.phase < PHASE_COUNT && entry->saved.hold < HOLD_COUNT &&
            entry->saved.outcome < OUTCOME_COUNT && entry->added.restart < RESTART_COUNT);
    for (size_t index = 0; index < entry->added.args.count; index++)
        REQUIRE(entry->added.args.items[index]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text text = fuzz_text(data, size);
    AUTO(journal_contents_release) struct journal_contents contents = {0}, torn = {0};
    int error = journal_parse(&text, &contents);
    REQUIRE(!error || error == -EINVAL || error == -ENOTSUP);

    /* A line that was cut short by a kill changes nothing. */
    text_add_string(&text, "{\"name\":\"torn\",\"pid\":1");
    REQUIRE(journal_parse(&text, &torn) == error && arrlen(torn.entries) == arrlen(contents.entries));
    if (error)
        return 0;

    REQUIRE(contents.pid_space);
    REQUIRE(!contents.reaper.cgroup || strncmp(basename(contents.reaper.cgroup), "coppice-", 8) == 0);
    for (ptrdiff_t index = 0; index < arrlen(contents.entries); index++) {
        const struct journal_entry *entry = &contents.entries[index];
        check_entry(entry);
        for (const struct journal_entry *earlier = contents.entries; earlier < entry; earlier++)
            REQUIRE(earlier->position < entry->position && strcmp(earlier->key, entry->key) != 0);
    }
    return 0;
}
