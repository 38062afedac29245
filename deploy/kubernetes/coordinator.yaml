apiVersion: apps/v1
kind: Deployment
metadata:
  name: longarm
  labels: &coordinator
    app.kubernetes.io/name: longarm
    app.kubernetes.io/component: coordinator
spec:
  replicas: 2
  selector: { matchLabels: *coordinator }
  minReadySeconds: 5
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  template:
    metadata:
      labels: *coordinator
      annotations:
        cluster-autoscaler.kubernetes.io/safe-to-evict: "true"
    spec:
      automountServiceAccountToken: false
      # The Service would otherwise set variables that start with LONGARM_, as settings do.
      enableServiceLinks: false
      # `shutdown.grace`, and time to hand over.
      terminationGracePeriodSeconds: 45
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
          labelSelector: { matchLabels: *coordinator }
      containers:
        - name: coordinator
          image: longarm
          ports:
            - { name: http, containerPort: 7420 }
            - { name: executors, containerPort: 7421 }
          # Anything else in the Secret, such as LONGARM_METRICS_TOKEN and the keys of models and bots.
          envFrom:
            - secretRef: { name: longarm }
          env:
            # Named, so that a replica cannot start without one and generate its own.
            - name: LONGARM_DATABASE_URL
              valueFrom: { secretKeyRef: { name: longarm, key: LONGARM_DATABASE_URL } }
            - name: LONGARM_SECRET_KEY
              valueFrom: { secretKeyRef: { name: longarm, key: LONGARM_SECRET_KEY } }
            - name: LONGARM_TOKEN
              valueFrom: { secretKeyRef: { name: longarm, key: LONGARM_TOKEN } }
            - name: LONGARM_POOL_SECRET
              valueFrom: { secretKeyRef: { name: longarm-pool, key: LONGARM_POOL_SECRET } }
            - name: POD_NAMESPACE
              valueFrom: { fieldRef: { fieldPath: metadata.namespace } }
            - { name: LONGARM_LOG_FORMAT, value: json }
          # A migration may take ten minutes.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 330
          # This passes while the database is away, since a restart would not bring it back.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          resources:
            requests: { cpu: 250m, memory: 256Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: settings, mountPath: /etc/longarm, readOnly: true }
            - { name: home, mountPath: /var/lib/longarm }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: settings, configMap: { name: longarm } }
        - { name: home, emptyDir: { sizeLimit: 2Gi } }
        - { name: tmp, emptyDir: { sizeLimit: 2Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: longarm
spec:
  selector:
    app.kubernetes.io/name: longarm
    app.kubernetes.io/component: coordinator
  ports:
    - { name: http, port: 7420, targetPort: http }
    - { name: executors, port: 7421, targetPort: executors }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: longarm
spec:
  maxUnavailable: 1
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: longarm
      app.kubernetes.io/component: coordinator
