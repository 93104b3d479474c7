#include "control/incident_file.h"

#include "base/memory.h"
#include "control/protocol.h"
#include "log/reader.h"

#include <errno.h>

json_t *incident_file_read(const char *state_folder)
{
    AUTO_FREE char *path = xasprintf("%s/" INCIDENT_FILE, state_folder);
    AUTO_JSON json_t *latest = json_object();
    struct log_reader *reader = log_reader_open(path, LOG_EVERY_LINE, LOG_UNTIL_NOW);
    int result;
    for (struct log_line line; (result = log_reader_next(reader, &line)) > 0;) {
        /* A supervisor that is killed in the middle of a write leaves part of a line. */
        AUTO_JSON json_t *incident = json_loadb(line.text, line.length, JSON_ALLOW_NUL, NULL);
        /* Ids begin again if the events are deleted. */
        AUTO_FREE char *key =
            xasprintf("%lld %s", json_get_integer(incident, "id"), json_get_string(incident, "time"));
        if (json_get_integer(incident, "id"))
            json_object_set(latest, key, incident);
    }
    log_reader_close(reader);
    if (result < 0) {
        errno = -result;
        return NULL;
    }
    json_t *incidents = json_array(), *incident;
    const char *key;
    json_object_foreach (latest, key, incident)
        json_array_append(incidents, incident);
    return incidents;
}
