# The working folder. Deleting this claim deletes the captures in raw/, unless its storage class retains them.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tagmill-work
  labels:
    app.kubernetes.io/name: tagmill
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests:
      storage: 50Gi
