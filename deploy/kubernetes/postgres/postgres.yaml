# Its URL is postgres://longarm:PASSWORD@longarm-postgres/longarm, with POSTGRES_PASSWORD from the Secret `longarm`.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: longarm-postgres
  labels: &postgres
    app.kubernetes.io/name: longarm
    app.kubernetes.io/component: postgres
spec:
  serviceName: longarm-postgres
  selector: { matchLabels: *postgres }
  template:
    metadata: { labels: *postgres }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: postgres
          image: docker.io/pgvector/pgvector:pg18
          ports: [{ name: postgres, containerPort: 5432 }]
          env:
            - { name: POSTGRES_USER, value: longarm }
            - name: POSTGRES_PASSWORD
              valueFrom: { secretKeyRef: { name: longarm, key: POSTGRES_PASSWORD } }
          readinessProbe:
            exec: { command: [pg_isready, --host, 127.0.0.1, --username, longarm] }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 250m, memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /var/lib/postgresql }
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - { name: shared-memory, emptyDir: { medium: Memory, sizeLimit: 256Mi } }
  volumeClaimTemplates:
    - metadata: { name: data }
      spec:
        accessModes: [ReadWriteOnce]
        resources: { requests: { storage: 10Gi } }
---
apiVersion: v1
kind: Service
metadata:
  name: longarm-postgres
spec:
  clusterIP: None
  selector: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: postgres }
  ports: [{ name: postgres, port: 5432 }]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longarm-postgres
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: postgres }
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: coordinator }
      ports: [{ port: 5432 }]
