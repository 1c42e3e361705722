# Scales a consumer from zero on the messages that its selector keeps. It needs the rules of alerts.yml.
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: billing
spec:
  scaleTargetRef:
    name: billing
  minReplicaCount: 0
  maxReplicaCount: 10
  # No series means that no broker has loaded the topic. One consumer makes a broker load it.
  fallback:
    failureThreshold: 3
    replicas: 1
  triggers:
    - type: prometheus
      metadata:
        serverAddress: http://prometheus:9090
        query: filterd:matching_backlog{topic="persistent://public/default/orders", subscription="billing"}
        threshold: "1000"
        activationThreshold: "0"
        ignoreNullValues: "false"
