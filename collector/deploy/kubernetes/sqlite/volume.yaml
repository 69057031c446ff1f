# SQLite needs a block device or a local disk, not a network file system such as NFS.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: hushbeat-collector
  labels: { app.kubernetes.io/name: hushbeat-collector }
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 10Gi }
