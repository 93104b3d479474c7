# mutant(NAME FILE RIGHT WRONG PROOF...). The proofs that must catch it:
#   RECORDED, ERLANG   the recorded scenarios on the core; random ones against real Erlang
#   PROCESSES NAME     that recorded scenario on real processes
#   RULE TEXT          the simulator, by that invariant
#   FROM SEED          for a fault that few schedules meet: the first that does. The simulator searches on from there
#   STORY TITLE        that story

# OTP's rules.
mutant(one_restart_too_many limits.c "arrlen(history) - limit.max_restarts" "arrlen(history) - limit.max_restarts - 1"
       RECORDED ERLANG PROCESSES intensity-one-more)
mutant(rest_is_all tree.c "def->strategy == ONE_FOR_ALL" "def->strategy != ONE_FOR_ONE"
       RECORDED ERLANG PROCESSES rest_for_one-permanent-crash)
mutant(shutdown_is_a_crash supervise.c "node->def.restart == RESTART_PERMANENT || reason == REASON_CRASH"
       "node->def.restart == RESTART_PERMANENT || reason != REASON_NORMAL"
       RECORDED PROCESSES one_for_one-transient-shutdown)
mutant(groups_are_parallel tree.c "def->entry->group->serial" "false" RECORDED)
mutant(no_fresh_start desired.c "with_parent && node->parent->def.rules.restores_children" "false" RECORDED)
mutant(failed_start_is_retried_in_place supervise.c "mode == START_BY_PARENT" "false" ERLANG)
mutant(manual_start_is_retried supervise.c "mode == START_BY_HAND" "false" RECORDED)
mutant(intrinsic_is_transient supervise.c "node->def.restart == RESTART_INTRINSIC && ended_by(node)" "false" RECORDED)
mutant(cooldown_keeps_history supervise.c "limits_clear_counted(node)" "(void)0" RECORDED)

# The invariants.
mutant(start_ignores_dependencies progress.c "edge.node->wait.progress != PROGRESS_IDLE" "false"
       RULE "nothing starts before its dependencies are ready")
mutant(restart_spares_dependents reach.c "walk->follow & FOLLOW_DEPENDENTS" "false"
       RULE "nothing outlives a restarted dependency")
mutant(adoption_misses_processes actual.c "saved->phase == PHASE_STOPPING ? PHASE_RUNNING : saved->phase" "PHASE_DOWN"
       RULE "never more processes than `update` allows")
mutant(root_is_one_for_all tree.c "planned->strategy" "parent ? planned->strategy : ONE_FOR_ALL"
       RULE "a domain never disturbs another")
mutant(answers_are_lost requests.c "review(core, core->requests[i])"
       "core->requests[i]->goal == GOAL_DOWN || review(core, core->requests[i])"
       RULE "every request is answered")
mutant(shutdown_spares_the_adopted shutdown.c "ending == ENDING_BOOT_FAILED && has_adopted_process(core)" "true"
       RULE "a shutdown leaves nothing")
mutant(stop_ignores_dependents progress.c "dependent->wait.has_stop_due" "false"
       RULE "a service is stopped only after its dependents have exited")
mutant(holds_are_ignored desired.c "node_is_startable(node)" "node->desired.selected"
       RULE "nothing starts that `stop` holds" FROM 1808)
mutant(stop_answers_early requests.c "node->pending.stop_due" "false" RULE "a stop is done only when the service has exited")
mutant(transaction_wakes_nobody transaction.c "enqueue(core, member)" "(void)0" RULE "nothing waits without a reason")
mutant(reload_restarts_everything changes.c "change.needs_restart" "true"
       RULE "a reload restarts only what has changed, and its dependents")
mutant(adoption_restarts saved.c "saved->pending || saved->phase == PHASE_STOPPING" "true"
       RULE "adoption restarts nothing")
mutant(restart_wipes_its_own_count desired.c "loses_history(node, origin)" "true"
       RULE "no crash loop escapes the limits" FROM 1290)
mutant(change_is_not_saved tree.c "enqueue(core, pool)" "(void)0" RULE "every change to what is saved is announced")
mutant(late_news_counts process_events.c "invocation == service->actual.invocation" "service->actual.invocation != 0"
       RULE "late news changes nothing")
