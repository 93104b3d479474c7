/* What an upgrade hands over, as the new program checks it. */
#include <sys/mman.h>
#include <unistd.h>

#include "base/file.h"
#include "fuzz.h"
#include "run/adopt_parcel.h"
#include "run/carry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    AUTO_CLOSE int fd = memfd_create("parcel", 0);
    REQUIRE(pwrite(fd, data, size, 0) == (ssize_t)size);

    AUTO_PARCEL struct parcel parcel = {0};
    AUTO_TEXT struct text problem = {0};
    struct run_options options = {0};
    struct supervisor supervisor = {.options = &options};
    bool can_take = parcel_read(&parcel, fd, &problem) && adopt_check_parcel(&supervisor, &parcel, &problem);
    REQUIRE(can_take == !problem.length);
    carry_options(parcel.values, &supervisor, &options);
    arena_release(&supervisor.arena);
    return 0;
}
