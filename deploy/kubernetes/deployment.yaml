apiVersion: apps/v1
kind: Deployment
metadata:
  name: foyer
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: { app.kubernetes.io/name: foyer }
  template:
    metadata:
      labels: { app.kubernetes.io/name: foyer }
    spec:
      # The notice and the drain below, and 10 s to hand turns over and flush the audit log.
      terminationGracePeriodSeconds: 40
      # Links would add variables named after the Service, which look like Foyer's settings.
      enableServiceLinks: false
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: foyer }
      containers:
        - name: foyer
          image: foyer-chat
          ports:
            - { name: http, containerPort: 3000 }
            - { name: admin, containerPort: 3001 }
          envFrom:
            - secretRef: { name: foyer }
          env:
            - { name: HOST, value: 0.0.0.0 }
            - { name: PORT, value: '3000' }
            - { name: FOYER_ADMIN_HOST, value: 0.0.0.0 }
            - { name: FOYER_ADMIN_PORT, value: '3001' }
            # Safe only while network-policy.yaml is enforced. Otherwise name your ingress controller's addresses.
            - { name: FOYER_TRUSTED_PROXIES, value: '10.0.0.0/8,172.16.0.0/12,192.168.0.0/16' }
            # A stopping pod serves on while the ingress controller learns of it, so no preStop hook is needed.
            - { name: FOYER_SHUTDOWN_NOTICE_MS, value: '10000' }
            - { name: FOYER_SHUTDOWN_DRAIN_MS, value: '20000' }
            # Named, so that a pod without them does not start: replicas must share both stores.
            - name: DATABASE_URL
              valueFrom: { secretKeyRef: { name: foyer, key: DATABASE_URL } }
            - name: REDIS_URL
              valueFrom: { secretKeyRef: { name: foyer, key: REDIS_URL } }
          # Foyer listens once it has migrated, and may wait 5 minutes for another pod that is doing so.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 180
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          # Patient, since a restart breaks every stream of a pod that was merely busy.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          # No CPU limit: throttling would stall every stream, and the heartbeat that holds the pod's leases.
          resources:
            requests: { cpu: 500m, memory: 512Mi }
            limits: { memory: 1Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
