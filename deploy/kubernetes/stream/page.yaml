# The page has no login, so only the cluster's own pods may reach it, and `kubectl port-forward`.
apiVersion: v1
kind: Service
metadata:
  name: tagmill
  labels:
    app.kubernetes.io/name: tagmill
spec:
  type: ClusterIP
  selector:
    app.kubernetes.io/name: tagmill
    app.kubernetes.io/component: watch
  ports:
    - name: http
      port: 80
      targetPort: 8080
---
# Some networks route to a pod's own address from outside the cluster.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tagmill
  labels:
    app.kubernetes.io/name: tagmill
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tagmill
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
      ports:
        - port: 8080
