# An executor's settings. Copy this to executor.yaml in its home folder: LONGARM_EXECUTOR_HOME, or else
# ~/.local/share/longarm-executor. No coordinator, model or approval can widen what it says.
# Every key is optional. To use one, remove the # in front of it and of the keys that it is under.
# docs/configuration.md lists them all.

# The folder that tools work in, and the only one that commands can change.
#workspace: ~/agent
# A conversation may choose a folder under these instead: `longarm ask --folder`.
#workspace_roots: [~/code]

# For selectors such as `--on gpu=a100`. os and arch are filled in.
#labels: { gpu: a100 }

# `longarm-executor check COMMAND` shows what these rules say, and runs nothing.
#shell:
  # With allowlist, other programs need approval. With full-access, all but `deny` runs.
  #mode: allowlist
  #also_allow: [docker, kubectl]
  #deny: [git push --force, terraform destroy]
  # Seconds after which a command with no timeout of its own goes to the background.
  #timeout: 30
  # Commands get a cleaned environment. These variables are let through.
  #pass_env: [SSH_AUTH_SOCK]

# The sandbox is the boundary; docs/security.md says what it covers.
#sandbox:
  # Credential folders are hidden unless named here. This one lets `git push` use your keys.
  #readable: [~/.ssh]
  #writable: [/srv/builds]
  #network: true
  #max_memory_mb: 8192

# For a member of a pool: a folder for each conversation, and a limit on commands at once.
#private_workspaces: true
#capacity: 4
