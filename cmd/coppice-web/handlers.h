/* One for each route of specs/http.md. */
#pragma once

#include "http.h"

void get_status(struct request *request);
void get_graph(struct request *request);
void get_timing(struct request *request);
void get_service(struct request *request);
void get_impact(struct request *request);
void post_start(struct request *request);
void post_stop(struct request *request);
void post_restart(struct request *request);
void post_trigger(struct request *request);

void get_events(struct request *request);
void get_history(struct request *request);
void get_incidents(struct request *request);
void get_logs(struct request *request);
void get_metrics(struct request *request);
