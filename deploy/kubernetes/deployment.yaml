apiVersion: apps/v1
kind: Deployment
metadata:
  name: earmark
spec:
  # No `replicas`: the autoscaler owns the count.
  strategy:
    rollingUpdate:
      maxUnavailable: 0
      maxSurge: 1
  template:
    spec:
      # A pod stops as soon as its work is done. This is for the longest upload.
      terminationGracePeriodSeconds: 3600
      # Or a Service named earmark would set EARMARK_PORT to a URL.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: earmark
      containers:
        - name: earmark
          image: earmark
          ports:
            - name: http
              containerPort: 8000
          envFrom:
            - configMapRef:
                name: earmark
          env:
            - name: EARMARK_API_KEYS
              valueFrom:
                secretKeyRef:
                  name: earmark
                  key: api-keys
          resources:
            requests:
              cpu: "2"
              memory: 3Gi
            limits:
              # The replica takes its threads and its limits from this quota.
              cpu: "2"
              memory: 4Gi
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            # A hung worker would never finish draining.
            terminationGracePeriodSeconds: 60
          lifecycle:
            # Keep serving until the ingress has learnt that this pod is leaving.
            preStop:
              exec:
                command: [sleep, "10"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: uploads
              mountPath: /tmp
      volumes:
        - name: uploads
          emptyDir: {}
