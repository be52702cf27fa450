# Workers for a Kafka cluster of your own. Change the image and the broker, then: kubectl apply -f kubernetes/workers.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamstylo
spec:
  replicas: 2  # at most one for each partition
  selector:
    matchLabels: {app: streamstylo}
  template:
    metadata:
      labels: {app: streamstylo}
      annotations: {prometheus.io/scrape: "true", prometheus.io/port: "6066"}
    spec:
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 60  # for a last checkpoint, and to leave the group
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: worker
          image: registry.example/streamstylo:0.2.0
          args: [run]
          env:
            - {name: STREAMSTYLO_BROKER, value: "kafka:9092"}
          envFrom:
            - secretRef: {name: streamstylo, optional: true}  # STREAMSTYLO_KAFKA_PASSWORD and the like
          ports:
            - {name: metrics, containerPort: 6066}
          resources:
            requests: {cpu: "1", memory: 1536Mi, ephemeral-storage: 10Gi}
            limits: {memory: 2Gi}
          startupProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            periodSeconds: 15
            timeoutSeconds: 10
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            timeoutSeconds: 10
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, emptyDir: {}}  # Kafka holds what it is rebuilt from
        - {name: tmp, emptyDir: {}}
