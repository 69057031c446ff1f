apiVersion: apps/v1
kind: Deployment
metadata:
  name: hushbeat-collector
spec:
  replicas: 2
  template:
    spec:
      containers:
        - name: collector
          env:
            - name: HUSHBEAT_DATABASE
              valueFrom: { secretKeyRef: { name: hushbeat-database, key: url } }
            # Not a file: fsGroup lets the group read one, and such a password file is ignored.
            - name: PGPASSWORD
              valueFrom: { secretKeyRef: { name: hushbeat-database, key: password } }
          # It stops listening at SIGTERM, and the Service needs a moment to stop sending to it.
          lifecycle:
            preStop: { sleep: { seconds: 5 } }
