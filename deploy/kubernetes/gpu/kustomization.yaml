# The shopper replicas and retraining on NVIDIA GPUs, with the image of `docker build --target gpu`.
# The nodes need driver 580 or newer.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: shopper.yaml
  - path: retrain.yaml
