/* The file that a supervisor leaves open for the program that replaces it; see specs/state.md. */
#pragma once

#include "control/handover.h"

struct parcel {
    struct handover values;
    struct handed_descriptor *descriptors;
    struct text record, journal;
};

#define AUTO_PARCEL AUTO(parcel_release)

/* Makes a zeroed one ready to be given values. */
void parcel_begin(struct parcel *parcel);
/* Its descriptor; or -1 and errno. */
int parcel_write(struct parcel *parcel);
/* False after explaining in `problem`. */
bool parcel_read(struct parcel *parcel, int fd, struct text *problem);
void parcel_release(struct parcel *parcel);
