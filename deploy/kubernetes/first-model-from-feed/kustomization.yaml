# The first model of a shop that has no click log yet: from `items.csv` alone.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - ../first-model
patches:
  - target: {kind: Job, name: pasbr-first-model}
    patch: |-
      - op: replace
        path: /spec/template/spec/containers/0/command
        value: [pasbr, train, --items, /data/items.csv]
