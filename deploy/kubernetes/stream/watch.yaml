# Collects, keeps the page current and sends the alerts.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tagmill-watch
  labels:
    app.kubernetes.io/name: tagmill
spec:
  # An update ends the old pod first. After a deletion or an eviction, Kubernetes starts the new pod at once, and
  # the folder's lock keeps it from collecting until the old one is gone.
  replicas: 1
  strategy:
    type: Recreate
  selector:
    matchLabels:
      app.kubernetes.io/name: tagmill
      app.kubernetes.io/component: watch
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tagmill
        app.kubernetes.io/component: watch
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      # Pods that share the volume share a node, whose kernel keeps the folder's locks. The first may go anywhere.
      affinity:
        podAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels:
                  app.kubernetes.io/name: tagmill
      volumes:
        - name: work
          persistentVolumeClaim:
            claimName: tagmill-work
        - name: settings
          configMap:
            name: tagmill-settings
      containers:
        - name: watch
          image: tagmill
          args: [watch, --cores=2, --config, "watch_listen=0.0.0.0:8080"]
          env:
            - name: TAGMILL_CONFIG
              value: /etc/tagmill/config.yaml
            # It tells a clone of the volume in another namespace from the original.
            - name: TAGMILL_POD_NAMESPACE
              valueFrom:
                fieldRef:
                  fieldPath: metadata.namespace
          envFrom:
            - secretRef:
                name: tagmill-watch
          volumeMounts:
            - name: work
              mountPath: /work
            - name: settings
              mountPath: /etc/tagmill
              readOnly: true
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 4Gi
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
          # It declares no port, which some releases of Podman would publish on the host.
          # /health fails only when the watch has stalled. A quiet plant, a lost broker and a full disk are alerts: a
          # restart would not mend them, and the page that shows them must stay within reach.
          startupProbe:
            httpGet: {path: /health, port: 8080}
            periodSeconds: 2
            timeoutSeconds: 5
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /health, port: 8080}
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /health, port: 8080}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
