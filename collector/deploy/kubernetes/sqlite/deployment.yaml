apiVersion: apps/v1
kind: Deployment
metadata:
  name: hushbeat-collector
spec:
  replicas: 1
  # The new pod cannot mount the volume while the old one has it on another node.
  strategy: { type: Recreate }
  template:
    spec:
      containers:
        - name: collector
          env:
            - { name: HUSHBEAT_DATABASE, value: "sqlite:///data/hushbeat.db" }
            # SQLite's temporary files, for which the root file system has no room.
            - { name: SQLITE_TMPDIR, value: /data }
          volumeMounts: [{ name: data, mountPath: /data }]
      volumes:
        - name: data
          persistentVolumeClaim: { claimName: hushbeat-collector }
