/* Which services a cluster runs: those that `up` would start on one machine. */
#pragma once

#include "spec/spec.h"

enum selection {
    NOT_SELECTED,
    SELECTED,
    SELECTED_FROM_AFAR, /* only because a service in another pod needs it, which its own pod cannot know */
};

/* By entry, as `pod_of` is. */
enum selection *select_services(const struct spec *spec, const int *pod_of, struct arena *arena);
