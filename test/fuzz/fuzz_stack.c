/* A stack file through both stages. Form feeds divide the input into the file, an overlay, .env and app.env.
 * They reach the loader as a record, so it reads nothing from the disk. */
#include <string.h>

#include "fuzz.h"
#include "plan/stack.h"
#include "spec/compare.h"
#include "spec/load.h"

static void add_field(struct text *record, const char *tag, const void *bytes, size_t length)
{
    text_printf(record, "%s %zu\n", tag, length);
    text_add(record, bytes, length);
    text_add_string(record, "\n");
}

static struct inputs *make_inputs(const uint8_t *data, size_t size)
{
    static const char *const paths[] = {"base.yaml", "overlay.yaml", "/stack/.env", "/stack/app.env"};
    AUTO_TEXT struct text record = {0};
    text_add_string(&record, "coppice-record 1\nfolder 6\n/stack\nreal 16\n/stack/base.yaml\n"
                             "file 9\nbase.yaml\nfile 12\noverlay.yaml\nenv 6\nPORT=8\nenv 6\nEMPTY=\n");
    for (size_t i = 0, start = 0; i < COUNT_OF(paths); i++) {
        const uint8_t *divider = memchr(data + start, '\f', size - start);
        size_t end = divider ? (size_t)(divider - data) : size;
        add_field(&record, "path", paths[i], strlen(paths[i]));
        add_field(&record, "contents", data + start, end - start);
        start = end + (divider != NULL);
    }
    add_field(&record, "end", "", 0);

    struct inputs *inputs;
    REQUIRE(inputs_restore(&record, &inputs) == 0);
    return inputs;
}

static void check_entries(const struct spec *spec, const struct spec *again)
{
    for (size_t i = 0; i < spec->count; i++) {
        const struct entry *entry = &spec->entries[i];
        REQUIRE(spec_is_name(entry->name) && spec_find(spec, entry->name) == (int)i);
        AUTO(spec_change_release)
        struct spec_change change = spec_compare(spec, entry, again, &again->entries[i]);
        REQUIRE(!change.needs_restart && !change.keys);
        if (!entry->service)
            continue;
        REQUIRE(!entry->service->command.script != !entry->service->command.argv.count);
        REQUIRE(entry->service->dir[0] == '/');
        if (entry->service->replicas > 0) {
            AUTO(arena_release) struct arena arena = {0};
            AUTO(diag_release) struct diag diag = {0};
            REQUIRE(spec_instance(spec, entry, entry->service->replicas, &arena, &diag));
        }
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO(diag_release) struct diag diag = {0};
    AUTO(stack_release) struct stack stack = {0};
    struct spec *again = NULL;
    struct inputs *inputs = make_inputs(data, size);
    int error = stack_load(inputs, &stack, &diag);
    REQUIRE(!error == !diag.errors);
    REQUIRE(error || spec_load(inputs, &again, &diag) == 0);
    inputs_free(inputs);
    if (!error)
        check_entries(stack.spec, again);
    spec_free(again);

    AUTO_TEXT struct text report = {0};
    diag_render(&diag, false, &report);
    REQUIRE(!strchr(text_string(&report), '\033'));
    return 0;
}
