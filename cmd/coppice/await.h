/* Waiting for the supervisor's reply, and printing what delays it. */
#pragma once

#include "base/quantity.h"
#include "control/client.h"

/* 0, or a negative errno. For -ETIMEDOUT it has printed the reason. */
int await_reply(struct client *client, const char *state_folder, millis timeout, json_t **reply);
