# What the gateway's and the worker's pods have in common.
- {op: add, path: /spec/template/spec/automountServiceAccountToken, value: false}
- op: add
  path: /spec/template/spec/volumes
  value: [{name: config, configMap: {name: demur}}, {name: tmp, emptyDir: {}}]
- op: add
  path: /spec/template/spec/containers/0/volumeMounts
  value: [{name: config, mountPath: /etc/demur}, {name: tmp, mountPath: /tmp}]
- {op: add, path: /spec/template/spec/containers/0/env, value: [{name: DEMUR_CONFIG, value: /etc/demur/demur.toml}]}
- {op: add, path: /spec/template/spec/containers/0/envFrom, value: [{secretRef: {name: demur}}]}
- op: add
  path: /spec/template/spec/containers/0/securityContext
  value:
    runAsNonRoot: true
    readOnlyRootFilesystem: true
    allowPrivilegeEscalation: false
    capabilities: {drop: [ALL]}
    seccompProfile: {type: RuntimeDefault}
