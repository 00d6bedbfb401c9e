# crd-guard without Kubewarden's controller: policy-server behind a plain webhook, for clusters that run Kyverno,
# Gatekeeper or no policy engine. cert-manager issues the certificate. Manual: docs/deploy.md.
apiVersion: v1
kind: Namespace
metadata:
  name: crd-guard
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: crd-guard
  namespace: crd-guard
data:
  # Read at start-up only: restart the deployment after an edit.
  policies.yml: |
    crd-guard:
      module: registry://registry.example.com/crd-guard/policy:v0.1.0
      policyMode: protect
      allowedToMutate: true
      timeoutEvalSeconds: 5
      hostCapabilities: [kubernetes/can_i, kubernetes/get_resource, kubernetes/list_resources_all]
      contextAwareResources: []
      settings:
        rollbackWindow: 1h
        storedObjects:
          # If you name a CRD here, also set `failurePolicy: Fail` on the first webhook below.
          crds: []
          serviceAccount: system:serviceaccount:crd-guard:crd-guard
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: crd-guard
  namespace: crd-guard
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: crd-guard-standalone
rules:
  # For each CRD in storedObjects.crds, add list and watch on its objects.
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: crd-guard-standalone
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: crd-guard-standalone
subjects:
  - kind: ServiceAccount
    name: crd-guard
    namespace: crd-guard
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: crd-guard
  namespace: crd-guard
spec:
  selfSigned: {}
---
# An authority that outlives the serving certificates. The API server then trusts both the old and the new one, while a
# renewal is on its way to the pods.
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: crd-guard-ca
  namespace: crd-guard
spec:
  isCA: true
  secretName: crd-guard-ca
  commonName: crd-guard-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}
  issuerRef:
    name: crd-guard
---
apiVersion: cert-manager.io/v1
kind: Issuer
metadata:
  name: crd-guard-ca
  namespace: crd-guard
spec:
  ca: {secretName: crd-guard-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
metadata:
  name: crd-guard
  namespace: crd-guard
spec:
  secretName: crd-guard-tls
  commonName: crd-guard.crd-guard.svc
  dnsNames: [crd-guard.crd-guard.svc]
  issuerRef:
    name: crd-guard-ca
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: crd-guard
  namespace: crd-guard
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/name: crd-guard}
  template:
    metadata:
      labels: {app.kubernetes.io/name: crd-guard}
    spec:
      serviceAccountName: crd-guard
      securityContext:
        runAsNonRoot: true
        # The user of policy-server's image.
        runAsUser: 65533
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: crd-guard}
      # policy-server reloads its certificate when the files that it started with are written to. The kubelet replaces a
      # Secret's files instead. So policy-server gets copies, and the second container overwrites them in place.
      initContainers:
        - name: copy-certificate
          image: docker.io/library/busybox:1.37.0
          workingDir: /
          command: [sh, -c, cat secret/tls.key >tls/tls.key && cat secret/tls.crt >tls/tls.crt]
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: tls, mountPath: /tls}
      containers:
        - name: policy-server
          image: ghcr.io/kubewarden/adm-controller/policy-server:v1.36.0
          args:
            - --policies=/config/policies.yml
            - --policies-download-dir=/tmp/policies
            - --sigstore-cache-dir=/tmp/sigstore
            - --cert-file=/tls/tls.crt
            - --key-file=/tls/tls.key
            - --port=8443
            - --readiness-probe-port=8081
            - --workers=2
          ports:
            - {name: https, containerPort: 8443}
          readinessProbe:
            httpGet: {path: /readiness, port: 8081}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: tmp, mountPath: /tmp}
        - name: renew-certificate
          image: docker.io/library/busybox:1.37.0
          workingDir: /
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while sleep 2; do
                cmp -s secret/tls.key tls/tls.key && cmp -s secret/tls.crt tls/tls.crt && continue
                cat secret/tls.key >tls/tls.key
                cat secret/tls.crt >tls/tls.crt
              done
          resources:
            requests: {cpu: 1m, memory: 8Mi}
            limits: {memory: 32Mi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: secret, mountPath: /secret, readOnly: true}
            - {name: tls, mountPath: /tls}
      volumes:
        - {name: config, configMap: {name: crd-guard}}
        - {name: secret, secret: {secretName: crd-guard-tls}}
        - {name: tls, emptyDir: {medium: Memory}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: crd-guard
  namespace: crd-guard
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: crd-guard}
---
apiVersion: v1
kind: Service
metadata:
  name: crd-guard
  namespace: crd-guard
spec:
  selector: {app.kubernetes.io/name: crd-guard}
  ports:
    - {name: https, port: 443, targetPort: https}
---
# This webhook changes only its own rollback note. But only a mutating webhook is called before the API server's own
# validation. If that validation refuses an update, `kubectl apply --force` deletes the CRD and all its objects.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: crd-guard
  annotations:
    cert-manager.io/inject-ca-from: crd-guard/crd-guard
webhooks:
  - name: writes.crd-guard.svc
    # Let the write through if policy-server is down, or if the request is over its 2 MiB limit.
    failurePolicy: Ignore
    # Check the CRD again if a later mutating webhook changes it.
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: crd-guard, namespace: crd-guard, path: /validate/crd-guard}
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [CREATE, UPDATE]
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions/status]
        operations: [UPDATE]
    matchConditions:
      # A status write can also change annotations, and with them the rollback note.
      - name: not-a-routine-status-write
        expression: >-
          !has(request.subResource) || request.subResource != 'status' ||
          object.status.storedVersions != oldObject.status.storedVersions ||
          (has(object.metadata.annotations) ? object.metadata.annotations : {}) !=
          (has(oldObject.metadata.annotations) ? oldObject.metadata.annotations : {})
  - name: deletions.crd-guard.svc
    # Refuse the deletion if policy-server is down, because deleting a CRD destroys all its objects.
    failurePolicy: Fail
    timeoutSeconds: 10
    sideEffects: None
    admissionReviewVersions: [v1]
    clientConfig:
      service: {name: crd-guard, namespace: crd-guard, path: /validate/crd-guard}
    rules:
      - apiGroups: [apiextensions.k8s.io]
        apiVersions: [v1]
        resources: [customresourcedefinitions]
        operations: [DELETE]
