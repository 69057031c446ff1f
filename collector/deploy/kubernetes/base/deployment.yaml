apiVersion: apps/v1
kind: Deployment
metadata:
  name: hushbeat-collector
  labels: { app.kubernetes.io/name: hushbeat-collector }
spec:
  selector:
    matchLabels: { app.kubernetes.io/name: hushbeat-collector }
  template:
    metadata:
      labels: { app.kubernetes.io/name: hushbeat-collector }
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: collector
          # Built from collector/deploy/Dockerfile.
          image: hushbeat-collector
          args: [serve]
          env:
            - { name: HUSHBEAT_INGEST_TOKEN_FILE, value: /etc/hushbeat/tokens/ingest }
            - { name: HUSHBEAT_READ_TOKEN_FILE, value: /etc/hushbeat/tokens/read }
            - { name: HUSHBEAT_ADMIN_TOKEN_FILE, value: /etc/hushbeat/tokens/admin }
          ports: [{ name: http, containerPort: 8787 }]
          # An upgrade migrates the database before anything is answered. This allows it 30 minutes.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 900
          # It asks nothing of the database, whose outage a restart would not mend.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          # The collector waits up to 3 s for the database.
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            timeoutSeconds: 5
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: tokens, mountPath: /etc/hushbeat/tokens, readOnly: true }
      volumes:
        - name: tokens
          secret: { secretName: hushbeat-tokens }
