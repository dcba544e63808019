# Every hour, build the files in an object store, and deliver them (docs/containers.md).
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: works  # one for each plant
resources:
  - ../base
images:
  - name: tagmill
    newName: registry.example/tagmill
    newTag: 0.2.0
configMapGenerator:
  - name: tagmill-settings
    files: [config.yaml]
