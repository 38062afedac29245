# The coordinator's settings. docs/configuration.md lists every key, and an edit applies without a restart.
# With no model here, a key in .env such as ANTHROPIC_API_KEY or OPENAI_API_KEY chooses one.
default_executor: pool=default

fleet:
  pool_secrets:
    default: ${LONGARM_POOL_SECRET}
  # For invites to other machines: the proxy in front of the HTTP port.
  #advertise: ["https://longarm.example.com"]
