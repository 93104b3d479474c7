/* Names that Kubernetes accepts for any object: lower-case letters, digits and `-`, from a letter, up to 63.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/arena.h"

/* Gives each name a label of its own. A zeroed one is empty. */
struct labeller {
    struct taken_label *taken;
};

/* The nearest legal name, which another may have too. */
const char *label_legalise(const char *name, struct arena *arena);

/* The same, ending in digits of the hash. */
const char *label_with_hash(const char *name, uint64_t hash, struct arena *arena);

/* Keeps the name, if it is legal as it is, for its owner. Do this for all before taking any. */
void labeller_reserve(struct labeller *labeller, const char *name, struct arena *arena);
/* The nearest legal name, with a hash of the original if that is taken or too long. */
const char *labeller_take(struct labeller *labeller, const char *name, struct arena *arena);
void labeller_release(struct labeller *labeller);
