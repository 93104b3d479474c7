/* The stored record of a stack's inputs. Restored inputs never read from the disk. */
#include <string.h>

#include "fuzz.h"
#include "spec/load.h"
#include "spec/spec.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text record = fuzz_text(data, size), saved = {0}, saved_again = {0};
    struct inputs *inputs, *again;
    if (inputs_restore(&record, &inputs) < 0)
        return 0;

    inputs_save(inputs, &saved);
    REQUIRE(inputs_restore(&saved, &again) == 0);
    inputs_save(again, &saved_again);
    REQUIRE(saved.length == saved_again.length && memcmp(saved.bytes, saved_again.bytes, saved.length) == 0);

    AUTO(diag_release) struct diag diag = {0};
    struct spec *spec = NULL;
    spec_load(inputs, &spec, &diag);
    spec_free(spec);
    inputs_free(inputs);
    inputs_free(again);
    return 0;
}
