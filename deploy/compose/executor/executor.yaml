# Every member's settings. docs/configuration.md lists every key.
connect:
  addresses: ["coordinator:7421"]
  pool_secret: ${LONGARM_POOL_SECRET}

labels:
  container: ${HOSTNAME}
capacity: 4
private_workspaces: true

shell:
  # With full-access, nothing but the deny list needs approval.
  mode: allowlist

sandbox:
  # Docker allows no mount namespaces, so conversations cannot each have a /tmp. They share this one.
  writable: [/tmp]

shutdown:
  drain: 60
