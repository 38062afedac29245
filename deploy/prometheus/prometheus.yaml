# Scrapes two coordinators and loads the alert rules. Every replica is a target of its own: behind a load
# balancer, their counters would be mixed up.
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yaml

scrape_configs:
  - job_name: longarm
    authorization:
      # A file beside this one, which holds the coordinators' `metrics_token`.
      credentials_file: metrics-token
    static_configs:
      - targets: ["coordinator-1:7420", "coordinator-2:7420"]
