apiVersion: v2
name: knaster
description: Knaster daemons, each with its own volume, behind a proxy that sends a workspace to one of them
version: 0.1.0
appVersion: 0.1.0
# For the proxy's keepalive sysctls.
kubeVersion: ">=1.29.0-0"