mutant(runs_follow_at_once periodic.c "wall_time(core) + spec_of(node)->every" "wall_time(core) + 1" RULE "a whole period passes between runs"
       STORY "a period is counted from the end of a run")
mutant(run_ends_the_schedule periodic.c "!node->pending.stop_due" "false" RULE "periodic work has a run or plans one")

# Forecasts.
mutant(copy_forgets_restarts copy.c "copy_ordering(copy, &node->pending.ordering)"
       "copy_ordering(copy, &node->pending.ordering), node->limits.history = NULL"
       RULE "a crash does what its forecast says" FROM 172)
mutant(copy_forgets_holds copy.c "node->user = NULL" "node->desired.hold = HOLD_NONE, node->user = NULL"
       RULE "`start` does what its forecast says" FROM 272)
mutant(forecast_stops_at_a_delay forecast.c "simulation_run_until(&playback.simulation, FOREVER)"
       "simulation_drain(&playback.simulation)" RULE "a crash does what its forecast says")
mutant(shortcut_ignores_limits crash.c "limits_would_exceed(core, service)" "false"
       RULE "the shortcut counts what a forecast lists")

# Coppice's own rules.
mutant(window_is_open limits.c "core->now - history[oldest] <= limit.window" "core->now - history[oldest] < limit.window"
       STORY "the window is exact")
mutant(backoff_is_flat limits.c "2 * node->limits.backoff" "node->limits.backoff" STORY "backoff doubles to its maximum")
mutant(backoff_never_ends limits.c "uptime >= node->parent->def.policy->backoff.reset_after" "false"
       STORY "staying ready ends backoff")
mutant(jobs_rerun reach.c "node_is_finished_job(node)" "false"
       STORY "a finished job reruns only with its own dependencies")
mutant(starts_are_reversed queue.c "a->def.position < b->def.position" "a->def.position > b->def.position"
       STORY "what is free to start together starts in the tree's order")
mutant(boot_ends_at_once lifecycle.c "core->now + BOOT_QUIET_MS" "core->now"
       STORY "boot follows the graph and lasts 100 ms more")
mutant(no_failure_is_allowed process_events.c "job->def.allows_failure" "false" STORY "an allowed failure lets the dependents start")
mutant(new_edge_is_ignored reload.c "restart_rewired(core, &rewired.set, &due)" "(void)0"
       STORY "a new edge to a service that is not up restarts the dependent")

# Edges with `restart: false`, tasks and replicas.
mutant(every_edge_restarts reach.c "edge.kind == EDGE_DEPENDS_ON" "true"
       RULE "an edge with `restart: false` takes nobody along")
mutant(only_after_is_affected forecast.c "edge.kind != EDGE_DEPENDS_ON" "edge.kind == EDGE_AFTER"
       RULE "a forecast lists who runs on without what it follows")
mutant(tasks_rerun reach.c "node_has_had_its_run(node)" "node->desired.ends_stack && node_has_had_its_run(node)"
       RULE "a task that has succeeded runs again only if it is named" FROM 167)
mutant(removed_task_is_wanted reload.c "node_has_had_its_run(node)" "false"
       STORY "a task stays done if the reload that would remove it is superseded")
mutant(step_reruns_a_task rollout.c "node_has_had_its_run(node)" "false"
       STORY "a task that succeeds before its turn in a deploy is not run again")
mutant(failing_replica_blocks progress.c "core->stage == STAGE_RUNNING" "false"
       RULE "nobody waits for a failing replica while another is ready" FROM 301)

# Updates.
mutant(every_update_starts_first rollout.c "node->def.starts_first" "node->def.has_update && !node->def.is_job"
       RULE "never more processes than `update` allows")
mutant(updates_overlap rollout.c "instance->actual.previous.invocation" "0"
       STORY "a later reload supersedes a deploy")
mutant(every_update_stops_first rollout.c "starts_first(step)" "false"
       RULE "under `start_first` no fewer are ready than before")
mutant(monitor_is_skipped rollout.c "core->now >= ends" "true"
       RULE "the old process is stopped only when the new one has passed")
mutant(batch_never_starts rollout.c "pending_set_deferred(core, node, false)" "(void)0" RULE "no update is left half done")
mutant(steps_omit_monitor forecast.c "action->kind == ACTION_MONITORING" "false"
       RULE "an update takes the steps of its forecast")
