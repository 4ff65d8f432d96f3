# The Terraform providers that kinds are generated from. Run `make generate`
# after a change. docs/adding-a-provider.md describes every field.
providers:
  - name: random
    source: hashicorp/random
    version: 3.9.0
    stateOnly: true

  - name: tls
    source: hashicorp/tls
    version: 4.3.0
    stateOnly: true

  - name: time
    source: hashicorp/time
    version: 0.14.0
    stateOnly: true

  - name: postgresql
    source: cyrilgdn/postgresql
    version: 1.26.0
