# Stock vLLM with the sidecar. It needs the secret hushbeat-sender.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [vllm.yaml]
# All that an engine's own Deployment gains from hushbeat.
patches: [{ path: sidecar.yaml }]
