/* A pattern of `watch` or `ignore`, and on a second line a path. */
#include <string.h>

#include "base/glob.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text input = fuzz_text(data, size);
    char *path = input.bytes;
    const char *pattern = strsep(&path, "\n");
    if (!path || *path == '/')
        return 0;

    /* What is said of a folder holds for all that is below it. */
    enum glob_match whole = glob_match(pattern, path);
    for (char *slash; (slash = strrchr(path, '/'));) {
        *slash = '\0';
        enum glob_match folder = glob_match(pattern, path);
        REQUIRE(folder == GLOB_DEEPER || folder == whole);
    }
    return 0;
}
