/* A pattern of --grep or `ready: {log}`, and then lines. Its shortcuts must not change what regexec says. */
#include <regex.h>
#include <string.h>

#include "base/pattern.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text input = fuzz_text(data, size), problem = {0};
    char *lines = input.bytes;
    const char *source = strsep(&lines, "\n");
    struct pattern *pattern = pattern_compile(source, &problem);
    REQUIRE(!pattern == (problem.length > 0));
    if (!pattern || strstr(source, "**")) { /* regcomp, left to itself, takes exponential time over stars */
        pattern_free(&pattern);
        return 0;
    }

    regex_t plain;
    REQUIRE(regcomp(&plain, source, REG_EXTENDED | REG_NOSUB) == 0);
    for (const char *line; (line = strsep(&lines, "\n"));)
        REQUIRE(pattern_matches(pattern, line) == (regexec(&plain, line, 0, NULL, 0) == 0));
    regfree(&plain);
    pattern_free(&pattern);
    return 0;
}
