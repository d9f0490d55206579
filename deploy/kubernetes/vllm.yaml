apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  progressDeadlineSeconds: 2700 # the image's pull, then all that the startup probe allows
  strategy:
    # An old pod goes first, as the new one may need its GPU. With a GPU to spare, swap the two numbers.
    rollingUpdate: {maxSurge: 0, maxUnavailable: 1}
  selector:
    matchLabels: {app: vllm}
  template:
    metadata:
      labels: {app: vllm}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8000"}
    spec:
      terminationGracePeriodSeconds: 45 # the pause below, then --shutdown-timeout
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set VLLM_PORT, which vLLM reads as its own setting
      tolerations: [{key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}]
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.35.0 # needs NVIDIA driver 580 or later
          args:
            - Qwen/Qwen3-8B-Base
            - --max-model-len=8192
            - --max-num-batched-tokens=16384
            - --max-num-queued-reqs=4096
            - --enable-prefix-caching
            - --block-size=32
            - --logprobs-mode=raw_logprobs
            - --generation-config=vllm
            - '--hf-overrides={"head_dtype":"float32"}'
            - --shutdown-timeout=30
          env:
            - name: VLLM_API_KEY
              valueFrom:
                secretKeyRef: {name: demur, key: VLLM_API_KEY}
            - {name: VLLM_NO_USAGE_STATS, value: "1"}
          ports: [{name: http, containerPort: 8000}]
          resources:
            requests: {cpu: "2", memory: 20Gi}
            limits: {nvidia.com/gpu: "1"}
          volumeMounts: [{name: shared-memory, mountPath: /dev/shm}]
          lifecycle:
            preStop:
              sleep: {seconds: 5} # lets the Service stop sending requests first
          startupProbe: # each new replica downloads the model
            httpGet: {path: /health, port: http}
            periodSeconds: 10
            failureThreshold: 180
          readinessProbe:
            httpGet: {path: /health, port: http}
          livenessProbe:
            httpGet: {path: /health, port: http}
            timeoutSeconds: 10
      volumes:
        - name: shared-memory
          emptyDir: {medium: Memory, sizeLimit: 4Gi}
---
apiVersion: v1
kind: Service
metadata:
  name: vllm
spec:
  selector: {app: vllm}
  ports: [{name: http, port: 8000}]
---
# The metric comes from prometheus-adapter: docs/deployment.md has its rule.
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: vllm
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: vllm}
  minReplicas: 1
  maxReplicas: 4
  metrics:
    - type: Pods
      pods:
        metric: {name: vllm_num_requests_waiting}
        target: {type: AverageValue, averageValue: "32"}
  behavior:
    scaleDown: {stabilizationWindowSeconds: 900} # a replica takes minutes to come back
---
# vLLM's key leaves several of its routes open, so only the gateways and the monitoring namespace may reach it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: vllm
spec:
  podSelector:
    matchLabels: {app: vllm}
  ingress:
    - from:
        - podSelector:
            matchLabels: {app: gateway}
        - namespaceSelector:
            matchLabels: {kubernetes.io/metadata.name: monitoring}
