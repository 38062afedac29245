# It has no `replicas`, so that applying it again leaves the autoscaler's choice alone.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: longarm-executor
  labels: &executor
    app.kubernetes.io/name: longarm
    app.kubernetes.io/component: executor
spec:
  selector: { matchLabels: *executor }
  # A member leaves only once its successor is linked, so its workspaces have somewhere to go.
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 25% }
  template:
    metadata:
      labels: *executor
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # `shutdown.drain`, and 30 s for workspaces to move.
      terminationGracePeriodSeconds: 330
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: *executor }
      containers:
        - name: executor
          image: longarm-executor
          env:
            - name: LONGARM_POOL_SECRET
              valueFrom: { secretKeyRef: { name: longarm-pool, key: LONGARM_POOL_SECRET } }
            - name: POD_NAME
              valueFrom: { fieldRef: { fieldPath: metadata.name } }
            - { name: LONGARM_LOG_FORMAT, value: json }
          # This passes while no coordinator is reachable, since a restart would end running commands.
          livenessProbe:
            exec: { command: [longarm-executor, status, --alive] }
            periodSeconds: 20
            timeoutSeconds: 10
            failureThreshold: 6
          readinessProbe:
            exec: { command: [longarm-executor, status] }
            periodSeconds: 5
            timeoutSeconds: 10
            failureThreshold: 3
          resources:
            requests: { cpu: 500m, memory: 1Gi, ephemeral-storage: 2Gi }
            limits: { memory: 4Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/longarm, readOnly: true }
            - { name: home, mountPath: /var/lib/longarm-executor }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: longarm-executor } }
        # Its identity, ledger and workspaces.
        - { name: home, emptyDir: { sizeLimit: 20Gi } }
        - { name: tmp, emptyDir: { sizeLimit: 1Gi } }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: longarm-executor
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: longarm
      app.kubernetes.io/component: executor
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: longarm-executor
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: longarm-executor }
  # With two, a member that is evicted has one to hand its workspaces to.
  minReplicas: 2
  maxReplicas: 20
  metrics:
    # Commands in the queue plus those that run, as prometheus-adapter.yaml defines it.
    - type: External
      external:
        metric:
          name: longarm_pool_demand
          selector: { matchLabels: { pool: default } }
        target: { type: AverageValue, averageValue: "3" }
  behavior:
    scaleDown:
      # Each member that leaves copies its workspaces, so they leave slowly.
      stabilizationWindowSeconds: 600
      policies:
        - { type: Pods, value: 1, periodSeconds: 120 }
