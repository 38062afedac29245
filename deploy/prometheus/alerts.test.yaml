# Each alert fires on one history and stays quiet on a similar one. Run: promtool test rules alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m

tests:
  - interval: 1m
    input_series:
      - { series: 'up{job="longarm",instance="a"}', values: 1 0x30 }
      - { series: 'up{job="longarm",instance="b"}', values: 1 0x30 }
    alert_rule_test:
      - alertname: LongarmDown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: No coordinator answers a scrape.
              description: Read the coordinators' logs. If they run, check that Prometheus has their metrics_token.
  - interval: 1m
    input_series:
      - { series: 'up{job="longarm",instance="a"}', values: 1 0x30 }
      - { series: 'up{job="longarm",instance="b"}', values: 1x30 }
    alert_rule_test: [{ alertname: LongarmDown, eval_time: 10m }]

  - interval: 1m
    input_series:
      - { series: 'up{job="longarm",instance="a"}', values: 1 0x30 }
    alert_rule_test:
      - alertname: LongarmReplicaDown
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: warning, job: longarm, instance: a }
            exp_annotations:
              summary: Coordinator a does not answer scrapes.
              description: Any other replica has taken over its work. Read its log.
  - interval: 1m
    input_series:
      - { series: 'up{job="longarm",instance="a"}', values: 1x7 0 0 1x20 }
    alert_rule_test: [{ alertname: LongarmReplicaDown, eval_time: 9m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_database_up{instance="a"}', values: 1 0x30 }
    alert_rule_test:
      - alertname: LongarmDatabaseDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: Coordinator a gets no answer from PostgreSQL.
              description: It accepts no work, and what it had accepted waits. Run longarm doctor.
  - interval: 1m
    input_series:
      - { series: 'longarm_database_up{instance="a"}', values: 1x4 0 1x20 }
    alert_rule_test: [{ alertname: LongarmDatabaseDown, eval_time: 5m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_database_waiting{instance="a"}', values: 4x30 }
    alert_rule_test:
      - alertname: LongarmDatabasePoolFull
        eval_time: 12m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: Coordinator a keeps waiting for database connections.
              description: Look for slow queries, or raise database.pool_size.
  - interval: 1m
    input_series:
      - { series: 'longarm_database_waiting{instance="a"}', values: 4x5 0 4x20 }
    alert_rule_test: [{ alertname: LongarmDatabasePoolFull, eval_time: 12m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_http_requests_total{route="/mcp",status="500"}', values: 0+1x30 }
      - { series: 'longarm_http_requests_total{route="/mcp",status="200"}', values: 0+9x30 }
      - { series: 'longarm_http_requests_total{route="/readyz",status="200"}', values: 0+99x30 }
    alert_rule_test:
      - alertname: LongarmServerErrors
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 5% of HTTP requests end in a server error.
              description: The route label of longarm_http_requests_total shows which.
  - interval: 1m
    input_series:
      - { series: 'longarm_http_requests_total{route="/readyz",status="503"}', values: 0+9x30 }
      - { series: 'longarm_http_requests_total{route="/mcp",status="200"}', values: 0+9x30 }
    alert_rule_test: [{ alertname: LongarmServerErrors, eval_time: 20m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_turns_queued_age_seconds{instance="a"}', values: 0+60x30 }
      - { series: 'longarm_turns_queued_age_seconds{instance="b"}', values: 0+60x30 }
    alert_rule_test:
      - alertname: LongarmTurnsQueued
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Messages wait over a minute for a coordinator.
              description: Add a replica, or raise cognition.max_active_turns.
  - interval: 1m
    input_series:
      - { series: 'longarm_turns_queued_age_seconds', values: 5x30 }
    alert_rule_test: [{ alertname: LongarmTurnsQueued, eval_time: 10m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_turns_total{status="failed"}', values: 0+1x30 }
      - { series: 'longarm_turns_total{status="done"}', values: 0+2x30 }
    alert_rule_test:
      - alertname: LongarmTurnsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 20% of turns fail.
              description: The console shows each turn's error.
  - interval: 1m
    input_series:
      - { series: 'longarm_turns_total{status="failed"}', values: 0x10 1x20 }
      - { series: 'longarm_turns_total{status="done"}', values: 0x30 }
    alert_rule_test: [{ alertname: LongarmTurnsFailing, eval_time: 20m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_model_requests_total{model="m",outcome="failed"}', values: 0+2x30 }
      - { series: 'longarm_model_requests_total{model="other",outcome="answered"}', values: 0+99x30 }
    alert_rule_test:
      - alertname: LongarmModelFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, model: m }
            exp_annotations:
              summary: Most requests to the model m fail.
              description: The error label of longarm_model_errors_total says why.
  - interval: 1m
    input_series:
      - { series: 'longarm_model_requests_total{model="m",outcome="failed"}', values: 0+1x30 }
      - { series: 'longarm_model_requests_total{model="m",outcome="answered"}', values: 0+9x30 }
    alert_rule_test: [{ alertname: LongarmModelFailing, eval_time: 20m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_model_requests_capped_total', values: 0x4 1x20 }
    alert_rule_test:
      - alertname: LongarmCapReached
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A cap on tokens or money has refused a model request.
              description: longarm usage shows who spent what. The limits are under caps.
  - interval: 1m
    input_series:
      - { series: 'longarm_model_requests_capped_total', values: 3x30 }
    alert_rule_test: [{ alertname: LongarmCapReached, eval_time: 10m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_calls_total{outcome="unknown"}', values: 0x4 1x20 }
    alert_rule_test:
      - alertname: LongarmOutcomeUnknown
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A call may or may not have taken effect, and was not run again.
              description: Find it with longarm audit, and check what it did.
  - interval: 1m
    input_series:
      - { series: 'longarm_calls_total{outcome="unknown"}', values: 2x4 0x20 }
      - { series: 'longarm_calls_total{outcome="failed"}', values: 0+1x30 }
    alert_rule_test: [{ alertname: LongarmOutcomeUnknown, eval_time: 10m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_approvals_pending_age_seconds', values: 0+60x30 }
    alert_rule_test:
      - alertname: LongarmApprovalWaiting
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: A call has waited 15 minutes for approval.
              description: longarm approvals lists it. It is denied when calls.approval_timeout has passed.
  - interval: 1m
    input_series:
      - { series: 'longarm_approvals_pending_age_seconds', values: 0+60x14 0x10 }
    alert_rule_test: [{ alertname: LongarmApprovalWaiting, eval_time: 16m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_turns_held', values: 2x20 0x10 }
    alert_rule_test:
      - { alertname: LongarmTurnsHeld, eval_time: 10m }
      - alertname: LongarmTurnsHeld
        eval_time: 16m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: Turns that were unfinished in a restored backup wait for an owner.
              description: longarm held lists them, and resumes or cancels them.
      - { alertname: LongarmTurnsHeld, eval_time: 25m }

  - interval: 1m
    input_series:
      - { series: 'longarm_calls_awaiting_executor', values: 2x30 }
    alert_rule_test:
      - alertname: LongarmCallsAwaitExecutor
        eval_time: 5m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Calls wait for an executor that is offline.
              description: longarm executors list shows which.
  - interval: 1m
    input_series:
      - { series: 'longarm_calls_awaiting_executor', values: 0x3 2 2 0x20 }
    alert_rule_test: [{ alertname: LongarmCallsAwaitExecutor, eval_time: 5m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_executors{pool="build",state="online"}', values: 0x30 }
    alert_rule_test:
      - alertname: LongarmPoolOffline
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: critical, pool: build }
            exp_annotations:
              summary: No member of the pool build takes work.
              description: They are all offline or draining. Read the executors' logs.
  - interval: 1m
    input_series:
      - { series: 'longarm_executors{pool="",state="online"}', values: 0x30 }
      - { series: 'longarm_executors{pool="build",state="online"}', values: 1x30 }
    alert_rule_test: [{ alertname: LongarmPoolOffline, eval_time: 10m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_pool_queued_commands{pool="build",instance="a"}', values: 3x8 0x20 }
      - { series: 'longarm_pool_queued_commands{pool="build",instance="b"}', values: 0x8 2x20 }
    alert_rule_test:
      - alertname: LongarmPoolSaturated
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, pool: build }
            exp_annotations:
              summary: Commands have queued for a slot for 15 minutes.
              description: Add executors to the pool, or raise their capacity.
  - interval: 1m
    input_series:
      - { series: 'longarm_pool_queued_commands{pool="build"}', values: 3x8 0 3x20 }
    alert_rule_test: [{ alertname: LongarmPoolSaturated, eval_time: 20m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_executor_certificate_expiry_timestamp_seconds{instance="a"}', values: 3700x30 }
    alert_rule_test:
      - alertname: LongarmCertificateExpiring
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: An executor that is linked to a has not taken a new certificate.
              description: That coordinator's log names it. Check the executor's disk.
  - interval: 1m
    input_series:
      - { series: 'longarm_executor_certificate_expiry_timestamp_seconds{instance="a"}', values: 86400x30 }
    alert_rule_test: [{ alertname: LongarmCertificateExpiring, eval_time: 20m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_chat_connected{platform="telegram"}', values: 0x30 }
    alert_rule_test:
      - alertname: LongarmChatDisconnected
        eval_time: 13m
        exp_alerts:
          - exp_labels: { severity: warning, platform: telegram }
            exp_annotations:
              summary: The telegram bot is not connected.
              description: longarm status says why.
  - interval: 1m
    input_series:
      - { series: 'longarm_chat_connected{platform="telegram"}', values: 1x10 0x3 1x10 }
    alert_rule_test: [{ alertname: LongarmChatDisconnected, eval_time: 13m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_chat_outbox_pending{platform="discord"}', values: 30+1x30 }
    alert_rule_test:
      - alertname: LongarmChatBacklog
        eval_time: 20m
        exp_alerts:
          - exp_labels: { severity: warning, platform: discord }
            exp_annotations:
              summary: Posts to discord are piling up.
              description: longarm status shows any fault or chat that refuses them.
  - interval: 1m
    input_series:
      - { series: 'longarm_chat_outbox_pending{platform="discord"}', values: 2x30 }
    alert_rule_test: [{ alertname: LongarmChatBacklog, eval_time: 20m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_schedule_lag_seconds', values: 0+60x30 }
    alert_rule_test:
      - alertname: LongarmSchedulesLate
        eval_time: 9m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Automations fire over two minutes late.
              description: Add a replica, or spread their times out.
  - interval: 1m
    input_series:
      - { series: 'longarm_schedule_lag_seconds', values: 0x8 900 0x20 }
    alert_rule_test: [{ alertname: LongarmSchedulesLate, eval_time: 9m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_automation_runs_total{status="failed"}', values: 0x4 1x20 }
    alert_rule_test:
      - alertname: LongarmAutomationFailed
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: info }
            exp_annotations:
              summary: An automation's run has failed.
              description: longarm schedule list shows which, and longarm schedule history why.
  - interval: 1m
    input_series:
      - { series: 'longarm_automation_runs_total{status="failed"}', values: 0x30 }
      - { series: 'longarm_automation_runs_total{status="skipped"}', values: 0+1x30 }
    alert_rule_test: [{ alertname: LongarmAutomationFailed, eval_time: 10m }]

  - interval: 1m
    input_series:
      - { series: 'longarm_config_last_reload_successful{instance="a"}', values: 1 0x30 }
    alert_rule_test:
      - alertname: LongarmConfigRefused
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning, instance: a }
            exp_annotations:
              summary: Coordinator a refused its changed configuration.
              description: The old one is in force, and a restart would fail. longarm status shows the mistake.
  - interval: 1m
    input_series:
      - { series: 'longarm_config_last_reload_successful{instance="a"}', values: 1x8 0 0 1x20 }
    alert_rule_test: [{ alertname: LongarmConfigRefused, eval_time: 10m }]
