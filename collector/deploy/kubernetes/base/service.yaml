apiVersion: v1
kind: Service
metadata:
  name: hushbeat-collector
  labels: { app.kubernetes.io/name: hushbeat-collector }
spec:
  selector: { app.kubernetes.io/name: hushbeat-collector }
  ports: [{ name: http, port: 8787, targetPort: http }]
