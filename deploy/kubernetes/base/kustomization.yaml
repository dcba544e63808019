# The working folder and the hourly delivery. Apply ../stream or ../exports, which add the settings.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - volume.yaml
  - deliver.yaml
