apiVersion: v2
name: rootward
description: From a bug report to its root cause and a verified patch, through a graph of the code
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.29.0-0"
