# Every member's settings. docs/configuration.md lists every key.
connect:
  addresses: ["longarm:7421"]
  pool_secret: ${LONGARM_POOL_SECRET}

labels:
  pod: ${POD_NAME}
# The autoscaler's target in executors.yaml is a little under this.
capacity: 4
private_workspaces: true

shell:
  # With full-access, nothing but the deny list needs approval.
  mode: allowlist

shutdown:
  # `terminationGracePeriodSeconds` in executors.yaml is 30 more.
  drain: 300
