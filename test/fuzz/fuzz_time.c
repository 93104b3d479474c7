/* A time for --since or --until. */
#include "fuzz.h"
#include "log/stamp.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text input = fuzz_text(data, size);
    millis time, again;
    if (stamp_parse(input.bytes, &time) && time >= 0)
        REQUIRE(stamp_parse(stamp_at(time).text, &again) && again == time);
    return 0;
}
