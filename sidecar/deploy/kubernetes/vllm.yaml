apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
  labels: { app.kubernetes.io/name: vllm }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: vllm }
  template:
    metadata:
      labels: { app.kubernetes.io/name: vllm }
    spec:
      automountServiceAccountToken: false
      # A Service named vllm would set VLLM_PORT, which vLLM reads as its own.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: vllm
          image: vllm/vllm-openai:v0.36.0
          args: [Qwen/Qwen3-0.6B, --port, "8000"]
          env:
            - { name: VLLM_NO_USAGE_STATS, value: "1" }
            - { name: HF_HOME, value: /models }
            # The image has no such user, and PyTorch's caches need a name and a home.
            - { name: USER, value: vllm }
            - { name: HOME, value: /tmp }
          ports: [{ name: http, containerPort: 8000 }]
          readinessProbe:
            httpGet: { path: /health, port: http }
          resources:
            limits: { nvidia.com/gpu: 1 }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: models, mountPath: /models }
            - { name: scratch, mountPath: /tmp }
            - { name: shared-memory, mountPath: /dev/shm }
      volumes:
        - { name: models, emptyDir: {} }
        - { name: scratch, emptyDir: {} }
        - { name: shared-memory, emptyDir: { medium: Memory } }
---
apiVersion: v1
kind: Service
metadata:
  name: vllm
  labels: { app.kubernetes.io/name: vllm }
spec:
  selector: { app.kubernetes.io/name: vllm }
  ports: [{ name: http, port: 8000, targetPort: http }]
