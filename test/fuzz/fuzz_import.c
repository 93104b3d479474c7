/* Any bytes as a file to import: either a stack file in UTF-8 and no error, or an error and nothing else. */
#include <string.h>

#include "base/utf8.h"
#include "convert/import/import.h"
#include "fuzz.h"

static void try_import(const struct text *contents, bool containers)
{
    struct import_request request = {.files = (const char *const[]){"/nonexistent/source", NULL},
                                     .environment = (const char *const[]){"SET=1", "EMPTY=", NULL},
                                     .contents = contents,
                                     .placement = containers ? PLACEMENT_CONTAINERS : PLACEMENT_HOST};
    AUTO(diag_release) struct diag diag = {0};
    AUTO_TEXT struct text yaml = {0}, valid = {0}, report = {0};
    int error = import_stack(&request, &yaml, &diag);
    REQUIRE(error ? diag.errors && !yaml.length : !diag.errors && yaml.length);

    utf8_add_valid(&valid, text_string(&yaml), yaml.length);
    REQUIRE(valid.length == yaml.length && strlen(text_string(&yaml)) == yaml.length);
    diag_render(&diag, false, &report);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text contents = fuzz_text(data, size);
    try_import(&contents, size % 2);
    return 0;
}
