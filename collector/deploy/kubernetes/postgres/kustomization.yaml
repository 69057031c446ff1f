# Two collectors on your PostgreSQL. They need the secrets hushbeat-tokens and hushbeat-database.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base, disruption-budget.yaml]
patches: [{ path: deployment.yaml }]
