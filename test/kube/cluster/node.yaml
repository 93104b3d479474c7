# A cluster of one node, for the guest alone; `run` writes the files that it names. Only the controllers
# that the trials need are started, since the guest may be emulated.
name: node
supervisor: {restart_scope: dependents}

services:
  etcd: {command: [etcd, --unsafe-no-fsync, --log-level=error], ready: notify}
  apiserver:
    command:
      - kube-apiserver
      - --etcd-servers=http://127.0.0.1:2379
      - --tls-cert-file=/job/tls.crt
      - --tls-private-key-file=/job/tls.key
      - --token-auth-file=tokens.csv
      - --service-account-issuer=https://127.0.0.1:6443
      - --service-account-key-file=/job/tls.crt
      - --service-account-signing-key-file=/job/tls.key
      - --service-cluster-ip-range=203.0.113.0/24
      - --disable-admission-plugins=ServiceAccount,TaintNodesByCondition
      - --enable-priority-and-fairness=false
    ready: notify
    depends_on: etcd
  controllers:
    depends_on: apiserver
    command:
      - kube-controller-manager
      - --kubeconfig=kubeconfig
      - --leader-elect=false
      - --secure-port=0
      - --controllers=deployment,replicaset,endpointslice,persistentvolume-binder
  scheduler:
    depends_on: apiserver
    command: [kube-scheduler, --kubeconfig=kubeconfig, --leader-elect=false, --secure-port=0]
  dns:
    depends_on: apiserver
    command: [coredns, -conf, Corefile]
  proxy:
    depends_on: apiserver
    command: [kube-proxy, --kubeconfig=kubeconfig, --conntrack-max-per-core=0]

  containerd: {command: [containerd, --config=containerd.toml], ready: notify}
  image:
    command: [ctr, --namespace=k8s.io, images, import, /job/image.tar]
    ready: exit
    depends_on: containerd
  kubelet:
    command: [kubelet, --kubeconfig=kubeconfig, --config=kubelet.yaml, --node-ip=192.0.2.1]
    depends_on: [apiserver, image]
