apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longarm-deny-the-rest
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: longarm }
  policyTypes: [Ingress, Egress]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longarm
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: coordinator }
  policyTypes: [Ingress, Egress]
  ingress:
    # Executors' links, and replicas that relay calls through each other.
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: executor }
        - podSelector:
            matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: coordinator }
      ports: [{ port: 7421 }]
    # The API, from the namespaces of your ingress, Prometheus and clients once they have this label.
    - from:
        - namespaceSelector:
            matchLabels: { longarm-client: "true" }
      ports: [{ port: 7420 }]
  # The database, models, bots and MCP servers may be anywhere.
  egress: [{}]
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: longarm-executor
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: executor }
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: longarm, app.kubernetes.io/component: coordinator }
      ports: [{ port: 7421 }]
    # DNS, wherever the cluster has it: some resolve on the node, at a link-local address.
    - ports: [{ port: 53, protocol: UDP }, { port: 53, protocol: TCP }]
    # The internet. Private networks, and with them the cluster and a cloud's metadata service, stay closed.
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [10.0.0.0/8, 100.64.0.0/10, 169.254.0.0/16, 172.16.0.0/12, 192.168.0.0/16]
