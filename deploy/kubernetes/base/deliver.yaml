# Builds all the results, and brings the Iceberg tables up to date.
apiVersion: batch/v1
kind: CronJob
metadata:
  name: tagmill-deliver
  labels:
    app.kubernetes.io/name: tagmill
spec:
  schedule: "17 * * * *"
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 1
      # A run that hangs would keep every later one from starting. The next goes on from where this was ended.
      activeDeadlineSeconds: 21600
      template:
        metadata:
          labels:
            app.kubernetes.io/name: tagmill
            app.kubernetes.io/component: deliver
        spec:
          restartPolicy: Never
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
            - name: deliver
              image: tagmill
              args: [all, lakehouse, --cores=2, --config, wait_minutes=30, example_if_empty=false]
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
                    name: tagmill-deliver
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
