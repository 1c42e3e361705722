# The daemon as a sidecar, for the Apache Pulsar Helm chart. Push both images, and put their names here:
#   helm upgrade --install pulsar apache/pulsar --version CHART_VERSION --reuse-values --values docker/helm-values.yaml
# CHART_VERSION is the one that "helm list" shows. Helm replaces a list whole, so if "helm get values pulsar" shows
# extraVolumes, extraVolumeMounts or initContainers under broker, copy their items into the lists below.
# Without --reuse-values, Helm resets your other values. For the bundled daemon, keep only "images".
# These values have been rendered with chart 4.7.0, but not applied to a cluster.
images:
  broker:
    repository: registry.example.org/pulsar-filterd
    tag: latest
broker:
  configData:
    PULSAR_PREFIX_filterdAddress: unix:///run/filterd/filterd.sock
  extraVolumes:
    - name: filterd
      emptyDir: {}
  extraVolumeMounts:
    - name: filterd
      mountPath: /run/filterd
  # The chart has no key for a broker's further containers. From Kubernetes 1.29, an init container
  # that always restarts is a sidecar: it starts before the broker and stops after it.
  initContainers:
    - name: filterd
      image: registry.example.org/filterd:latest
      restartPolicy: Always
      args: [serve, --listen, "unix:///run/filterd/filterd.sock", --socket-mode, "0660", --metrics-address, "0.0.0.0:9650", --log-format, json]
      ports:
        - name: filterd-metrics
          containerPort: 9650
      # No readiness probe: a daemon that is away must not take unfiltered traffic off its broker.
      livenessProbe:
        httpGet:
          path: /readyz
          port: 9650
      resources:
        requests:
          cpu: 500m
          memory: 128Mi
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities:
          drop: [ALL]
      volumeMounts:
        - name: filterd
          mountPath: /run/filterd
