/* The record of incidents. Compacting it, which writes out what was read, must lose nothing. */
#include <fcntl.h>
#include <unistd.h>

#include "base/file.h"
#include "control/incident_file.h"
#include "control/protocol.h"
#include "fuzz.h"

static json_t *read_back(const struct text *contents)
{
    char folder[] = "/tmp/coppice-fuzz-XXXXXX";
    REQUIRE(mkdtemp(folder));
    AUTO_FREE char *path = xasprintf("%s/" INCIDENT_FILE, folder);
    AUTO_CLOSE int fd = open(path, O_WRONLY | O_CREAT, 0600);
    REQUIRE(file_write_all(fd, contents->bytes, contents->length) == 0);
    json_t *incidents = incident_file_read(folder);
    unlink(path);
    rmdir(folder);
    return incidents;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_TEXT struct text input = fuzz_text(data, size), compacted = {0};
    AUTO_JSON json_t *incidents = read_back(&input);
    for (size_t i = 0; i < json_array_size(incidents); i++)
        json_add_line(&compacted, json_array_get(incidents, i));
    AUTO_JSON json_t *again = read_back(&compacted);
    REQUIRE(json_equal(incidents, again));
    return 0;
}
