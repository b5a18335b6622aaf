# A small shop: loam apply -spec-file=spec.yaml
# Nothing here says dependsOn. References give the order, and objects wait for their Namespace and their definition.
resources:
  - id: hashicorp:random:random_password:till
    type: Terraform
    attributes: {length: 24, special: false}
    extensions: {provider: hashicorp/random/3.9.0, resourceType: random_password}

  - id: v1:Namespace:shop
    type: Kubernetes
    attributes: {apiVersion: v1, kind: Namespace, metadata: {name: shop}}

  - id: v1:Secret:shop:till
    type: Kubernetes
    attributes:
      apiVersion: v1
      kind: Secret
      metadata: {name: till, namespace: shop}
      stringData:
        password: $kusion_path.hashicorp:random:random_password:till.result

  - id: apps/v1:Deployment:shop:till
    type: Kubernetes
    attributes:
      apiVersion: apps/v1
      kind: Deployment
      metadata: {name: till, namespace: shop, creationTimestamp: null}
      spec:
        replicas: 2
        selector: {matchLabels: {app: till}}
        strategy: {}
        template:
          metadata: {labels: {app: till}, creationTimestamp: null}
          spec:
            containers:
              - name: till
                image: nginx:1.27
                resources: {requests: {cpu: 0.5}}
                env:
                  - name: PASSWORD
                    valueFrom:
                      secretKeyRef:
                        name: $kusion_path.v1:Secret:shop:till.metadata.name
                        key: password
      status: {}

  - id: apiextensions.k8s.io/v1:CustomResourceDefinition:offers.example.com
    type: Kubernetes
    attributes:
      apiVersion: apiextensions.k8s.io/v1
      kind: CustomResourceDefinition
      metadata: {name: offers.example.com}
      spec:
        group: example.com
        scope: Namespaced
        names: {kind: Offer, plural: offers}
        versions:
          - name: v1
            served: true
            storage: true
            schema:
              openAPIV3Schema:
                type: object
                properties:
                  spec: {type: object, properties: {percent: {type: integer, maximum: 100}}}

  - id: example.com/v1:Offer:shop:winter
    type: Kubernetes
    attributes:
      apiVersion: example.com/v1
      kind: Offer
      metadata: {name: winter, namespace: shop}
      spec: {percent: 15}

  - id: v1:Service:shop:till
    type: Kubernetes
    attributes:
      apiVersion: v1
      kind: Service
      metadata: {name: till, namespace: shop}
      spec:
        selector: {app: till}
        ports: [{port: 80}]
