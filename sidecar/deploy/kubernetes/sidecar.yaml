apiVersion: apps/v1
kind: Deployment
metadata:
  name: vllm
spec:
  template:
    spec:
      # With restartPolicy, it starts before the engine and stops after it. It has no probe, so that
      # telemetry cannot make the pod unready.
      initContainers:
        - name: hushbeat
          # Built from sidecar/deploy/Dockerfile.
          image: hushbeat
          restartPolicy: Always
          args: [watch, --engine, vllm, "http://127.0.0.1:8000"]
          env:
            # From another namespace: http://hushbeat-collector.NAMESPACE:8787
            - { name: HUSHBEAT_ENDPOINT, value: "http://hushbeat-collector:8787" }
            # Optional, so that the engine starts even if the secret is missing.
            - name: HUSHBEAT_TOKEN
              valueFrom: { secretKeyRef: { name: hushbeat-sender, key: token, optional: true } }
            # It reads the architecture from the model's config.json.
            - { name: HF_HOME, value: /models }
          resources:
            requests: { cpu: 5m, memory: 16Mi }
            limits: { memory: 64Mi }
          securityContext:
            runAsNonRoot: true
            runAsUser: 65532
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts: [{ name: models, mountPath: /models, readOnly: true }]
