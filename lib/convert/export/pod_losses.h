/* Warnings of what a service cannot do in a pod as it does on one machine. */
#pragma once

#include "convert/export/pods.h"

void warn_of_losses(const struct cluster *cluster, const struct pod *pod);
