apiVersion: apps/v1
kind: Deployment
metadata:
  name: checker
spec:
  replicas: 1
  progressDeadlineSeconds: 1800 # the image's pull, then all that the startup probe allows
  selector:
    matchLabels: {app: checker}
  template:
    metadata:
      labels: {app: checker}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "8001"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 75 # the pause below, then a minute for requests under way
      containers:
        - name: checker
          image: demur-checker
          command: [demur-worker, checker, --host, 0.0.0.0, --key-env, VLLM_API_KEY]
          env:
            - name: VLLM_API_KEY
              valueFrom:
                secretKeyRef: {name: demur, key: VLLM_API_KEY}
            - {name: OMP_NUM_THREADS, value: "4"} # PyTorch would start a thread for each of the node's cores
          ports: [{name: http, containerPort: 8001}]
          resources:
            requests: {cpu: "4", memory: 2Gi}
            limits: {memory: 4Gi}
          securityContext:
            runAsNonRoot: true
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
            seccompProfile: {type: RuntimeDefault}
          volumeMounts: [{name: model, mountPath: /data}, {name: tmp, mountPath: /tmp}]
          lifecycle:
            preStop:
              sleep: {seconds: 5} # lets the Service stop sending requests first
          startupProbe: # each new replica downloads the model
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            failureThreshold: 90
          readinessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 10
      volumes: [{name: model, emptyDir: {}}, {name: tmp, emptyDir: {}}]
---
apiVersion: v1
kind: Service
metadata:
  name: checker
spec:
  selector: {app: checker}
  ports: [{name: http, port: 8001}]
