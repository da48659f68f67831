# Adds the sidecar to the community chart argo/argo-cd.
repoServer:
  extraContainers:
    - name: postrender
      image: registry.example/postrender-argocd:0.1.0
      command: [/var/run/argocd/argocd-cmp-server]
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
        seccompProfile:
          type: RuntimeDefault
      volumeMounts:
        - name: var-files
          mountPath: /var/run/argocd
        - name: plugins
          mountPath: /home/argocd/cmp-server/plugins
        - name: postrender-tmp
          mountPath: /tmp
  volumes:
    - name: postrender-tmp
      emptyDir: {}
