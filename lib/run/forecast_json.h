/* Forecasts as JSON, for the commands and the socket alike. See specs/control.md. */
#pragma once

#include "control/protocol.h"
#include "core/forecast.h"

/* Of a crash or a request. */
json_t *forecast_json(const struct forecast *forecast);
/* Of a reload from one spec to another, with the keys and variables that differ. */
json_t *reload_forecast_json(const struct forecast *forecast, const struct spec *old, const struct spec *new);
