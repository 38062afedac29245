# The coordinator's settings. docs/configuration.md lists every key. ${NAME} reads the Secret `longarm`.
# With no model here, a key in that Secret such as ANTHROPIC_API_KEY or OPENAI_API_KEY chooses one.
default_executor: pool=default

fleet:
  pool_secrets:
    default: ${LONGARM_POOL_SECRET}
  # For invites to machines outside the cluster, add your ingress: "https://longarm.example.com".
  advertise: ["longarm.${POD_NAMESPACE}.svc:7421"]

pools:
  # A pod that is gone does not come back under the same name.
  member_expiry: 600

shutdown:
  # Time for Services and ingresses to hear that a replica is leaving.
  delay: 5