mutant(obsolete_stays reload.c "plan != core->plan || is_deploying(core)" "plan != core->plan"
       RULE "a reload ends with exactly one configuration")
mutant(steps_ignore_serial_order depth.c "parent->def.rules.is_serial" "false"
       STORY "an update keeps to the order of a serial group")
mutant(restart_skips_the_ended rollout.c "rollout->is_reload || node->def.has_update" "rollout->is_reload"
       STORY "a rolling restart starts one that has ended before its turn")
mutant(restart_outlasts_its_graph reload.c "request && core->reload.rewired" "false"
       STORY "a reload that turns an edge around ends a restart")
mutant(only_pools_are_deployed deploy.c "has_startable(node)" "node_is_startable(node)"
       STORY "instances that were started without their pool roll too")
mutant(kept_surplus_stays_old reload.c "deploy_plan_the_rest(core, &request->rollout)" "false"
       STORY "a surplus instance that `scale` keeps is replaced too")
mutant(returning_instance_starts_old deploy.c "update_set_pinned(node, !node->desired.leaving)" "update_set_pinned(node, true)"
       STORY "an instance that `scale` brings back during a deploy")
mutant(old_exit_is_unnoticed process_events.c "scans_invalidate(core)" "(void)0"
       STORY "a dependent waits for the new process if the old one ends first")

# Rollbacks.
mutant(rollback_replaces_nothing deploy.c "node->actual.version != VERSION_RECORDED" "false"
       RULE "only a failed rollback or a kill leaves a stale process")
mutant(rollback_forgets_the_dropped deploy.c "restore_dropped(core, stopped)" "(void)0"
       RULE "a failed reload leaves exactly the earlier configuration" FROM 450
       STORY "a rollback brings back what had become another kind of thing")
mutant(rollback_runs_jobs deploy.c "job->update.was_finished" "false"
       RULE "a rollback runs no job and no teardown" FROM 207
       STORY "a rollback does not run the instance of a job that it restores")
mutant(rollback_tears_down actual.c "service->update.stays_done" "false"
       STORY "a rollback neither runs nor tears down a job")
mutant(rollback_runs_the_surplus deploy.c "core->plan == core->deploy.recorded && is_surplus(job)" "false"
       STORY "a rollback does not run an instance that only the new file had")
mutant(rollback_ends_early reload.c "deploy_may_end(core)" "true"
       STORY "a rollback spares a job whose dependents are slow to stop")
mutant(rollback_answers_for_a_job deploy.c "node_set_add(&given_up, job)" "false"
       STORY "a restart of a job that a rollback gives up is not done")

# A kill in mid-update.
mutant(adoption_misses_the_second actual.c "saved->previous != PREVIOUS_NONE" "false" RULE "every process can be adopted"
       STORY "after a kill in mid-update the old process is kept")
mutant(adoption_trusts_the_stale actual.c "saved->is_stale ? VERSION_UNKNOWN : VERSION_RECORDED" "VERSION_RECORDED"
       RULE "what runs is what the record says")
mutant(adoption_empties_pools saved.c "tree_set_number(core, node, saved->number)" "tree_set_number(core, node, 0)"
       RULE "after a kill in mid-update there is one process for each instance" FROM 323)
mutant(pool_adopts_a_service saved.c "!node_is_service(node)" "false"
       STORY "after a kill, a pool does not take the state")
mutant(adoption_leaves_a_child_down saved.c "start_afresh(core, node, saved)" "(void)0"
       STORY "after a kill, a template's instance returns")
mutant(adoption_forgets_a_teardown saved.c "node->actual.previous.invocation || node->actual.owes_teardown"
       "node->actual.previous.invocation" STORY "a job that a rollback has unselected is still torn down")
mutant(reload_stops_a_migration reload.c "!lets_job_finish(&request->rollout)" "(lets_job_finish(&request->rollout), true)"
       STORY "a later reload waits for a job that it does not change")
mutant(run_cut_short_is_lost periodic.c "spec->schedule && !spec->catches_up" "spec->schedule"
       STORY "a run that a restart cuts short is repeated")
mutant(rollback_misses_a_scaled_job deploy.c "node->parent->update.is_unrecorded" "false"
       STORY "a rollback does not tear down an instance that was a job only in the deploy")
