#include "run/incident_record.h"

#include "base/file.h"
#include "control/incident_file.h"
#include "control/protocol.h"
#include "run/report.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum { INCIDENTS_KEPT = 1000, SLACK = 1 << 20 };

/* Keeps the last line of each of the latest incidents. */
static void compact(struct incident_record *record, const char *folder, const char *path)
{
    AUTO_JSON json_t *incidents = incident_file_read(folder);
    AUTO_TEXT struct text lines = {0};
    size_t count = json_array_size(incidents);
    for (size_t i = count > INCIDENTS_KEPT ? count - INCIDENTS_KEPT : 0; i < count; i++)
        json_add_line(&lines, json_array_get(incidents, i));
    if (incidents && file_replace(AT_FDCWD, path, &lines, 0600) == 0)
        record->compacted_size = lines.length;
}

bool incident_record_append(struct incident_record *record, struct supervisor *supervisor,
                            const struct text *lines)
{
    const char *folder = supervisor->options->state_folder;
    AUTO_FREE char *path = xasprintf("%s/" INCIDENT_FILE, folder);
    AUTO_CLOSE int fd = open(path, O_RDWR | O_APPEND | O_CREAT | O_CLOEXEC, 0600);
    int error = fd < 0 ? -errno : 0;
    off_t size = error ? 0 : lseek(fd, 0, SEEK_END);
    char last = '\n';
    if (!record->is_line_ended && size > 0 && pread(fd, &last, 1, size - 1) == 1 && last != '\n')
        error = file_write_all(fd, "\n", 1);
    if (!error)
        error = file_write_all(fd, lines->bytes, lines->length);
    record->is_line_ended = !error;
    if (error) {
        report_unwritable(supervisor, path, error);
    } else if ((uint64_t)size > 2 * record->compacted_size + SLACK) {
        compact(record, folder, path);
        supervisor->has_freed_much = true;
    }
    return !error;
}
