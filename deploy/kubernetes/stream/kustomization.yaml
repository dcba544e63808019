# Watch a broker, and deliver what it has sent every hour (docs/containers.md).
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: pumps  # one for each plant
resources:
  - ../base
  - watch.yaml
  - page.yaml
images:
  - name: tagmill
    newName: registry.example/tagmill
    newTag: 0.2.0
configMapGenerator:
  - name: tagmill-settings
    files: [config.yaml]
