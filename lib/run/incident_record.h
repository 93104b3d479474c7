/* Writes the file that control/incident_file.h reads, and keeps it small. */
#pragma once

#include "run/supervisor.h"

struct incident_record {
    uint64_t compacted_size;
    bool is_line_ended; /* by this supervisor's last write; an earlier one may have been cut short */
};

/* False, after a warning, if the lines could not be written. */
bool incident_record_append(struct incident_record *record, struct supervisor *supervisor,
                            const struct text *lines);
