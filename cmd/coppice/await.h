/* Waiting for the supervisor's reply, and printing what delays it. */
#pragma once

#include "base/quantity.h"
#include "control/client.h"

/* Call it before the request is sent, to have await_reply print the steps of an update. */
void await_subscribe(struct client *client);
/* 0, or a negative errno. For -ETIMEDOUT it has printed the reason. */
int await_reply(struct client *client, const char *state_folder, millis timeout, json_t **reply);
