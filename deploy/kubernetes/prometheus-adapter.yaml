# Values for the prometheus-adapter Helm chart, which serves the autoscaler's metric. kustomize does not apply this.
# The queue alone would fall to zero as soon as the pool had grown, and the pool would shrink under its load.
rules:
  external:
    - seriesQuery: longarm_pool_queued_commands{namespace!=""}
      resources:
        overrides:
          namespace: { resource: namespace }
      name: { matches: ^longarm_pool_queued_commands$, as: longarm_pool_demand }
      # Each replica has a queue of its own, and sees all that runs.
      metricsQuery: >-
        sum by (pool) (longarm_pool_queued_commands{<<.LabelMatchers>>})
        + max by (pool) (longarm_pool_running_commands{<<.LabelMatchers>>})
