#include "loop/heap.h"

#include <malloc.h>

void memory_trim(void)
{
#ifdef __GLIBC__ /* musl has no such call, and returns free pages unasked */
    malloc_trim(0);
#endif
}
