# Alerts for longarm. The scrape job must be named `longarm`. After a change: promtool test rules alerts.test.yaml
groups:
  - name: longarm
    rules:
      - alert: LongarmDown
        expr: absent(up{job="longarm"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No coordinator answers a scrape.
          description: Read the coordinators' logs. If they run, check that Prometheus has their metrics_token.

      - alert: LongarmReplicaDown
        expr: up{job="longarm"} == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Coordinator {{ $labels.instance }} does not answer scrapes.
          description: Any other replica has taken over its work. Read its log.

      - alert: LongarmDatabaseDown
        expr: longarm_database_up == 0
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: Coordinator {{ $labels.instance }} gets no answer from PostgreSQL.
          description: It accepts no work, and what it had accepted waits. Run longarm doctor.

      - alert: LongarmDatabasePoolFull
        expr: longarm_database_waiting > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Coordinator {{ $labels.instance }} keeps waiting for database connections.
          description: Look for slow queries, or raise database.pool_size.

      - alert: LongarmServerErrors
        expr: |
          sum by (job) (rate(longarm_http_requests_total{status=~"5..", route!~"/healthz|/readyz|/metrics"}[5m]))
          / sum by (job) (rate(longarm_http_requests_total{route!~"/healthz|/readyz|/metrics"}[5m])) > 0.05
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Over 5% of HTTP requests end in a server error.
          description: The route label of longarm_http_requests_total shows which.

      - alert: LongarmTurnsQueued
        expr: max by (job) (longarm_turns_queued_age_seconds) > 60
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Messages wait over a minute for a coordinator.
          description: Add a replica, or raise cognition.max_active_turns.

      - alert: LongarmTurnsFailing
        expr: |
          sum by (job) (increase(longarm_turns_total{status="failed"}[15m])) >= 3
          and sum by (job) (increase(longarm_turns_total{status="failed"}[15m]))
          / sum by (job) (increase(longarm_turns_total[15m])) > 0.2
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Over 20% of turns fail.
          description: The console shows each turn's error.

      - alert: LongarmModelFailing
        expr: |
          sum by (job, model) (rate(longarm_model_requests_total{outcome="failed"}[10m]))
          / sum by (job, model) (rate(longarm_model_requests_total[10m])) > 0.5
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: Most requests to the model {{ $labels.model }} fail.
          description: The error label of longarm_model_errors_total says why.

      - alert: LongarmCapReached
        expr: sum by (job) (increase(longarm_model_requests_capped_total[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A cap on tokens or money has refused a model request.
          description: longarm usage shows who spent what. The limits are under caps.

      - alert: LongarmOutcomeUnknown
        expr: sum by (job) (increase(longarm_calls_total{outcome="unknown"}[15m])) > 0
        labels: { severity: warning }
        annotations:
          summary: A call may or may not have taken effect, and was not run again.
          description: Find it with longarm audit, and check what it did.

      - alert: LongarmApprovalWaiting
        expr: max by (job) (longarm_approvals_pending_age_seconds) > 900
        labels: { severity: info }
        annotations:
          summary: A call has waited 15 minutes for approval.
          description: longarm approvals lists it. It is denied when calls.approval_timeout has passed.

      - alert: LongarmTurnsHeld
        expr: max by (job) (longarm_turns_held) > 0
        for: 15m
        labels: { severity: info }
        annotations:
          summary: Turns that were unfinished in a restored backup wait for an owner.
          description: longarm held lists them, and resumes or cancels them.

      - alert: LongarmCallsAwaitExecutor
        expr: max by (job) (longarm_calls_awaiting_executor) > 0
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: Calls wait for an executor that is offline.
          description: longarm executors list shows which.

      - alert: LongarmPoolOffline
        expr: max by (job, pool) (longarm_executors{pool!="", state="online"}) == 0
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: No member of the pool {{ $labels.pool }} takes work.
          description: They are all offline or draining. Read the executors' logs.

      - alert: LongarmPoolSaturated
        expr: sum by (job, pool) (longarm_pool_queued_commands) > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Commands have queued for a slot for 15 minutes.
          description: Add executors to the pool, or raise their capacity.

      - alert: LongarmCertificateExpiring
        expr: longarm_executor_certificate_expiry_timestamp_seconds - time() < 3600
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: An executor that is linked to {{ $labels.instance }} has not taken a new certificate.
          description: That coordinator's log names it. Check the executor's disk.

      - alert: LongarmChatDisconnected
        expr: max by (job, platform) (longarm_chat_connected) == 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: The {{ $labels.platform }} bot is not connected.
          description: longarm status says why.

      - alert: LongarmChatBacklog
        expr: max by (job, platform) (longarm_chat_outbox_pending) > 20
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: Posts to {{ $labels.platform }} are piling up.
          description: longarm status shows any fault or chat that refuses them.

      - alert: LongarmSchedulesLate
        expr: max by (job) (longarm_schedule_lag_seconds) > 120
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Automations fire over two minutes late.
          description: Add a replica, or spread their times out.

      - alert: LongarmAutomationFailed
        expr: sum by (job) (increase(longarm_automation_runs_total{status="failed"}[1h])) > 0
        labels: { severity: info }
        annotations:
          summary: An automation's run has failed.
          description: longarm schedule list shows which, and longarm schedule history why.

      - alert: LongarmConfigRefused
        expr: longarm_config_last_reload_successful == 0
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: Coordinator {{ $labels.instance }} refused its changed configuration.
          description: The old one is in force, and a restart would fail. longarm status shows the mistake.
