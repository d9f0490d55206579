# kubectl apply -k deploy. It sits here so that Kubernetes and Compose share config/.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: demur
resources: [kubernetes/gateway.yaml, kubernetes/worker.yaml, kubernetes/vllm.yaml, kubernetes/checker.yaml]
patches:
  - path: kubernetes/demur-pod.yaml
    target: {kind: Deployment, name: gateway|worker}
configMapGenerator:
  - name: demur
    files: [config/demur.toml] # add policy files here
images:
  - {name: demur, newName: demur, newTag: 0.2.0} # newName: wherever you have pushed the image
  - {name: demur-checker, newName: demur-checker, newTag: 0.2.0} # built with EXTRAS=[embedded,otel]
