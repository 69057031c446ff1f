# One collector, with SQLite on a volume. It needs the secret hushbeat-tokens.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, volume.yaml]
patches: [{ path: deployment.yaml }]
