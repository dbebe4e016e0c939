# docs/deploy.md shows how to install the chart, and how to change `routing`.

image:
  # Build deploy/Dockerfile, and push it to a registry of yours.
  repository: knaster
  # The chart's appVersion if empty.
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

# Daemons. One that `routing` does not lead to stays idle.
replicas: 1

routing:
  # Workspaces are hashed over this many replicas. Once there are images, change it only by way of `next`.
  hashed: 1
  # What `hashed` will be, or 0. Workspaces that would change replicas are held: they answer UNAVAILABLE.
  next: 0
  # WORKSPACE: REPLICA, whatever the hash says.
  placements: {}
  # WORKSPACE: REPLICA. The workspace is held, to be moved there, until its placement says the same.
  moves: {}

tls:
  # A Secret with tls.crt, tls.key and ca.crt, for the proxies and the daemons alike.
  secretName: ""
  # A name in that certificate, by which the proxies verify the daemons. The Service's RELEASE.NAMESPACE.svc if empty.
  serverName: ""
tokens:
  # A Secret whose key `tokens` is the daemon's token file.
  secretName: ""
# Allows leaving out either Secret.
insecure: false

# For each replica. With 0 it computes on the CPU.
gpus: 1
runtimeClassName: ""
resources:
  requests:
    cpu: "2"
  limits:
    memory: 16Gi
storage:
  size: 100Gi
  # The cluster's default if empty.
  className: ""
# How long a daemon that is stopped lets its calls go on.
drainSeconds: 5
# How long it may then take to check and mend the files of its durable images, before it is killed.
stopSeconds: 300
# More flags for knasterd, such as [--quota, 20GiB].
extraArgs: []
# More variables for knasterd, as in a pod's `env`. One that the chart also sets, such as LD_LIBRARY_PATH, is replaced.
extraEnv: []
metrics:
  # Serves Prometheus metrics, without TLS or a token, on port 7472 of each daemon's pod.
  enabled: true
podAnnotations: {}
nodeSelector: {}
affinity: {}
tolerations:
  - key: nvidia.com/gpu
    operator: Exists
    effect: NoSchedule
disruptionBudget:
  enabled: true
  maxUnavailable: 1

service:
  type: ClusterIP
  port: 7470
  annotations: {}
clusterDomain: cluster.local

proxy:
  # nginx 1.27.3 or later.
  image: docker.io/library/nginx:1.31.1
  replicas: 2
  workers: 2
  # ADDRESS[:PORT] of the cluster's DNS. kube-dns in kube-system if empty.
  resolver: ""
  # How long a proxy that is replaced lets its calls go on.
  drainSeconds: 60
  resources:
    requests:
      cpu: 500m
      memory: 256Mi
  nodeSelector: {}
  tolerations: []
