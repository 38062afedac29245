# Coordinator replicas and a pool of executors. docs/cluster.md has the steps, and the two Secrets to make.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: longarm

resources:
  - namespace.yaml
  - coordinator.yaml
  - executors.yaml
  - network-policies.yaml

# One PostgreSQL with no standby, for a cluster that has none.
#components: [postgres]

images:
  - { name: longarm, newName: registry.example.com/longarm, newTag: 0.1.0 }
  - { name: longarm-executor, newName: registry.example.com/longarm-executor, newTag: 0.1.0 }

configMapGenerator:
  # Replicas reload their settings, so a change restarts nothing.
  - name: longarm
    files: [longarm.yaml]
    options: { disableNameSuffixHash: true }
  # Some of an executor's settings need a restart, so a change replaces the members one by one.
  - name: longarm-executor
    files: [executor.yaml]
